package pki_test

import (
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hk/hk/provisioner/pki"
)

// signer returns the public half of the key that signs tokens.
func signer(t *testing.T, a *pki.Authority) []byte {
	t.Helper()
	block, _ := pem.Decode(content(a, "sa.key"))
	key, err := x509.ParsePKCS1PrivateKey(block.Bytes)
	if err != nil {
		t.Fatal(err)
	}
	public, _ := x509.MarshalPKIXPublicKey(&key.PublicKey)
	return public
}

func TestTheServiceAccountKeyIsRotated(t *testing.T) {
	all := stages(t, newAuthority(t), pki.ServiceAccountKey)
	checkAccepts(t, all, func(judge, maker *pki.Authority) bool {
		return strings.Contains(string(content(judge, "sa.pub")), string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: signer(t, maker)})))
	})

	header := func(a *pki.Authority) string {
		id := sha256.Sum256(signer(t, a))
		return base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"alg":"RS256","kid":%q}`, base64.RawURLEncoding.EncodeToString(id[:])))
	}
	if switched := all[2]; !switched.Signed(header(switched)) || switched.Signed(header(all[1])) || switched.Signed("") {
		t.Error("after the switch, only a token of the new key should count as signed")
	}
}

// encryptionKeys returns them in the API server's order: the first encrypts.
func encryptionKeys(a *pki.Authority) []string {
	return regexp.MustCompile(`name: \S+\s+secret: \S{44}`).FindAllString(string(content(a, "encryption.yaml")), -1)
}

func TestTheEncryptionKeyIsRotated(t *testing.T) {
	checkAccepts(t, stages(t, newAuthority(t), pki.EncryptionKey), func(judge, maker *pki.Authority) bool {
		return slices.Contains(encryptionKeys(judge), encryptionKeys(maker)[0])
	})
}

func TestAlsoReadingAddsEachEarlierKeyOnce(t *testing.T) {
	all := stages(t, newAuthority(t), pki.EncryptionKey)
	both, err := all[3].AlsoReading(all[1])
	if err != nil {
		t.Fatal(err)
	}
	if got, want := encryptionKeys(both), slices.Concat(encryptionKeys(all[3]), encryptionKeys(all[0])); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if _, err := all[3].AlsoReading(&pki.Authority{}); err == nil {
		t.Error("an Authority without keys was taken")
	}
}
