package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/node"
)

// ProbeTimeout bounds one observation of a node, so that a silent one is named soon.
const ProbeTimeout = 25 * time.Second

// EveryNode matches any node.
func EveryNode(state.Node) bool { return true }

// ErrUnmarked says that a node's machine is not, or is no longer, the cluster's.
var ErrUnmarked = errors.New("the machine at its address does not have this cluster's mark in /var/lib/hk")

// Observe looks at the whole cluster: clouds, nodes and API.
func (c *Cluster) Observe(ctx context.Context, clouds func() error) error {
	if err := c.ObserveSome(ctx, clouds, EveryNode); err != nil {
		return err
	}
	c.ObserveAPI(ctx)
	return ctx.Err()
}

// ObserveMasters is a quick observation, for commands that only need to get in.
func (c *Cluster) ObserveMasters(ctx context.Context) error {
	return c.ObserveSome(ctx, func() error { return nil }, state.Node.IsMaster)
}

// ObserveSome looks at the clouds and some nodes, and again if a master has a newer state.
func (c *Cluster) ObserveSome(ctx context.Context, clouds func() error, match func(state.Node) bool) error {
	for {
		c.Seen.Facts, c.Seen.Silent = nil, nil
		if err := clouds(); err != nil {
			return err
		}
		began := time.Now()
		if c.ObserveNodes(ctx, match); c.ProbeTwice {
			c.probeAgain(ctx, match, began.Add(ProbeTimeout))
		}
		if newer, err := c.TakeNewerState(ctx); err != nil || !newer {
			return cmp.Or(ctx.Err(), err)
		}
	}
}

// ObserveNodes asks the matching nodes that have not been asked, all at once.
func (c *Cluster) ObserveNodes(ctx context.Context, match func(state.Node) bool) {
	if c.Seen.Facts == nil {
		c.Seen.Facts, c.Seen.Silent = map[string]*node.Facts{}, map[string]error{}
	}
	var probes sync.WaitGroup
	for _, n := range c.State().Where(func(n state.Node) bool {
		return match(n) && c.Seen.Facts[n.Name] == nil && c.Seen.Silent[n.Name] == nil
	}) {
		probes.Go(func() {
			if _, err := c.probe(ctx, n); err != nil {
				c.mu.Lock()
				defer c.mu.Unlock()
				c.Seen.Silent[n.Name] = err
			}
		})
	}
	probes.Wait()
}

// probeAgain waits until then, since a machine that is booting refuses at once.
func (c *Cluster) probeAgain(ctx context.Context, match func(state.Node) bool, then time.Time) {
	nodes := c.State().Where(func(n state.Node) bool {
		return c.Seen.Silent[n.Name] != nil && (n.IsControl() || n.Host != nil) && n.Stage != state.Planned && !c.Seen.Gone[n.Name] && !c.Seen.Off[n.Name]
	})
	if len(nodes) == 0 || provisioner.Sleep(ctx, time.Until(then)) != nil {
		return
	}
	for _, n := range nodes {
		delete(c.Seen.Silent, n.Name)
	}
	c.ObserveNodes(ctx, match)
}

func (c *Cluster) probe(ctx context.Context, n state.Node) (*node.Facts, error) {
	switch {
	case c.Seen.Gone[n.Name]:
		return nil, errors.New("its server is gone")
	case c.Seen.Off[n.Name], n.Stopped:
		return nil, errors.New("its server is powered off")
	case n.Host == nil && n.Stage == state.Planned:
		// Failed logins while it boots would get this machine shut out.
		return nil, errors.New("it has not been set up yet")
	}
	return c.Refresh(ctx, n)
}

// Refresh reads a node's facts anew.
func (c *Cluster) Refresh(ctx context.Context, n state.Node) (*node.Facts, error) {
	ctx, cancel := context.WithTimeout(ctx, ProbeTimeout)
	defer cancel()
	if err := c.Host(n).Connect(ctx); err != nil {
		return nil, err
	}
	facts, err := c.Machine(n).Observe(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("it gave no answer within %s", ProbeTimeout)
	} else if err != nil {
		return nil, err
	}
	if n.Stage != state.Planned && facts.Owner != c.State().ID {
		return nil, ErrUnmarked
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.Seen.Facts[n.Name] = facts
	delete(c.Seen.Silent, n.Name)
	return facts, nil
}

// Facts returns what was last seen of a node, or nil.
func (c *Cluster) Facts(name string) *node.Facts {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.Seen.Facts[name]
}

// Has reports whether the node was last seen to have the trait.
func (c *Cluster) Has(name string, trait node.Trait) bool {
	facts := c.Facts(name)
	return facts != nil && facts.Is[trait]
}

// ObserveAPI reads what Kubernetes knows. Seen.APIError says why that failed.
func (c *Cluster) ObserveAPI(ctx context.Context) {
	c.Seen.Nodes, c.Seen.Releases, c.Seen.APIError = nil, nil, errors.New("no API server is known to be ready")
	if len(c.readyMasters()) == 0 {
		return
	}
	api, err := c.API(ctx)
	if err == nil {
		c.Seen.HasAddons, err = api.HasAddons(ctx, !c.State().Spec.Kubernetes.KubeProxy.Disabled)
	}
	if err == nil && len(c.State().Spec.Operators) > 0 {
		c.Seen.Admins, err = api.Admins(ctx)
	}
	if c.Seen.HasPolicies, c.Seen.RestrictsDNS = false, false; err == nil && c.State().IgnoresPolicies() {
		c.Seen.HasPolicies, err = api.HasPolicies(ctx, "")
	} else if err == nil {
		c.Seen.RestrictsDNS, err = api.HasPolicies(ctx, "kube-system")
	}
	if err == nil && c.State().Helm != "" {
		c.Seen.Releases, err = api.Releases(ctx)
	}
	if err == nil {
		c.Seen.Nodes, err = api.Nodes(ctx)
	}
	c.Seen.APIError = err
}

// readyMasters returns those whose API server was last seen ready.
func (c *Cluster) readyMasters() []state.Node {
	return c.State().Where(func(n state.Node) bool { return n.IsMaster() && n.Member() && c.Has(n.Name, node.APIReady) })
}
