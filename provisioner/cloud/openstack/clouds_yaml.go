package openstack

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gophercloud/gophercloud/v2/openstack/config/clouds"
	"go.yaml.in/yaml/v4"

	"github.com/hk/hk/provisioner/cloud"
)

// overlay decodes an entry of the first such file on top of what is there, and reports whether the file has it.
func overlay(file, named, name string, into *clouds.Cloud) (bool, error) {
	home, _ := os.UserHomeDir()
	paths := []string{file, filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "openstack", file), filepath.Join("/etc/openstack", file)}
	if named != "" {
		paths = []string{named}
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) || named == "" && errors.Is(err, fs.ErrPermission) {
			continue
		}
		var all struct {
			Clouds map[string]yaml.Node
			Public map[string]yaml.Node `yaml:"public-clouds"`
		}
		err, found := cmp.Or(err, yaml.Unmarshal(text, &all)), false
		for _, entries := range []map[string]yaml.Node{all.Clouds, all.Public} {
			if entry, has := entries[name]; has && err == nil {
				found, err = true, entry.Decode(into)
			}
		}
		if err != nil {
			return false, fmt.Errorf("%s: %w", path, err)
		} else if !found && file == "clouds.yaml" {
			return false, fmt.Errorf("%s has no entry %q under clouds", path, name)
		}
		return found, nil
	}
	return false, nil
}

// readEntry lays an entry of secure.yaml over that of clouds.yaml, and that over its profile.
// The library does so too, but keeps the regions and the auth_type to itself.
func readEntry(name string) (entry clouds.Cloud, err error) {
	var own clouds.Cloud
	if found, err := overlay("clouds.yaml", variable("CLIENT_CONFIG_FILE"), name, &own); err != nil || !found {
		return entry, cmp.Or(err, fmt.Errorf("there is no clouds.yaml with the entry %q", name))
	}
	for _, layer := range [][3]string{
		{"clouds-public.yaml", "", cmp.Or(own.Profile, own.Cloud)}, {"clouds.yaml", variable("CLIENT_CONFIG_FILE"), name}, {"secure.yaml", variable("CLIENT_SECURE_FILE"), name},
	} {
		if _, err := overlay(layer[0], layer[1], layer[2], &entry); err != nil && layer[2] != "" {
			return entry, err
		}
	}
	if entry.Profile, entry.Cloud = "", ""; entry.AuthInfo == nil {
		return entry, fmt.Errorf("the entry %q of clouds.yaml has no auth", name)
	}
	return entry, nil
}

// chooseRegion takes the one that was asked for, else the entry's, else the first of its regions, with the settings that it has there.
func chooseRegion(entry *clouds.Cloud, asked string) error {
	name := cmp.Or(asked, entry.RegionName, only(entry.Regions).Name)
	values, err := yaml.Marshal(only(cloud.Where(entry.Regions, func(r clouds.Region) bool { return r.Name == name })).Values)
	entry.RegionName, entry.Regions = name, nil
	return cmp.Or(err, yaml.Unmarshal(values, entry))
}

// chooseMethod leaves only the secret that auth_type names. Without one, an application credential comes first, and a token last.
func chooseMethod(entry *clouds.Cloud) error {
	auth := entry.AuthInfo
	// Horizon's clouds.yaml has no password.
	password, secret, token := cmp.Or(auth.Password, os.Getenv("OS_PASSWORD")), auth.ApplicationCredentialSecret, auth.Token
	auth.Password, auth.ApplicationCredentialSecret, auth.Token = "", "", ""
	switch method := strings.TrimPrefix(string(entry.AuthType), "v3"); {
	case method == "applicationcredential", method == "" && secret != "":
		auth.ApplicationCredentialSecret = secret
		return nil
	case method == "password", method == "" && password != "":
		auth.Password = password
	case method == "token", method == "":
		auth.Token = token
	default:
		return fmt.Errorf("hk cannot log in with the auth_type %q: make an application credential, and use that", entry.AuthType)
	}
	auth.ApplicationCredentialID, auth.ApplicationCredentialName = "", ""
	return nil
}
