package remote

import (
	"bytes"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"sync"

	"golang.org/x/crypto/ssh"
)

var (
	errKeyMissing    = errors.New("does not exist")
	errKeyIsPublic   = errors.New("is a public key")
	errKeyUnreadable = errors.New("is not a private key that hk can read")
	errKeyLocked     = errors.New("is encrypted")
	errPassphrase    = errors.New("wrong passphrase")
)

// identity is a key to log in with.
type identity struct {
	signer ssh.Signer
	source string
}

func (i identity) String() string {
	return fmt.Sprintf("the key %s (%s)", ssh.FingerprintSHA256(i.signer.PublicKey()), i.source)
}

// keyFile is a private key on disk.
type keyFile struct {
	// public is nil where only the passphrase would reveal it, and for a bad file.
	public ssh.PublicKey
	// locked says that open will want a passphrase.
	locked bool
	// open asks for that passphrase at most once.
	open func() (ssh.Signer, error)
}

// keyring reads each key file once, and prefers the agent to a passphrase.
type keyring struct {
	home       string
	agent      []identity
	passphrase func(path string) ([]byte, error)

	// prompt keeps two dials from asking at one terminal together.
	prompt sync.Mutex
	mu     sync.Mutex
	files  map[string]*keyFile
}

func (k *keyring) file(path string) *keyFile {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.files[path] == nil {
		k.files[path] = k.read(path)
	}
	return k.files[path]
}

func (k *keyring) identity(path string) (identity, error) {
	signer, err := k.file(path).open()
	return identity{signer, path}, err
}

func inAgent(agent []identity, public ssh.PublicKey) (identity, bool) {
	for _, held := range agent {
		if sameKey(held.signer.PublicKey(), public) {
			return held, true
		}
	}
	return identity{}, false
}

func (k *keyring) read(path string) *keyFile {
	text, err := readText(path)
	if errors.Is(err, fs.ErrNotExist) {
		return badKeyFile(fmt.Errorf("the SSH key %s %w; check ssh.privateKey and HK_SSH_PRIVATE_KEY", path, errKeyMissing))
	}
	if err != nil {
		return badKeyFile(fmt.Errorf("read the SSH key: %w", err))
	}
	signer, err := ssh.ParsePrivateKey(text)
	if err == nil {
		return openKeyFile(signer)
	}
	if encrypted, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok {
		return k.encrypted(path, text, encrypted.PublicKey)
	}
	if public, err := parseAuthorizedKey(string(text)); err == nil {
		f := badKeyFile(fmt.Errorf("%s %w; name the private one, usually the same path without .pub", path, errKeyIsPublic))
		f.public = public
		return f
	}
	// A key on a security token can be used through the agent only.
	if held, ok := inAgent(k.agent, publicBeside(path)); ok {
		return openKeyFile(held.signer)
	}
	remedy := "use an ed25519, ECDSA or RSA key in OpenSSH or PEM form, or add it to ssh-agent"
	if bytes.HasPrefix(text, []byte("PuTTY-")) {
		remedy = "export it from PuTTYgen as an OpenSSH key"
	}
	return badKeyFile(fmt.Errorf("%s %w; %s", path, errKeyUnreadable, remedy))
}

func (k *keyring) encrypted(path string, text []byte, public ssh.PublicKey) *keyFile {
	if public == nil {
		public = publicBeside(path)
	}
	if held, ok := inAgent(k.agent, public); ok {
		return openKeyFile(held.signer)
	}
	return &keyFile{public: public, locked: true, open: sync.OnceValues(func() (ssh.Signer, error) {
		if k.passphrase == nil {
			return nil, fmt.Errorf("the SSH key %s %w, and there is no terminal to ask for its passphrase; add it to ssh-agent with ssh-add", path, errKeyLocked)
		}
		k.prompt.Lock()
		defer k.prompt.Unlock()
		passphrase, err := k.passphrase(path)
		if err != nil {
			return nil, fmt.Errorf("ask for the passphrase of %s: %w", path, err)
		}
		signer, err := ssh.ParsePrivateKeyWithPassphrase(text, passphrase)
		switch {
		case err == nil:
			return signer, nil
		case errors.Is(err, x509.IncorrectPasswordError), len(passphrase) == 0:
			return nil, fmt.Errorf("%w for the SSH key %s", errPassphrase, path)
		}
		return nil, fmt.Errorf("%s %w: %w; add it to ssh-agent with ssh-add", path, errKeyUnreadable, err)
	})}
}

// publicBeside returns the key in path.pub, or nil.
func publicBeside(path string) ssh.PublicKey {
	text, err := readText(path + ".pub")
	if err != nil {
		return nil
	}
	public, err := parseAuthorizedKey(string(text))
	if err != nil {
		return nil
	}
	return public
}

func openKeyFile(signer ssh.Signer) *keyFile {
	return &keyFile{public: signer.PublicKey(), open: func() (ssh.Signer, error) { return signer, nil }}
}

func badKeyFile(err error) *keyFile {
	return &keyFile{open: func() (ssh.Signer, error) { return nil, err }}
}
