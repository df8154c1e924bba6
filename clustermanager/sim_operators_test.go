package clustermanager

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/pem"
	"os"
	"path/filepath"

	"golang.org/x/crypto/ssh"

	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/hetzner"
	"github.com/hk/hk/provisioner/remote"
)

// person is somebody who runs hk, with the same SSH key in every test.
type person string

// The owner makes every cluster.
const owner, colleague person = "ann", "bob"

func (p person) key() ed25519.PrivateKey {
	seed := sha256.Sum256([]byte(p))
	return ed25519.NewKeyFromSeed(seed[:])
}

// operator returns the person's hk.
func (s *sim) operator(who person, home string) *Manager {
	hk := &Manager{
		Store: state.Store{Home: home}, Version: "1.2.0", Keys: remote.KeyOptions{Home: home},
		Hetzner: func() (hetzner.Account, error) { return hetzner.Account{}, nil },
		reach:   func(target remote.Target, pins remote.Pins) host { return simHost{s, target, pins} },
		provide: func(c provisioner.Cluster, pools map[string]hetzner.Pool) provisioner.Provider {
			return simCloud{s, c, pools}
		},
	}
	key, err := ssh.MarshalPrivateKey(who.key(), "")
	s.must(err)
	s.must(os.MkdirAll(filepath.Dir(hk.ownKeyPath()), 0o700))
	s.must(os.WriteFile(hk.ownKeyPath(), pem.EncodeToMemory(key), 0o600))
	s.operators = append(s.operators, hk)
	return hk
}
