package ops

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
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
		if err != nil {
			return err
		}
		return d.Resize(p, d.Size(p)+max(count, 1))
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
	} else if usual.Provider() == "" {
		return nil, provisioner.Refusef("the pool %s has your own hosts, so its workers have no type or location to choose", usual.Name)
	}
	describe := func(s *provisioner.Servers) {
		if servers.Type != "" {
			s.Types = []string{servers.Type}
		}
		if len(servers.Locations) > 0 {
			s.Locations = servers.Locations
		}
	}
	wanted, _ := d.Spec.Clone().Pool(usual.Name)
	wanted.Count, wanted.Roles, wanted.Autoscale, wanted.Spares = 0, []spec.Role{spec.Worker}, nil, spec.Spares{}
	wanted.EditServers(describe)
	if servers.CloudInit != "" {
		wanted.CloudInit = spec.Content{Secret: spec.Secret{FromFile: servers.CloudInit}}
	}
	for _, p := range slices.Concat([]spec.Pool{*usual}, d.Spec.Pools) {
		if p.Provider() != wanted.Provider() || !slices.Equal(p.Roles, wanted.Roles) || !ordersAlike(d, p, wanted) {
			continue
		}
		// To name a type in a pool that has others too would have those replaced.
		mixed := slices.ContainsFunc(d.Before.Servers(p.Name), func(s *state.Server) bool { return s.Type != servers.Type })
		if servers.Type == "" || len(p.Servers().Types) > 0 || !mixed {
			d.Pool(p.Name).EditServers(func(s *provisioner.Servers) { s.Types = provisioner.JoinTypes(servers.Type, s.Types) })
			return d.Pool(p.Name), nil
		}
	}

	stem := "worker-" + cmp.Or(strings.Trim(notInName.ReplaceAllString(strings.ToLower(typesOf(d, wanted)[0]), "-"), "-"), "pool")
	wanted.Name = stem
	for i := 2; d.Pool(wanted.Name) != nil; i++ {
		wanted.Name = fmt.Sprintf("%s-%d", stem, i)
	}
	d.Spec.Pools = append(d.Spec.Pools, wanted)
	return d.Pool(wanted.Name), nil
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// typesOf returns the server types that a pool names, else the one that it has, which may be "".
func typesOf(d *engine.Draft, p spec.Pool) []string {
	if types := p.Servers().Types; len(types) > 0 {
		return types
	}
	return []string{state.CheapestType(d.Before.Servers(p.Name))}
}

// ordersAlike reports whether two pools of one cloud ask for the same servers.
func ordersAlike(d *engine.Draft, a, b spec.Pool) bool {
	rest := func(p spec.Pool) spec.Pool {
		like := p.Like()
		like.EditServers(func(s *provisioner.Servers) {
			s.Types, s.Image, s.Locations = nil, cmp.Or(s.Image, d.Spec.Traits(p.Provider()).Image), slices.Sorted(slices.Values(s.Locations))
		})
		like.CloudInit = cmp.Or(p.CloudInit, d.Spec.Nodes.CloudInit)
		return like
	}
	return (slices.Equal(a.Servers().Types, b.Servers().Types) || slices.Equal(typesOf(d, a), typesOf(d, b))) && reflect.DeepEqual(rest(a), rest(b))
}
