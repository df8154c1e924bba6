//go:build linux

package remote

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
)

func pemText(block *pem.Block) string { return string(pem.EncodeToMemory(block)) }

func openSSHKey(t *testing.T, key any) string {
	return pemText(must(ssh.MarshalPrivateKey(key, "a comment"))(t))
}

func encryptedKey(t *testing.T, key any) string {
	return pemText(must(ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte("right")))(t))
}

func encryptedPEM(t *testing.T, key *ecdsa.PrivateKey) string {
	der := must(x509.MarshalECPrivateKey(key))(t)
	//nolint:staticcheck // Users still have such keys.
	return pemText(must(x509.EncryptPEMBlock(rand.Reader, "EC PRIVATE KEY", der, []byte("right"), x509.PEMCipherAES128))(t))
}

func newECDSA(t *testing.T) *ecdsa.PrivateKey {
	return must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(t)
}

func publicLine(t *testing.T, key any) string { return authorizedLine(signerOf(t, key).PublicKey()) }

func answer(passphrase string, asked *int) func(string) ([]byte, error) {
	return func(string) ([]byte, error) {
		*asked++
		return []byte(passphrase), nil
	}
}

func TestEveryKindOfKeyLogsIn(t *testing.T) {
	t.Parallel()
	ed, ec, rs := newEd25519(t), newECDSA(t), must(rsa.GenerateKey(rand.Reader, 2048))(t)
	for name, c := range map[string]struct {
		key  any
		file string
	}{
		"OpenSSH ed25519":   {ed, openSSHKey(t, ed)},
		"OpenSSH ECDSA":     {ec, openSSHKey(t, ec)},
		"OpenSSH RSA":       {rs, openSSHKey(t, rs)},
		"PEM RSA":           {rs, pemText(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(rs)})},
		"PEM ECDSA":         {ec, pemText(&pem.Block{Type: "EC PRIVATE KEY", Bytes: must(x509.MarshalECPrivateKey(ec))(t)})},
		"PKCS8":             {ed, pemText(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(ed))(t)})},
		"CRLF and BOM":      {ed, "\ufeff" + strings.ReplaceAll(openSSHKey(t, ed), "\n", "\r\n")},
		"encrypted OpenSSH": {ed, encryptedKey(t, ed)},
		"encrypted PEM":     {ec, encryptedPEM(t, ec)},
		"agent ed25519":     {key: ed},
		"agent RSA":         {key: rs},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOperator(t)
			options, source := KeyOptions{Home: o.home, Passphrase: answer("right", new(int))}, "ssh-agent"
			if c.file == "" {
				options.AgentSocket = startAgent(t, c.key)
			} else {
				options.Path, source = "~/.ssh/mine", o.writeSSH("mine", c.file)
			}
			o.keys = must(LoadKeys(options))(t)
			equal(t, "key", o.keys.AuthorizedKey(), publicLine(t, c.key))
			equal(t, "source", o.keys.Source(), source)
			check(t, o.dialer().Host(o.cloud("node", o.serve(&server{}))).Connect(t.Context()))
		})
	}
}

func TestBadKeysAreNamed(t *testing.T) {
	t.Parallel()
	key := newEd25519(t)
	encrypted := encryptedKey(t, key)
	for name, c := range map[string]struct {
		file       string
		passphrase func(string) ([]byte, error)
		want       error
	}{
		"missing":          {"", nil, errKeyMissing},
		"public":           {publicLine(t, key) + " me@home\n", nil, errKeyIsPublic},
		"garbage":          {"hunter2", nil, errKeyUnreadable},
		"cut":              {openSSHKey(t, key)[:200], nil, errKeyUnreadable},
		"no terminal":      {encrypted, nil, errKeyLocked},
		"wrong passphrase": {encrypted, answer("hunter2", new(int)), errPassphrase},
		"empty passphrase": {encrypted, answer("", new(int)), errPassphrase},
	} {
		path := filepath.Join(t.TempDir(), name)
		if c.file != "" {
			writeFile(t, path, c.file)
		}
		_, err := LoadKeys(KeyOptions{Path: path, Passphrase: c.passphrase, AgentSocket: startAgent(t, newEd25519(t))})
		failed(t, err, c.want, path)
		equal(t, "secret in error", strings.Contains(err.Error(), "hunter2"), false)
	}
}

func TestWhichKeyIsChosen(t *testing.T) {
	t.Parallel()
	o := newOperator(t)
	named, held, usual, second, generated := newEd25519(t), newEd25519(t), newEd25519(t), newECDSA(t), newEd25519(t)
	options := KeyOptions{Home: o.home, AgentSocket: filepath.Join(o.home, "stale")}
	chosen := func(want any) {
		t.Helper()
		equal(t, "key", must(LoadKeys(options))(t).AuthorizedKey(), publicLine(t, want))
	}
	_, err := LoadKeys(options)
	failed(t, err, ErrNoKey)

	o.writeSSH("id_ed25519", encryptedKey(t, usual))
	_, err = LoadKeys(options)
	failed(t, err, errKeyLocked)
	o.writeSSH("id_ecdsa", openSSHKey(t, second))
	chosen(second)
	asked := 0
	options.Passphrase = answer("right", &asked)
	chosen(usual)
	options.AgentSocket = startAgent(t, held)
	chosen(held)
	options.Path = o.writeSSH("named", openSSHKey(t, named))
	chosen(named)

	options.Also = []string{"~/absent", o.writeSSH("generated", openSSHKey(t, generated))}
	for _, key := range []any{named, held, usual, second, generated} {
		options.Want = publicLine(t, key) + " comment"
		chosen(key)
	}
	options.Want = publicLine(t, newEd25519(t))
	chosen(named)
	equal(t, "prompts, one for each load that chose the encrypted key", asked, 2)
}

func TestPassphraseIsAskedOnlyWhenNeeded(t *testing.T) {
	t.Parallel()
	o, ed, ec := newOperator(t), newEd25519(t), newECDSA(t)
	asked := 0
	modern, legacy := o.writeSSH("modern", encryptedKey(t, ed)), o.writeSSH("id_ecdsa", encryptedPEM(t, ec))

	// Without a .pub it takes the passphrase to learn that this is not the wanted key.
	must(LoadKeys(KeyOptions{Path: legacy, Home: o.home, Want: publicLine(t, ed), Passphrase: answer("right", &asked)}))(t)
	equal(t, "prompts", asked, 1)

	o.writeSSH("id_ecdsa.pub", publicLine(t, ec))
	for _, path := range []string{modern, legacy} {
		o.keys = must(LoadKeys(KeyOptions{Path: path, AgentSocket: startAgent(t, ed, ec), Passphrase: answer("right", &asked)}))(t)
		check(t, o.dialer().Host(o.cloud("node", o.serve(&server{}))).Connect(t.Context()))
	}
	equal(t, "prompts with an agent", asked, 1)
}

func TestGenerateKeyNeverOverwrites(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "new", "key")
	keys := must(GenerateKey(path))(t)
	equal(t, "mode", must(os.Stat(path))(t).Mode().Perm(), 0o600)
	_, err := GenerateKey(path)
	failed(t, err, fs.ErrExist)
	equal(t, "key", must(LoadKeys(KeyOptions{Path: path}))(t).AuthorizedKey(), keys.AuthorizedKey())

	check(t, os.Remove(path))
	_, err = GenerateKey(path)
	failed(t, err, fs.ErrExist)
	equal(t, "public key", readFile(t, path+".pub"), keys.AuthorizedKey()+"\n")
	equal(t, "half a pair left", exists(path), false)
}

func TestNewHostKeyAgreesWithItsPin(t *testing.T) {
	t.Parallel()
	private, public, pin, err := NewHostKey()
	check(t, err)
	equal(t, "type", pin.Type, "ssh-ed25519")
	equal(t, "pin of the public key", must(PinOf(public))(t), pin)
	equal(t, "pin of the private key", pinOf(must(ssh.ParsePrivateKey([]byte(private)))(t).PublicKey()), pin)
	_, err = PinOf("garbage")
	failed(t, err, nil, "public key")
}
