package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/pki"
)

// ErrNoAuthority is what ReadAuthority returns if no master has them.
var ErrNoAuthority = errors.New("no master that answers has the cluster's CAs")

// ReadAuthority returns the cluster's root secrets, from a master that has them whole.
func (c *Cluster) ReadAuthority(ctx context.Context) (*pki.Authority, error) {
	c.secrets.Lock()
	defer c.secrets.Unlock()
	s := c.State()
	if c.authority != nil && c.authority.Digest() == s.Authority {
		return c.authority, nil
	}
	problem := ErrNoAuthority
	for _, n := range s.Where(state.Node.IsMaster) {
		facts, folder := c.Facts(n.Name), pki.Folder
		if facts == nil || s.Authority == "" || facts.Authority != s.Authority && facts.NextAuthority != s.Authority {
			continue
		} else if facts.Authority != s.Authority {
			folder = pki.NextFolder
		}
		authority := &pki.Authority{}
		var paths []string
		for _, file := range authority.Files() {
			paths = append(paths, folder+file.Name)
		}
		contents, err := c.Machine(n).Read(ctx, paths)
		if err != nil {
			problem = fmt.Errorf("read the CAs from %s: %w", n.Name, err)
			continue
		}
		for i, file := range authority.Files() {
			*file.Content = contents[i]
		}
		if authority.Digest() == s.Authority {
			c.authority, c.api = authority, nil
			return authority, nil
		}
	}
	return nil, problem
}

// UseAuthority makes root secrets the cluster's, in one update of the state with also.
func (c *Cluster) UseAuthority(authority *pki.Authority, also func(*state.State)) error {
	c.secrets.Lock()
	defer c.secrets.Unlock()
	c.authority, c.api = authority, nil
	return c.Live.Update(func(s *state.State) {
		if s.Authority != "" && s.Authority != authority.Digest() {
			s.FormerAuthorities = append(slices.Clip(s.FormerAuthorities), s.Authority)
		}
		s.Authority = authority.Digest()
		also(s)
	})
}
