package clustermanager

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
)

// sharedState is where each master keeps its copy.
const sharedState = "/var/lib/hk/state.json"

// ErrNoToken is what Manager.Token returns when it has none.
var ErrNoToken = provisioner.NoCredentials("there is no Hetzner token: set HCLOUD_TOKEN, or run hk context add NAME")

var errNoCopy = errors.New("there is no local state of the cluster, and no master gave its copy, so hk cannot tell what exists")

// connect fetches the state of a cluster that is not in the store: from the
// servers that carry its name, and the own masters that the file names.
func (c *cluster) connect(ctx context.Context, name string, file *spec.Cluster) error {
	// A sketch of the cluster, just enough to log in with.
	sketch := &state.State{Spec: spec.Cluster{Name: name}}
	providers := spec.Providers()
	if file != nil {
		providers, sketch.Spec = providersOf(*file, nil), file.Outline()
		for _, pool := range file.Pools {
			for _, host := range pool.Hosts {
				if pool.Has(spec.Master) {
					sketch.Nodes = append(sketch.Nodes, state.Node{Name: host.Name, Host: &host, Address: host.Address, Stage: state.Planned})
				}
			}
		}
	}
	var unasked error
	for _, provider := range providers {
		if err := c.findServers(ctx, provider, sketch); file != nil || !errors.Is(err, provisioner.ErrNoCredentials) {
			unasked = errors.Join(unasked, err)
		}
	}
	// Without a file, a cloud that fails may have nothing to do with the cluster.
	if unasked != nil && (file != nil || len(sketch.Nodes) == 0) {
		return errors.Join(unasked, c.unadoptable(name))
	}
	none := provisioner.Refuse(fmt.Errorf("%w: %s. Only hk cluster create makes one", state.ErrNoCluster, name))
	if old := c.unadoptable(name); old != nil {
		none = fmt.Errorf("%w: %w", state.ErrNoCluster, old)
	}
	if sketch.ID == "" && len(sketch.Nodes) == 0 {
		return none
	}

	c.live = state.NewLive(sketch)
	if err := c.loadKeys(file); err != nil {
		return err
	}
	if c.OpenSSH && c.closed {
		if err := c.openDoors(ctx, sketch.Providers); err != nil {
			return err
		}
	}
	c.observeNodes(ctx, everyNode)
	if found, err := c.takeNewerState(ctx); err != nil || found {
		return err
	}
	if sketch.ID == "" && len(c.seen.Silent) == 0 {
		return none
	}
	return refusef("%w%w", errNoCopy, c.silence(""))
}

// silence returns an error with a line for each node that does not answer.
func (c *cluster) silence(headline string) error {
	for _, name := range slices.Sorted(maps.Keys(c.seen.Silent)) {
		headline += fmt.Sprintf("\n  %s: %v", name, c.seen.Silent[name])
	}
	return errors.New(headline + c.shutOut())
}

// findServers adds the servers of the cluster with the sketch's name.
func (c *cluster) findServers(ctx context.Context, provider string, sketch *state.State) error {
	ids, err := c.find(ctx, provider, sketch)
	if err != nil || len(ids) == 0 {
		return err
	}
	if len(ids) > 1 {
		return refusef("%d clusters in this %s project are called %s (ids %s)", len(ids), provider, sketch.Spec.Name, strings.Join(ids, ", "))
	}
	switch {
	case ids[0] == provisioner.ExternalID(sketch.Spec.Name):
		sketch.Spec.Infrastructure = spec.External
	case sketch.ID != "" && sketch.ID != ids[0]:
		return refusef("the cluster called %s in this %s project is not the one at %s", sketch.Spec.Name, provider, sketch.Providers[0])
	default:
		sketch.ID, sketch.Spec.Infrastructure = ids[0], ""
	}
	sketch.Providers = append(sketch.Providers, provider)
	cloud, err := c.cloud(provider, sketch, false)
	if err != nil {
		return err
	}
	inventory, err := cloud.Observe(ctx, nil)
	c.closed = c.closed || inventory.Closed
	for _, machine := range inventory.Machines {
		n := state.Node{Name: machine.Node, Provider: provider, Stage: state.Claimed}
		if adopt(&n, machine); sketch.Spec.IsExternal() {
			n.Stage = state.Planned // it may be no cluster's yet
			borrow(&n)
		}
		sketch.Nodes = append(sketch.Nodes, n)
	}
	return err
}

// find returns the ids of the clusters in a cloud that have the state's name.
func (c *cluster) find(ctx context.Context, provider string, s *state.State) ([]string, error) {
	cloud, err := c.cloud(provider, s, false)
	if err != nil {
		return nil, err
	}
	return cloud.Find(ctx)
}

// takeNewerState replaces the state by a master's copy, if one has a higher serial.
func (c *cluster) takeNewerState(ctx context.Context) (bool, error) {
	local := c.state()
	var newest state.Node
	serial := local.Serial
	for _, n := range local.Nodes {
		if facts := c.facts(n.Name); facts != nil && facts.StateSerial > serial && (local.ID == "" || facts.Owner == local.ID) {
			newest, serial = n, facts.StateSerial
		}
	}
	if serial == local.Serial {
		return false, nil
	}
	files, err := c.machine(newest).Read(ctx, []string{sharedState})
	if err != nil {
		return false, fmt.Errorf("read the newer state on %s: %w", newest.Name, err)
	}
	theirs, err := state.Decode(files[0])
	if err != nil {
		return false, refusef("the state on %s is newer than the one here, and %w", newest.Name, err)
	}
	if theirs.Spec.Name != local.Spec.Name {
		return false, refusef("%s belongs to the cluster %s", newest.Name, theirs.Spec.Name)
	}
	// The serial is written first, and an interruption may have left the copy behind it.
	theirs.Serial = serial
	return true, c.live.Update(func(s *state.State) { *s = *theirs })
}
