package cloud

import (
	"crypto/ed25519"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/hk/hk/provisioner"
)

func (c *cloud) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

// fails checks an error that is no refusal, and refused one that is.
func (c *cloud) fails(err error, words ...string) {
	c.t.Helper()
	c.checkError(err, false, words)
}

func (c *cloud) refused(err error, words ...string) {
	c.t.Helper()
	c.checkError(err, true, words)
}

func (c *cloud) checkError(err error, refusal bool, words []string) {
	c.t.Helper()
	if err == nil || errors.Is(err, provisioner.ErrRefused) != refusal {
		c.t.Fatalf("got %v, want an error (a refusal: %t) about %q", err, refusal, words)
	}
	c.mentions(err.Error(), words...)
	if strings.Contains(err.Error(), "canary") {
		c.t.Errorf("the token is in %q", err)
	}
}

func (c *cloud) mentions(text string, words ...string) {
	c.t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			c.t.Errorf("%q is missing from:\n%s", word, text)
		}
	}
}

// equal compares printed forms, so that a nil list is an empty one.
func (c *cloud) equal(what string, got, want any) {
	c.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		c.t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func publicKey(seed string) ssh.PublicKey {
	sum := sha256.Sum256([]byte(seed))
	key, err := ssh.NewPublicKey(ed25519.NewKeyFromSeed(sum[:]).Public())
	if err != nil {
		panic(err)
	}
	return key
}

func authorizedKey(seed string) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(publicKey(seed))))
}

func fingerprint(seed string) string { return ssh.FingerprintSHA256(publicKey(seed)) }

func prefixes(texts ...string) []netip.Prefix {
	all := make([]netip.Prefix, len(texts))
	for i, text := range texts {
		all[i] = netip.MustParsePrefix(text)
	}
	return all
}

func each[T, V any](items []T, field func(T) V) []V {
	values := make([]V, len(items))
	for i, item := range items {
		values[i] = field(item)
	}
	return values
}

func ids(machines []provisioner.Machine) []string {
	return each(machines, func(m provisioner.Machine) string { return m.ID })
}

func locations(machines []provisioner.Machine) []string {
	return each(machines, func(m provisioner.Machine) string { return m.Location })
}

func kinds(resources []provisioner.Resource) []string {
	return each(resources, func(r provisioner.Resource) string { return r.Kind })
}
