package backup

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"filippo.io/age"
	"filippo.io/age/agessh"
	"golang.org/x/crypto/ssh"
)

// Keys are the private keys that a backup is tried with. An SSH agent cannot
// decrypt, so they are files.
type Keys struct {
	// mu keeps two readers from asking for a passphrase together.
	mu    sync.Mutex
	files []keyFile
}

type keyFile struct {
	path       string
	identities []age.Identity
	// locked says that using it may take a passphrase.
	locked bool
	err    error
}

// LoadKeys reads SSH private keys and age identity files. One that is missing
// or of no use matters only if no other opens a backup, and is named then.
// passphrase is nil without a terminal, and is asked only when nothing else fits.
func LoadKeys(paths []string, passphrase func(path string) ([]byte, error)) *Keys {
	var open, locked []keyFile
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		file := keyFile{path: path}
		file.err = file.load(func() ([]byte, error) {
			if passphrase == nil {
				return nil, errors.New("there is no terminal to ask at")
			}
			return passphrase(path)
		})
		if file.locked {
			locked = append(locked, file)
		} else {
			open = append(open, file)
		}
	}
	return &Keys{files: append(open, locked...)}
}

func (f *keyFile) load(passphrase func() ([]byte, error)) error {
	text, err := os.ReadFile(f.path)
	if err != nil {
		return cmp.Or(errors.Unwrap(err), err)
	}
	if f.identities, err = age.ParseIdentities(bytes.NewReader(text)); err == nil {
		return nil
	}
	identity, err := agessh.ParseIdentity(text)
	if missing, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok {
		f.locked = true
		public := missing.PublicKey
		if public == nil {
			beside, _ := os.ReadFile(f.path + ".pub")
			if public, _, _, _, err = ssh.ParseAuthorizedKey(beside); err != nil {
				return errors.New("it is an encrypted PEM key, which needs its .pub file beside it")
			}
		}
		identity, err = agessh.NewEncryptedSSHIdentity(public, text, passphrase)
	}
	if err != nil {
		// The parsers' own errors may quote the file.
		return errors.New("it is neither an ed25519 or RSA private key nor a plain age identity file")
	}
	f.identities = []age.Identity{identity}
	return nil
}

// Unwrap makes Keys an age.Identity. Unlike age, it goes on after a key that stays locked.
func (k *Keys) Unwrap(stanzas []*age.Stanza) ([]byte, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	var reasons strings.Builder
	for _, file := range k.files {
		reason := cmp.Or(file.err, errors.New("the backup is not encrypted to it"))
		for _, identity := range file.identities {
			fileKey, err := identity.Unwrap(stanzas)
			if err == nil {
				return fileKey, nil
			}
			if !errors.Is(err, age.ErrIncorrectIdentity) {
				reason = err
			}
		}
		fmt.Fprintf(&reasons, "\n  %s: %v", file.path, reason)
	}
	return nil, fmt.Errorf("%w:%s", ErrWrongKey, cmp.Or(reasons.String(), " no key file was given, and an SSH agent cannot decrypt"))
}
