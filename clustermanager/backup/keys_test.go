package backup

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"
	"filippo.io/age/agessh"
	"golang.org/x/crypto/ssh"
)

func newEd25519() ed25519.PrivateKey {
	_, key, err := ed25519.GenerateKey(nil)
	return must(key, err)
}

func newECDSA() *ecdsa.PrivateKey { return must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)) }

func publicLine(key any) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(must(ssh.NewSignerFromKey(key)).PublicKey())))
}

func recipientOf(key any) age.Recipient { return must(agessh.ParseRecipient(publicLine(key))) }

func save(t *testing.T, block *pem.Block) string {
	path := filepath.Join(t.TempDir(), "key")
	check(os.WriteFile(path, pem.EncodeToMemory(block), 0o600))
	return path
}

func TestSSHKeysOpen(t *testing.T) {
	for _, key := range []any{newEd25519(), must(rsa.GenerateKey(rand.Reader, 2048))} {
		keys := LoadKeys([]string{"missing", testKey, save(t, must(ssh.MarshalPrivateKey(key, "")))}, nil)
		must(openWith(t, encrypt(newDraft().pack(), recipientOf(key)), keys))
	}
}

func TestPassphrase(t *testing.T) {
	key, asked, answer := newEd25519(), 0, "wrong"
	path := save(t, must(ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte("right"))))
	keys := LoadKeys([]string{path, testKey}, func(string) ([]byte, error) { asked++; return []byte(answer), nil })

	must(openWith(t, encrypt(newDraft().pack(), recipientOf(key), testRecipient()), keys))
	if asked > 0 {
		t.Error("asked although another key fits")
	}
	file := encrypt(newDraft().pack(), recipientOf(key))
	_, err := openWith(t, file, LoadKeys([]string{path}, nil))
	wantError(t, err, ErrWrongKey, "no terminal")
	_, err = openWith(t, file, keys)
	wantError(t, err, ErrWrongKey, "password incorrect")

	asked, answer = 0, "right"
	must(openWith(t, file, keys))
	must(openWith(t, file, keys))
	if asked != 1 {
		t.Errorf("asked %d times", asked)
	}
}

func TestWrongKeySaysWhy(t *testing.T) {
	file := encrypt(newDraft().pack(), recipientOf(newEd25519()))
	_, err := openWith(t, file, LoadKeys([]string{testKey, "missing", save(t, must(ssh.MarshalPrivateKey(newECDSA(), "")))}, nil))
	for _, text := range []string{"test-only.key: the backup is not encrypted to it", "missing: ", "key: it is neither"} {
		wantError(t, err, ErrWrongKey, text)
	}
	_, err = openWith(t, file, LoadKeys(nil, nil))
	wantError(t, err, ErrWrongKey, "agent")
}

func TestRecipients(t *testing.T) {
	ed, curve, native := publicLine(newEd25519()), publicLine(newECDSA()), fmt.Sprint(testRecipient())
	usable, skipped, err := Recipients(ed+" laptop\n", curve, native, ed, curve)
	if err != nil || !slices.Equal(usable, []string{native, ed}) || len(skipped) != 1 {
		t.Errorf("got %q, %q and %v", usable, skipped, err)
	}
	_, _, err = Recipients(curve)
	wantError(t, err, ErrNoRecipient, "the ecdsa-sha2-nistp256 key SHA256:")
}
