// Package contexts keeps the user's Hetzner Cloud tokens under names, one of
// which is active, and where their named SSH keys are.
package contexts

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hk/hk/provisioner"
)

const longestName = 63

// Store is the file of contexts. Several processes may use it at once.
type Store struct {
	path      string
	inherited Inherited
}

// Entry is a context without its token, and so safe to print.
type Entry struct {
	Name   string `json:"name"`
	Active bool   `json:"active"`
}

// Open returns the store in hk's home folder. Nothing is made until the first change.
func Open(home string) Store {
	return Store{path: filepath.Join(home, "contexts.json")}
}

// Add stores a token under a new name and makes that context active.
func (s Store) Add(name, token string) error {
	name, token = strings.TrimSpace(name), strings.TrimSpace(token)
	if err := validate(name, token); err != nil {
		return provisioner.Refuse(err)
	}
	return s.change(func(f *file) error {
		if _, taken := f.Contexts[name]; taken {
			return provisioner.Refuse(fmt.Errorf("context %q exists already: choose another name, or delete it first", name))
		}
		f.Contexts[name] = credentials{Token: token}
		f.Active = name
		return nil
	})
}

// Use makes a context the active one.
func (s Store) Use(name string) error {
	name = strings.TrimSpace(name)
	return s.change(func(f *file) error {
		// An inherited one is copied, so that the choice outlasts its file.
		whole := s.whole(f)
		f.Active, f.Contexts[name] = name, whole.Contexts[name]
		return whole.require(name)
	})
}

// Delete forgets a context. If it was active, none is afterwards: falling back
// to another would aim the next command at a project that nobody chose.
func (s Store) Delete(name string) error {
	name = strings.TrimSpace(name)
	return s.change(func(f *file) error {
		whole := s.whole(f)
		if err := whole.require(name); err != nil {
			return err
		}
		delete(f.Contexts, name)
		f.Dropped.Contexts = drop(f.Dropped.Contexts, name, s.inherited.Tokens)
		if whole.Active == name {
			f.Active, f.Dropped.Active = "", true
		}
		return nil
	})
}

// List returns the contexts by name. The result is never nil, for JSON's sake.
func (s Store) List() ([]Entry, error) {
	f, err := s.read()
	if err != nil {
		return nil, err
	}
	entries := []Entry{}
	for _, name := range f.names() {
		entries = append(entries, Entry{Name: name, Active: name == f.Active})
	}
	return entries, nil
}

// Token returns a context's token and name. An empty name means the active
// context; if there is none, the results are empty and the error is nil.
func (s Store) Token(name string) (token, context string, err error) {
	f, err := s.read()
	if err != nil {
		return "", "", err
	}
	if name == "" {
		return f.Contexts[f.Active].Token, f.Active, nil
	}
	name = strings.TrimSpace(name)
	if err := f.require(name); err != nil {
		return "", "", err
	}
	return f.Contexts[name].Token, name, nil
}

func (f *file) names() []string { return slices.Sorted(maps.Keys(f.Contexts)) }

func (f *file) require(name string) error {
	if _, ok := f.Contexts[name]; ok {
		return nil
	}
	if len(f.Contexts) == 0 {
		return provisioner.Refuse(fmt.Errorf("there is no context %q: add one with hk context add", name))
	}
	return provisioner.Refuse(fmt.Errorf("there is no context %q, only: %s", name, strings.Join(f.names(), ", ")))
}

// validate never quotes the token, nor a name so long that it may be one.
func validate(name, token string) error {
	switch err := validName("context", name); {
	case err != nil:
		return err
	case token == "":
		return errors.New("the token is empty")
	case strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return errors.New("the token has spaces or other characters that no token has: copy it again")
	}
	return nil
}

func validName(of, name string) error {
	switch {
	case name == "":
		return fmt.Errorf("a %s needs a name", of)
	case utf8.RuneCountInString(name) > longestName:
		return fmt.Errorf("a %s's name has at most %d characters", of, longestName)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }):
		return fmt.Errorf("the %s name %q has unprintable characters", of, name)
	}
	return nil
}
