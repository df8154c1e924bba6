package contexts

import (
	"maps"
	"slices"
)

// Inherited is another tool's contexts and keys. They show wherever the store
// has none of the same name, until they are deleted here.
type Inherited struct {
	// Active counts until the user chooses in hk.
	Active string
	Tokens map[string]string
	Keys   map[string]Key
}

// dropped has what was deleted of the inherited, whose own file is never written.
type dropped struct {
	Contexts []string `json:"contexts,omitempty"`
	Keys     []string `json:"sshKeys,omitempty"`
	// Active keeps the inherited active context from following one that was deleted.
	Active bool `json:"active,omitempty"`
}

// Inheriting returns the store with another tool's entries beneath its own.
func (s Store) Inheriting(from Inherited) Store {
	s.inherited = from
	return s
}

// whole returns the file with the inherited entries, for reading only.
func (s Store) whole(own *file) *file {
	f := &file{Active: own.Active, Contexts: map[string]credentials{}, Keys: map[string]Key{}}
	for name, token := range s.inherited.Tokens {
		if validate(name, token) == nil && !slices.Contains(own.Dropped.Contexts, name) {
			f.Contexts[name] = credentials{Token: token}
		}
	}
	for name, key := range s.inherited.Keys {
		if name != "" && key.PrivatePath != "" && !slices.Contains(own.Dropped.Keys, name) {
			f.Keys[name] = key
		}
	}
	if _, usable := f.Contexts[s.inherited.Active]; usable && own.Active == "" && !own.Dropped.Active {
		f.Active = s.inherited.Active
	}
	maps.Copy(f.Contexts, own.Contexts)
	maps.Copy(f.Keys, own.Keys)
	return f
}

func (s Store) read() (*file, error) {
	own, err := s.load()
	if err != nil {
		return nil, err
	}
	return s.whole(own), nil
}

// drop adds a name to those that were deleted, if it is an inherited one.
func drop[T any](names []string, name string, inherited map[string]T) []string {
	if _, is := inherited[name]; is && !slices.Contains(names, name) {
		return append(names, name)
	}
	return names
}
