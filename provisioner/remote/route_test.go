//go:build linux

package remote

import (
	"fmt"
	"path/filepath"
	"testing"
)

func TestRoutes(t *testing.T) {
	t.Parallel()
	o := newOperator(t)
	o.writeSSH("conf.d/racks", "Host rack-?\n HostName %h.example\n Port=2200\nHost *\n Compression yes\n")
	o.writeSSH("scoped", "Host *\n User scoped\n")
	o.writeSSH("config", "\ufeff# mine\r\n"+`Include conf.d/* absent
Match exec "false" host rack-1
  User never
Match host *.example !originalhost rack-2
  User matched
Host rack-* !rack-3
  user "ops" # a comment
Host legacy
  ProxyCommand nc %h %p
Host scoped
  Include ~/.ssh/scoped
Host inner
  ProxyJump a@first:1,gate
Host direct
  ProxyJump none
Host gate
  HostName 2001:db8::1
  User jump
Host direct *.lan
  User lan
  ProxyJump door.lan
Host ping
  ProxyJump pong
Host pong
  ProxyJump ping
Host bad
  Port many
`)
	for target, want := range map[Target]string{
		{Address: "rack-1"}:                                       "root@rack-1:22",
		{Address: "[2001:db8::2]", Bastion: "gate"}:               "root@[2001:db8::2]:22 via jump@[2001:db8::1]:22",
		{Address: "x", Bastion: "me@[2001:db8::3]:23"}:            "root@x:22 via me@[2001:db8::3]:23",
		{Own: true, Address: "rack-1"}:                            "matched@rack-1.example:2200",
		{Own: true, Address: "rack-2"}:                            "ops@rack-2.example:2200",
		{Own: true, Address: "rack-10"}:                           "ops@rack-10:22",
		{Own: true, Address: "rack-1", User: "me", Port: 22}:      "me@rack-1.example:22",
		{Own: true, Address: "scoped"}:                            "scoped@scoped:22",
		{Own: true, Address: "inner"}:                             "root@inner:22 via jump@[2001:db8::1]:22 via a@first:1",
		{Own: true, Address: "direct"}:                            "lan@direct:22",
		{Own: true, Address: "db.lan"}:                            "lan@db.lan:22 via lan@door.lan:22",
		{Own: true, Address: "legacy", Bastion: "2001:db8::4"}:    "root@legacy:22 via root@[2001:db8::4]:22",
		{Own: true, Address: "inner", Bastion: "ssh://b@other:2"}: "root@inner:22 via b@other:2",
	} {
		equal(t, fmt.Sprint(target), must(resolve(target, o.home))(t).String(), want)
	}
	for target, phrase := range map[Target]string{
		{Own: true, Address: "legacy"}:   "ProxyCommand",
		{Own: true, Address: "ping"}:     "circle",
		{Own: true, Address: "bad"}:      `"many" is not a port`,
		{Address: "x", Bastion: "b:1e9"}: "not a port",
		{Address: "x", Bastion: "me@"}:   "names no host",
		{Name: "node"}:                   "node has no address",
	} {
		_, err := resolve(target, o.home)
		failed(t, err, nil, phrase)
	}
}

func TestLoginBySSHConfig(t *testing.T) {
	t.Parallel()
	o, key := newOperator(t), newECDSA(t)
	gate := o.serve(&server{user: "jump"})
	s := o.serve(&server{user: "ops", authorized: signerOf(t, key).PublicKey()})
	o.writeSSH("rack key", encryptedPEM(t, key))
	o.writeSSH("hosts", "rack-key "+authorizedLine(s.hostKeys[0].PublicKey()))
	o.writeSSH("config", fmt.Sprintf(`Host rack
  HostName 127.0.0.1
  Port %d
  User ops
  IdentityFile ~/.ssh/absent
  IdentityFile "%%d/.ssh/%%n key"
  UserKnownHostsFile ~/.ssh/hosts
  HostKeyAlias rack-key
  ProxyJump jump@%s
`, s.port, gate.address()))
	target := Target{Name: "rack", Address: "rack", Own: true}
	failed(t, o.dialer().Host(target).Connect(t.Context()), ErrLogin, "rack key is encrypted")

	asked := 0
	o.keys = must(LoadKeys(KeyOptions{Path: o.keys.Source(), Home: o.home, Passphrase: answer("right", &asked)}))(t)
	for range 2 {
		h := o.dialer().Host(target)
		must(h.Run(t.Context(), Command{}))(t)
		host, port := h.Resolved()
		equal(t, "resolved", fmt.Sprint(host, ":", port), s.address())
	}
	equal(t, "prompts", asked, 1)
	equal(t, "known", o.pins.known["rack"], true)
	equal(t, "logins at the bastion", gate.logins.Load(), 3)
}

func TestEachWayToNameAKeyInSSHConfig(t *testing.T) {
	key := newEd25519(t)
	socket := startAgent(t, key)
	t.Setenv("WORK_AGENT", socket)
	for lines, refusal := range map[string]string{
		`IdentityAgent "` + socket + `"`: "",
		`IdentityAgent $WORK_AGENT`:      "",
		"IdentityAgent ${WORK_AGENT}\nIdentitiesOnly yes\nIdentityFile ~/.ssh/work.pub": "",
		`IdentityFile "${WORK_KEYS}/my keys"`:                                           "",
		`IdentityFile ~/.ssh/my\ keys`:                                                  "",
		"IdentityFile ~/.ssh/cl\xe9 # Latin-1":                                          "",

		`IdentityAgent none`:           "authorized_keys",
		`IdentityAgent ~/absent.sock`:  "absent.sock",
		`IdentityFile ${NOT_SET}/work`: "${NOT_SET}/work does not exist",
		"I\x00d\x00e\x00n\x00t\x00":    "save it as UTF-8",
	} {
		o := newOperator(t)
		s := o.serve(&server{user: "ops", authorized: signerOf(t, key).PublicKey()})
		t.Setenv("WORK_KEYS", filepath.Dir(o.writeSSH("my keys", openSSHKey(t, key))))
		o.writeSSH("cl\xe9", openSSHKey(t, key))
		o.writeSSH("work.pub", publicLine(t, key))
		o.writeSSH("config", lines+"\n")
		if err := o.dialer().Host(own(s)).Connect(t.Context()); refusal != "" {
			failed(t, err, nil, refusal)
		} else if err != nil {
			t.Errorf("%s: %v", lines, err)
		}
	}
}
