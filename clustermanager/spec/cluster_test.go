package spec

import (
	"encoding/json"
	"io/fs"
	"net/netip"
	"strings"
	"testing"

	"github.com/hk/hk/provisioner"
)

const layered = base + `  - name: w
    roles: [worker]
    hetzner: {locations: [fsn1]}
    labels: {b: pool}
    taints: ["a=pool:NoSchedule"]
    kubelet: {evictionHard: {b: pool}, allowedUnsafeSysctls: [b]}
    packages: [jq, git]
    cloudInit: "#!pool"
    automaticUpdates: false
    files: [{path: /a, content: pool}, {path: /b, content: pool, roles: [etcd]}]
    hooks: [{name: third, script: pool}, {name: first, script: pool}]
nodes:
  labels: {a: all, b: all}
  taints: ["a=all:NoSchedule", "a:NoExecute"]
  kubelet: {evictionHard: {a: all, b: all}, allowedUnsafeSysctls: [a], maxPods: 9}
  packages: [git]
  sysctls: {vm.a: 1}
  cloudInit: "#!all"
  automaticUpdates: true
  files: [{path: /a, content: all}, {path: /b, content: all}, {path: /c, content: all, roles: [master]}]
  hooks: [{name: first, script: all}, {name: second, script: all, roles: [etcd, worker]}]
`

func TestSettingsFor(t *testing.T) {
	c := mustLoad(t, layered)
	got := c.SettingsFor("w", []Role{Worker})
	equal(t, got, mustLoad(t, base+`nodes:
  labels: {a: all, b: pool}
  taints: ["a=pool:NoSchedule", "a:NoExecute"]
  kubelet: {evictionHard: {a: all, b: pool}, allowedUnsafeSysctls: [b], maxPods: 9}
  packages: [git, jq]
  sysctls: {vm.a: 1}
  cloudInit: "#!pool"
  automaticUpdates: false
  files: [{path: /a, content: pool}, {path: /b, content: all}]
  hooks: [{name: first, script: pool}, {name: second, script: all, roles: [etcd, worker]}, {name: third, script: pool}]
`).Nodes)
	equal(t, c.SettingsFor("master", []Role{Master, Etcd}), c.Nodes)

	got.Sysctls["vm.a"], got.Hooks[1].Roles[0], got.Kubelet["maxPods"][0], *got.AutomaticUpdates = "2", Master, '1', true
	equal(t, c, mustLoad(t, layered))
}

func TestCloneSharesNothing(t *testing.T) {
	c := mustLoad(t, layered)
	copied := c.Clone()
	equal(t, copied, c)
	p := &copied.Pools[1]
	p.Name, p.Hetzner.Locations[0], p.Labels["b"], p.Kubelet["allowedUnsafeSysctls"][2], *p.AutomaticUpdates = "x", "x", "x", '3', true
	equal(t, c, mustLoad(t, layered))
}

func TestFieldsMerge(t *testing.T) {
	for _, c := range []struct{ under, over, want string }{
		{`{"a":{"b":{"c":1,"d":1}}}`, `{"a":{"b":{"d":2}}}`, `{"a":{"b":{"c":1,"d":2}}}`},
		{`{"a":{"b":1}}`, `{"a":{}}`, `{"a":{"b":1}}`},
		{`{"a":{}}`, `{"a":{}}`, `{"a":{}}`},
		{`{"a":{"b":1}}`, `{"a":null}`, `{"a":null}`},
		{`{"a":1}`, `{"a":{"b":1}}`, `{"a":{"b":1}}`},
	} {
		var under, over Fields
		if json.Unmarshal([]byte(c.under), &under) != nil || json.Unmarshal([]byte(c.over), &over) != nil {
			t.Fatalf("bad case %v", c)
		}
		equal(t, string(must(json.Marshal(under.Merge(over)))), c.want)
		equal(t, string(must(json.Marshal(under))), c.under)
	}
}

func TestDefaults(t *testing.T) {
	prefix := netip.MustParsePrefix
	c := mustLoad(t, base+`network: {pods: 10.8.0.0/16}
firewall:
  rules:
    - {name: web, port: 443}
    - {name: game, protocol: udp, port: 10-20, from: [192.0.2.9/24, 192.0.2.0/24, "2001:db8::1"]}
`)
	equal(t, c.Ranges(), Ranges{Mesh: prefix("10.240.0.0/16"), Pods: prefix("10.8.0.0/16"), Services: prefix("10.96.0.0/12")})
	equal(t, c.Rules(), []provisioner.Rule{
		{Name: "web", Protocol: "tcp", FromPort: 443, ToPort: 443, Sources: []netip.Prefix{prefix("0.0.0.0/0"), prefix("::/0")}},
		{Name: "game", Protocol: "udp", FromPort: 10, ToPort: 20, Sources: []netip.Prefix{prefix("192.0.2.0/24"), prefix("2001:db8::1/128")}},
	})
	equal(t, must(ParseTaint("a.io/b=c:NoExecute")), Taint{"a.io/b", "c", "NoExecute"})

	secret := Content{Secret: Secret{FromEnv: "A"}}
	equal(t, []fs.FileMode{File{}.Perm(), File{Content: secret}.Perm(), File{Content: secret, Mode: "0755"}.Perm()}, []fs.FileMode{0o644, 0o600, 0o755})

	for _, c := range []struct {
		hook   Hook
		stage  Stage
		before bool
	}{{Hook{}, StageJoin, false}, {Hook{Before: StageNetwork}, StageNetwork, true}, {Hook{After: StageRuntime}, StageRuntime, false}} {
		stage, before := c.hook.When()
		equal(t, stage, c.stage)
		equal(t, before, c.before)
	}
}

func TestFrozen(t *testing.T) {
	const live = base + "  - {name: a, roles: [master, worker], hosts: [{name: h1, address: one}, {name: h2, address: two}]}\n#end"
	for _, c := range []struct {
		from, to string
		want     []string
	}{
		{"#end", "network: {mesh: 10.240.0.0/16, mtu: 1300}", nil},
		{"[master, worker]", "[worker, master]", nil},
		{"count: 1, hetzner: {}", "count: 3, hetzner: {type: cx33}", nil},
		{"name: shop", "name: mall", []string{"name: cannot change from shop to mall"}},
		{"#end", "network: {mesh: 10.1.0.0/16, pods: 10.2.0.0/16, services: 10.3.0.0/16}", []string{"network.mesh", "network.pods", "network.services"}},
		{"#end", "kubernetes: {encryption: {disabled: true}}", []string{"kubernetes.encryption.disabled"}},
		{"[master, worker]", "[worker]", []string{"pools[1].roles: cannot change from [master worker] to [worker]"}},
		{"count: 1, hetzner: {}", "hosts: [{name: h3, address: three}]", []string{"pools[0]: cannot change from hetzner to hosts"}},
		{"name: a, roles: [master, worker], hosts: [{name: h1,", "name: b, roles: [worker], hosts: [{name: new,", []string{"new cannot move from pool a to pool b", "h2 cannot move"}},
	} {
		t.Run(c.to, func(t *testing.T) {
			wantProblems(t, Frozen(mustLoad(t, live), mustLoad(t, strings.Replace(live, c.from, c.to, 1))), c.want...)
		})
	}
}
