//go:build linux

package remote

import (
	"crypto/rand"
	"crypto/rsa"
	"errors"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

func TestCloudServerIsAcceptedOnlyByItsPins(t *testing.T) {
	t.Parallel()
	o := newOperator(t)
	s := o.serve(&server{hostKeys: []ssh.Signer{signerOf(t, newECDSA(t)), newSigner(t)}})
	genuine, other := s.hostKeys[1].PublicKey(), newSigner(t).PublicKey()
	h := o.dialer().Host(Target{Name: "node", Address: "127.0.0.1", Port: s.port})

	o.writeSSH("known_hosts", knownhosts.Line([]string{s.address()}, genuine))
	failed(t, h.Await(t.Context(), nil), ErrHostKey, "none is pinned")
	o.pins.pins["node"] = []Pin{pinOf(other)}
	failed(t, h.Connect(t.Context()), ErrHostKey, pinOf(other).Fingerprint, pinOf(genuine).Fingerprint)
	o.pins.pins["node"] = []Pin{{Type: ssh.KeyAlgoRSA, Fingerprint: "SHA256:x"}}
	failed(t, h.Connect(t.Context()), ErrHostKey, "no key of the expected type")
	equal(t, "logins", s.logins.Load(), 0)

	// Two pins, as during a rotation, and an address that another server had before.
	o.writeSSH("known_hosts", knownhosts.Line([]string{s.address()}, other))
	o.writeSSH("config", "ProxyCommand false\n")
	o.pins.pins["node"] = []Pin{pinOf(other), pinOf(genuine)}
	check(t, h.Connect(t.Context()))
}

func TestOwnHostAndKnownHosts(t *testing.T) {
	t.Parallel()
	rs, ed, other := signerOf(t, must(rsa.GenerateKey(rand.Reader, 2048))(t)), newSigner(t), newSigner(t)
	keys := strings.NewReplacer("<rsa>", authorizedLine(rs.PublicKey()), "<ed>", authorizedLine(ed.PublicKey()),
		"<other>", authorizedLine(other.PublicKey()), "<ecdsa>", publicLine(t, newECDSA(t)))
	for name, c := range map[string]struct {
		file         string
		pinned, want ssh.Signer
		known        bool
		refusal      string
	}{
		"first use":             {file: "elsewhere <other>\n127.0.0.1 <other>", want: ed},
		"listed":                {file: "a,<host> <ed> two comments\r\n", want: ed, known: true},
		"hashed":                {file: "<hashed> <ed>", want: ed, known: true},
		"only RSA listed":       {file: "<hashed> <rsa>", want: rs, known: true},
		"among bad lines":       {file: "junk\n@odd a b c\n<host> ssh-new AAAA\n|1|?|? <other>\n<host> <ed>", want: ed, known: true},
		"old and new":           {file: "<host> <other>\n<host> <ed>", want: ed, known: true},
		"negated":               {file: "*,!<host> <other>", want: ed},
		"different":             {file: "# comment\n<host> <other>", refusal: "known_hosts:2"},
		"different by wildcard": {file: "[127.0.0.?]:* <other>", refusal: "ssh-keygen -R"},
		"different type":        {file: "<hashed> <ecdsa>", refusal: "known_hosts:1"},
		"revoked":               {file: "@revoked * <ed>", refusal: "revoked"},
		"pinned":                {file: "<host> <rsa>", pinned: ed, want: ed},
		"pinned but different":  {file: "<host> <other>", pinned: ed, refusal: "known_hosts:1"},
		"listed but not pinned": {file: "<host> <ed>", pinned: other, refusal: "the pin of own"},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOperator(t)
			s := o.serve(&server{hostKeys: []ssh.Signer{rs, ed}})
			host := knownhosts.Normalize(s.address())
			text := strings.NewReplacer("<host>", host, "<hashed>", knownhosts.HashHostname(host)).Replace(keys.Replace(c.file))
			path := o.writeSSH("known_hosts", text)
			if c.pinned != nil {
				o.pins.pins["own"] = []Pin{pinOf(c.pinned.PublicKey())}
			}
			err := o.dialer().Host(own(s)).Connect(t.Context())
			equal(t, "known_hosts", readFile(t, path), text)
			if c.refusal != "" {
				failed(t, err, ErrHostKey, c.refusal)
				equal(t, "pin recorded", len(o.pins.known), 0)
				return
			}
			check(t, err)
			equal(t, "pin", o.pins.Pinned("own")[0], pinOf(c.want.PublicKey()))
			equal(t, "known", o.pins.known["own"], c.known)
		})
	}
}

func TestHostCertificateVouchesForAKey(t *testing.T) {
	t.Parallel()
	for principal, known := range map[string]bool{"127.0.0.1": true, "elsewhere": false} {
		o, authority, key := newOperator(t), newSigner(t), newSigner(t)
		cert := &ssh.Certificate{Key: key.PublicKey(), CertType: ssh.HostCert, ValidPrincipals: []string{principal}, ValidBefore: ssh.CertTimeInfinity}
		check(t, cert.SignCert(rand.Reader, authority))
		s := o.serve(&server{hostKeys: []ssh.Signer{key, must(ssh.NewCertSigner(cert, key))(t)}})
		o.writeSSH("known_hosts", "@cert-authority * "+authorizedLine(authority.PublicKey()))
		check(t, o.dialer().Host(own(s)).Connect(t.Context()))
		equal(t, "known", o.pins.known["own"], known)
		equal(t, "pin", o.pins.Pinned("own")[0], pinOf(key.PublicKey()))
		check(t, o.dialer().Host(own(s)).Connect(t.Context()))
	}
}

func TestFirstUseNeedsALoginAndASavedPin(t *testing.T) {
	t.Parallel()
	o := newOperator(t)
	stranger := o.serve(&server{authorized: newSigner(t).PublicKey()})
	failed(t, o.dialer().Host(own(stranger)).Connect(t.Context()), ErrLogin, "root@"+stranger.address(), o.keys.Source())
	equal(t, "pins", len(o.pins.Pinned("own")), 0)

	o.pins.err = errors.New("disk full")
	failed(t, o.dialer().Host(own(o.serve(&server{}))).Connect(t.Context()), o.pins.err)
}
