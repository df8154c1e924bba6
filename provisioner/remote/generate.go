package remote

import (
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/crypto/ssh"
)

// GenerateKey writes a new ed25519 key to path and path.pub. If either exists
// it changes nothing, and the error matches fs.ErrExist.
func GenerateKey(path string) (*Keys, error) {
	private, public, err := newKey()
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, fmt.Errorf("save a new SSH key: %w", err)
	}
	if err := writeNew(path, private); err != nil {
		return nil, fmt.Errorf("save a new SSH key: %w", err)
	}
	if err := writeNew(path+".pub", authorizedLine(public)+"\n"); err != nil {
		return nil, fmt.Errorf("save a new SSH key: %w", errors.Join(err, os.Remove(path)))
	}
	return LoadKeys(KeyOptions{Path: path})
}

// NewHostKey returns a new ed25519 host key, in the forms that cloud-init takes.
func NewHostKey() (privatePEM, authorizedKey string, pin Pin, err error) {
	private, public, err := newKey()
	if err != nil {
		return "", "", Pin{}, err
	}
	return private, authorizedLine(public), pinOf(public), nil
}

func newKey() (privatePEM string, public ssh.PublicKey, err error) {
	rawPublic, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return "", nil, fmt.Errorf("generate an SSH key: %w", err)
	}
	block, err := ssh.MarshalPrivateKey(private, "hk")
	if err != nil {
		return "", nil, fmt.Errorf("encode an SSH key: %w", err)
	}
	if public, err = ssh.NewPublicKey(rawPublic); err != nil {
		return "", nil, fmt.Errorf("encode an SSH key: %w", err)
	}
	return string(pem.EncodeToMemory(block)), public, nil
}

// writeNew syncs, because servers are about to be ordered that only this key opens.
func writeNew(path, content string) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = f.WriteString(content)
	if err = errors.Join(err, f.Sync(), f.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
