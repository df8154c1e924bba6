// Package hetznerkube reads the state file of hetzner-kube, the tool that hk
// replaces. It has no way to write one.
package hetznerkube

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/hk/hk/clustermanager/contexts"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Config is what hk takes from the file.
type Config struct {
	contexts.Inherited
	// Clusters has their names.
	Clusters []string
}

type file struct {
	Active   string `json:"active_context_name"`
	Contexts []struct {
		Name  string `json:"name"`
		Token string `json:"token"`
	} `json:"contexts"`
	Keys []struct {
		Name    string `json:"name"`
		Private string `json:"private_key_path"`
		Public  string `json:"public_key_path"`
	} `json:"ssh_keys"`
	Clusters []struct {
		Name string `json:"name"`
	} `json:"clusters"`
}

// Path returns where hetzner-kube keeps the file, or "" for a user without a home.
func Path(home string) string {
	if home == "" {
		return ""
	}
	return filepath.Join(home, ".hetzner-kube", "config.json")
}

// Is reports whether path names such a file. It leaves a pipe unread, since
// that can be read only once.
func Is(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	var keys map[string]json.RawMessage
	return decode(path, &keys) == nil &&
		slices.ContainsFunc([]string{"active_context_name", "contexts", "ssh_keys", "clusters"}, func(key string) bool { return keys[key] != nil })
}

// Read returns an empty Config where there is no file.
func Read(path string) (Config, error) {
	var f file
	if err := decode(path, &f); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Config{}, fmt.Errorf("hetzner-kube's %s cannot be read (%w): repair it, or move it away", path, err)
	}
	c := Config{Inherited: contexts.Inherited{Active: f.Active, Tokens: map[string]string{}, Keys: map[string]contexts.Key{}}}
	for _, context := range f.Contexts {
		c.Tokens[context.Name] = context.Token
	}
	for _, key := range f.Keys {
		c.Keys[key.Name] = contexts.Key{Name: key.Name, PrivatePath: key.Private, PublicPath: key.Public}
	}
	for _, cluster := range f.Clusters {
		c.Clusters = append(c.Clusters, cluster.Name)
	}
	return c, nil
}

func decode(path string, into any) error {
	data, err := os.ReadFile(path)
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}
