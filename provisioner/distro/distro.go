// Package distro holds all that differs between families of Linux distributions.
// Another family is a file like debian.go, its script, and an entry in families.
package distro

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/hk/hk/scripts"
)

var families = []*Family{&debian}

// Family is the distributions that share a package manager and its names.
type Family struct {
	// Releases has the supported values of VERSION_ID by ID, as in /etc/os-release. Supported says so in words.
	Releases  map[string][]string
	Supported string

	// Manager is a program that only this family has. Script is loaded where it exists, and defines
	// list_packages, install_packages, upgrade_packages, remove_packages and wants_reboot.
	Manager, Script string

	Packages Packages
	// TimeDaemons are the packages that keep a clock in sync, each with a service of its name. hk installs the first.
	TimeDaemons []string
	// UnwantedUnit comes with the balancer's package, and hk has its own.
	UnwantedUnit string

	// NoRestarts keeps the package manager from restarting the cluster's services.
	NoRestarts File
	// Proxy sends the package manager through an HTTP proxy.
	Proxy func(address string) File
	// Updates turns automatic updates on or off.
	Updates func(on bool) File
}

// Packages are those that each node component needs.
type Packages struct {
	Host, Updates, Firewall, Mesh, UserspaceMesh, Containerd, CNI, Balancer, Shutdown, Backups, Volumes []string
}

// File is a settings file.
type File struct{ Path, Content string }

// Of returns the family of a distribution's ID. A machine that has not answered yet,
// or that preflight will refuse, is planned as if it were of the first.
func Of(id string) *Family {
	return families[max(slices.IndexFunc(families, func(f *Family) bool { return f.Releases[id] != nil }), 0)]
}

// Check returns an error unless hk supports the release.
func Check(id, version string) error {
	if slices.Contains(Of(id).Releases[id], version) {
		return nil
	}
	var supported []string
	for _, f := range families {
		supported = append(supported, f.Supported)
	}
	return fmt.Errorf("it runs %s %s, and hk needs %s", id, version, strings.Join(supported, ", or "))
}

// Library returns the shell functions that any script may call. The node picks its
// own family's, since the first script runs before hk knows what the node is.
var Library = sync.OnceValue(func() string {
	library := scripts.Library
	for _, f := range families {
		library += fmt.Sprintf("if command -v %s >/dev/null; then\n%sfi\n", f.Manager, f.Script)
	}
	return library
})
