package contexts

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hk/hk/provisioner"
)

// Key says where an SSH key is. Its paths may start with ~.
type Key struct {
	Name        string `json:"name"`
	PrivatePath string `json:"privateKeyPath"`
	PublicPath  string `json:"publicKeyPath,omitempty"`
	// Fingerprint is the MD5 one, by which Hetzner knows keys. An inherited key has none.
	Fingerprint string `json:"fingerprint,omitempty"`
}

// CheckKeyName refuses a name that AddKey would.
func (s Store) CheckKeyName(name string) error {
	f, err := s.load()
	if err != nil {
		return err
	}
	return f.checkKeyName(name)
}

func (f *file) checkKeyName(name string) error {
	if _, taken := f.Keys[name]; taken {
		return provisioner.Refuse(fmt.Errorf("the SSH key %q exists already: choose another name, or delete it first", name))
	}
	return provisioner.Refuse(validName("key", name))
}

// AddKey stores a key under a new name.
func (s Store) AddKey(key Key) error {
	return s.change(func(f *file) error {
		if err := f.checkKeyName(key.Name); err != nil {
			return err
		}
		if f.Keys == nil {
			f.Keys = map[string]Key{}
		}
		f.Keys[key.Name] = key
		return nil
	})
}

// DeleteKey forgets a key. Its files stay.
func (s Store) DeleteKey(name string) error {
	return s.change(func(f *file) error {
		_, err := s.whole(f).key(name)
		delete(f.Keys, name)
		f.Dropped.Keys = drop(f.Dropped.Keys, name, s.inherited.Keys)
		return err
	})
}

// Key finds a key by its name.
func (s Store) Key(name string) (Key, error) {
	f, err := s.read()
	if err != nil {
		return Key{}, err
	}
	return f.key(name)
}

// Keys returns them by name. The result is never nil, for JSON's sake.
func (s Store) Keys() ([]Key, error) {
	f, err := s.read()
	if err != nil {
		return nil, err
	}
	keys := []Key{}
	for _, name := range slices.Sorted(maps.Keys(f.Keys)) {
		keys = append(keys, f.Keys[name])
	}
	return keys, nil
}

func (f *file) key(name string) (Key, error) {
	if key, ok := f.Keys[name]; ok {
		return key, nil
	}
	if len(f.Keys) == 0 {
		return Key{}, provisioner.Refuse(fmt.Errorf("there is no SSH key %q: add one with hk ssh-key add", name))
	}
	return Key{}, provisioner.Refuse(fmt.Errorf("there is no SSH key %q, only: %s", name, strings.Join(slices.Sorted(maps.Keys(f.Keys)), ", ")))
}
