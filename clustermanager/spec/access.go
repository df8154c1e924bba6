package spec

import (
	"cmp"
	"net/netip"
	"slices"
)

// The modes of access.
const (
	Public = "public"
	Mesh   = "mesh"
)

// Access says who reaches SSH and the API from outside the mesh.
type Access struct {
	// Mode says what holds where a list is left out: everyone in Public, and nobody in Mesh.
	Mode string   `json:"mode,omitempty"`
	SSH  []string `json:"ssh,omitempty"`
	API  []string `json:"api,omitempty"`
}

// Open reports whether everyone reaches both.
func (a Access) Open() bool { return !a.LimitsSSH() && len(a.API) == 0 }

// LimitsSSH reports whether SSH is closed to anyone.
func (a Access) LimitsSSH() bool { return a.Mode == Mesh || len(a.SSH) > 0 }

// Equal reports whether both let the same in, and hk by the same way.
func (a Access) Equal(b Access) bool {
	return (a.Mode == Mesh) == (b.Mode == Mesh) && slices.Equal(a.SSHSources(), b.SSHSources()) && slices.Equal(a.APISources(), b.APISources())
}

// SSHSources returns who reaches SSH.
func (a Access) SSHSources() []netip.Prefix { return a.sources(a.SSH) }

// APISources returns who reaches the API.
func (a Access) APISources() []netip.Prefix { return a.sources(a.API) }

func (a Access) sources(list []string) []netip.Prefix {
	if len(list) == 0 && a.Mode != Mesh {
		list = []string{"0.0.0.0/0", "::/0"}
	}
	var bad Problems
	return bad.sources("", list)
}

func (ps *Problems) access(c Cluster) {
	a := c.Access
	ps.check("access.mode", oneOf(cmp.Or(a.Mode, Public), Public, Mesh))
	ps.sources("access.ssh", a.SSH)
	ps.sources("access.api", a.API)
}
