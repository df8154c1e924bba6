package clustermanager

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/node"
)

// probeTimeout bounds one look at a node, so that a silent one is named soon.
const probeTimeout = 25 * time.Second

func everyNode(state.Node) bool { return true }

// errUnmarked says that a node's machine is not, or is no longer, the cluster's.
var errUnmarked = errors.New("the machine at its address does not have this cluster's mark in /var/lib/hk")

// observe looks at the whole cluster: clouds, nodes and API.
func (c *cluster) observe(ctx context.Context, clouds func() error) error {
	if err := c.observeSome(ctx, clouds, everyNode); err != nil {
		return err
	}
	c.observeAPI(ctx)
	return ctx.Err()
}

// observeMasters is a quick look, for commands that only need to get in.
func (c *cluster) observeMasters(ctx context.Context) error {
	return c.observeSome(ctx, func() error { return nil }, state.Node.IsMaster)
}

// observeSome looks at the clouds and some nodes, and again if a master has a newer state.
func (c *cluster) observeSome(ctx context.Context, clouds func() error, match func(state.Node) bool) error {
	for {
		c.seen.Facts, c.seen.Silent = nil, nil
		if err := clouds(); err != nil {
			return err
		}
		c.observeNodes(ctx, match)
		if newer, err := c.takeNewerState(ctx); err != nil || !newer {
			return cmp.Or(ctx.Err(), err)
		}
	}
}

// observeNodes asks the matching nodes that have not been asked, all at once.
func (c *cluster) observeNodes(ctx context.Context, match func(state.Node) bool) {
	if c.seen.Facts == nil {
		c.seen.Facts, c.seen.Silent = map[string]*node.Facts{}, map[string]error{}
	}
	var probes sync.WaitGroup
	for _, n := range c.state().Where(func(n state.Node) bool {
		return match(n) && c.seen.Facts[n.Name] == nil && c.seen.Silent[n.Name] == nil
	}) {
		probes.Go(func() {
			if _, err := c.probe(ctx, n); err != nil {
				c.mu.Lock()
				defer c.mu.Unlock()
				c.seen.Silent[n.Name] = err
			}
		})
	}
	probes.Wait()
}

func (c *cluster) probe(ctx context.Context, n state.Node) (*node.Facts, error) {
	switch {
	case c.seen.Gone[n.Name]:
		return nil, errors.New("its server is gone")
	case c.seen.Off[n.Name]:
		return nil, errors.New("its server is powered off")
	case n.Host == nil && n.Stage == state.Planned:
		// Failed logins while it boots would get this machine shut out.
		return nil, errors.New("it has not been set up yet")
	}
	return c.refresh(ctx, n)
}

// refresh reads a node's facts anew.
func (c *cluster) refresh(ctx context.Context, n state.Node) (*node.Facts, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	if err := c.host(n).Connect(ctx); err != nil {
		return nil, err
	}
	facts, err := c.machine(n).Observe(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("it gave no answer within %s", probeTimeout)
	} else if err != nil {
		return nil, err
	}
	if n.Stage != state.Planned && facts.Owner != c.state().ID {
		return nil, errUnmarked
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.seen.Facts[n.Name] = facts
	delete(c.seen.Silent, n.Name)
	return facts, nil
}

// facts returns what was last seen of a node, or nil.
func (c *cluster) facts(name string) *node.Facts {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.seen.Facts[name]
}

// has reports whether the node was last seen to have the trait.
func (c *cluster) has(name string, trait node.Trait) bool {
	facts := c.facts(name)
	return facts != nil && facts.Is[trait]
}

func (c *cluster) observeAPI(ctx context.Context) {
	c.seen.Nodes, c.seen.Releases, c.seen.APIError = nil, nil, errors.New("no API server is ready")
	if len(c.readyMasters()) == 0 {
		return
	}
	api, err := c.kube(ctx)
	if err == nil {
		c.seen.HasAddons, err = api.HasAddons(ctx)
	}
	if err == nil && len(c.state().Spec.Operators) > 0 {
		c.seen.Admins, err = api.Admins(ctx)
	}
	if c.seen.HasPolicies = false; err == nil && c.state().IgnoresPolicies() {
		c.seen.HasPolicies, err = api.HasPolicies(ctx)
	}
	if err == nil && c.state().Helm != "" {
		c.seen.Releases, err = api.Releases(ctx)
	}
	if err == nil {
		c.seen.Nodes, err = api.Nodes(ctx)
	}
	c.seen.APIError = err
}

// readyMasters returns those whose API server was last seen ready.
func (c *cluster) readyMasters() []state.Node {
	return c.state().Where(func(n state.Node) bool { return n.IsMaster() && n.Member() && c.has(n.Name, node.APIReady) })
}
