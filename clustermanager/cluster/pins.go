package cluster

import (
	"slices"

	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/remote"
)

// pins keeps host keys in the state: with the node, so that they belong to a
// machine and not to an address.
type pins struct{ c *Cluster }

func (p pins) Pinned(name string) []remote.Pin {
	if n := p.c.State().Node(name); n != nil {
		return n.HostKeys
	}
	return p.c.State().Bastions[name]
}

func (p pins) Pin(name string, pin remote.Pin, known bool) error {
	if !known {
		p.c.mu.Lock()
		p.c.Unvouched = append(p.c.Unvouched, name)
		p.c.mu.Unlock()
		p.c.notef("%s is not in known_hosts, so its host key is trusted on first use: %s %s", name, pin.Type, pin.Fingerprint)
	}
	return p.c.Live.Update(func(s *state.State) {
		if n := s.Node(name); n != nil {
			n.HostKeys = WithPin(n.HostKeys, pin)
		} else {
			s.Bastions[name] = WithPin(s.Bastions[name], pin)
		}
	})
}

// WithPin returns the list with the pin in it once.
func WithPin(list []remote.Pin, pin remote.Pin) []remote.Pin {
	if slices.Contains(list, pin) {
		return list
	}
	return slices.Concat(list, []remote.Pin{pin})
}
