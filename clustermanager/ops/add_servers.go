package ops

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/hetzner"
)

// Servers says how new workers differ from the cluster's usual ones.
type Servers struct {
	Type      string
	Locations []string
	// CloudInit is an absolute path.
	CloudInit string
}

// words are empty where nothing differs, so that Add resumes the request too.
func (s Servers) words() string {
	return strings.Join(strings.Fields(s.Type+" "+strings.Join(s.Locations, ",")+" "+s.CloudInit), " ")
}

// AddServers is Add for workers that are described, where Add names their pool.
func AddServers(servers Servers, count int) engine.Request {
	return engine.Request{Command: addWorkerCommand, Words: fmt.Sprintf("%s+%d", servers.words(), count), Edit: func(d *engine.Draft) error {
		p, err := PoolOf(d, servers)
		if err == nil {
			p.Count += max(count, 1)
		}
		return err
	}}
}

// PoolOf returns the pool of such servers, and adds it if there is none. To
// change the usual pool instead would replace the servers that it has.
func PoolOf(d *engine.Draft, servers Servers) (*spec.Pool, error) {
	usual, err := poolFor(d, spec.Worker, string(spec.Worker))
	if err != nil {
		if usual, err = poolFor(d, spec.Worker, ""); err != nil {
			return nil, err
		}
	}
	if servers.words() == "" {
		return usual, nil
	}
	if usual.Hetzner == nil {
		return nil, provisioner.Refusef("the pool %s is not at Hetzner: add a pool to the cluster's file, and apply that", usual.Name)
	}

	wanted, _ := d.Spec.Clone().Pool(usual.Name)
	wanted.Count, wanted.Roles = 0, []spec.Role{spec.Worker}
	wanted.Hetzner = &hetzner.Pool{Type: cmp.Or(servers.Type, usual.Hetzner.Type), Image: usual.Hetzner.Image, Locations: wanted.Hetzner.Locations, Private: usual.Private()}
	if len(servers.Locations) > 0 {
		wanted.Hetzner.Locations = servers.Locations
	}
	if servers.CloudInit != "" {
		wanted.CloudInit = spec.Content{Secret: spec.Secret{FromFile: servers.CloudInit}}
	}
	for _, p := range slices.Concat([]spec.Pool{*usual}, d.Spec.Pools) {
		if p.Hetzner == nil || !slices.Equal(p.Roles, wanted.Roles) || !ordersAlike(d, p, wanted) {
			continue
		}
		// To name a type in a pool that has others too would have those replaced.
		mixed := slices.ContainsFunc(d.Before.Servers(p.Name), func(s *state.Server) bool { return s.Type != servers.Type })
		if servers.Type == "" || p.Hetzner.Type != "" || !mixed {
			d.Pool(p.Name).Hetzner.Type = cmp.Or(servers.Type, p.Hetzner.Type)
			return d.Pool(p.Name), nil
		}
	}

	stem := "worker-" + cmp.Or(typeOf(d, wanted), "pool")
	wanted.Name = stem
	for i := 2; d.Pool(wanted.Name) != nil; i++ {
		wanted.Name = fmt.Sprintf("%s-%d", stem, i)
	}
	d.Spec.Pools = append(d.Spec.Pools, wanted)
	return d.Pool(wanted.Name), nil
}

// typeOf returns the server type that a Hetzner pool names, else the one that it has, if any.
func typeOf(d *engine.Draft, p spec.Pool) string {
	return cmp.Or(p.Hetzner.Type, state.CheapestType(d.Before.Servers(p.Name)))
}

// ordersAlike reports whether two Hetzner pools ask for the same servers.
func ordersAlike(d *engine.Draft, a, b spec.Pool) bool {
	x, y := a.Hetzner.WithDefaults(), b.Hetzner.WithDefaults()
	return (x.Type == y.Type || typeOf(d, a) == typeOf(d, b)) && x.Image == y.Image && x.Private == y.Private &&
		slices.Equal(slices.Sorted(slices.Values(x.Locations)), slices.Sorted(slices.Values(y.Locations))) &&
		cmp.Or(a.CloudInit, d.Spec.Nodes.CloudInit) == cmp.Or(b.CloudInit, d.Spec.Nodes.CloudInit)
}
