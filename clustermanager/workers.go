package clustermanager

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/hetzner"
)

// externalPool holds the hosts of AddHost.
const externalPool = "external"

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
func (m *Manager) AddServers(ctx context.Context, name string, servers Servers, count int, options Options) (*Change, error) {
	return m.change(ctx, name, request{command: state.AddWorker, words: fmt.Sprintf("%s+%d", servers.words(), count), edit: func(w *wish) error {
		p, err := w.poolOf(servers)
		if err == nil {
			p.Count += max(count, 1)
		}
		return err
	}}, options)
}

// poolOf returns the pool of such servers, and adds it if there is none. To
// change the usual pool instead would replace the servers that it has.
func (w *wish) poolOf(servers Servers) (*spec.Pool, error) {
	usual, err := w.poolFor(spec.Worker, string(spec.Worker))
	if err != nil {
		if usual, err = w.poolFor(spec.Worker, ""); err != nil {
			return nil, err
		}
	}
	if servers.words() == "" {
		return usual, nil
	}
	if usual.Hetzner == nil {
		return nil, refusef("the pool %s is not at Hetzner: add a pool to the cluster's file, and apply that", usual.Name)
	}

	wanted, _ := w.spec.Clone().Pool(usual.Name)
	wanted.Count, wanted.Roles = 0, []spec.Role{spec.Worker}
	wanted.Hetzner = &hetzner.Pool{Type: cmp.Or(servers.Type, usual.Hetzner.Type), Image: usual.Hetzner.Image, Locations: wanted.Hetzner.Locations, Private: usual.Private()}
	if len(servers.Locations) > 0 {
		wanted.Hetzner.Locations = servers.Locations
	}
	if servers.CloudInit != "" {
		wanted.CloudInit = spec.Content{Secret: spec.Secret{FromFile: servers.CloudInit}}
	}
	for _, p := range slices.Concat([]spec.Pool{*usual}, w.spec.Pools) {
		if p.Hetzner == nil || !slices.Equal(p.Roles, wanted.Roles) || !w.ordersAlike(p, wanted) {
			continue
		}
		// To name a type in a pool that has others too would have those replaced.
		mixed := slices.ContainsFunc(w.now.Servers(p.Name), func(s *state.Server) bool { return s.Type != servers.Type })
		if servers.Type == "" || p.Hetzner.Type != "" || !mixed {
			w.pool(p.Name).Hetzner.Type = cmp.Or(servers.Type, p.Hetzner.Type)
			return w.pool(p.Name), nil
		}
	}

	stem := "worker-" + cmp.Or(w.typeOf(wanted), "pool")
	wanted.Name = stem
	for i := 2; w.pool(wanted.Name) != nil; i++ {
		wanted.Name = fmt.Sprintf("%s-%d", stem, i)
	}
	w.spec.Pools = append(w.spec.Pools, wanted)
	return w.pool(wanted.Name), nil
}

// typeOf returns the server type that a Hetzner pool names, else the one that it has, if any.
func (w *wish) typeOf(p spec.Pool) string {
	return cmp.Or(p.Hetzner.Type, state.CheapestType(w.now.Servers(p.Name)))
}

// ordersAlike reports whether two Hetzner pools ask for the same servers.
func (w *wish) ordersAlike(a, b spec.Pool) bool {
	x, y := a.Hetzner.WithDefaults(), b.Hetzner.WithDefaults()
	return (x.Type == y.Type || w.typeOf(a) == w.typeOf(b)) && x.Image == y.Image && x.Private == y.Private &&
		slices.Equal(slices.Sorted(slices.Values(x.Locations)), slices.Sorted(slices.Values(y.Locations))) &&
		cmp.Or(a.CloudInit, w.spec.Nodes.CloudInit) == cmp.Or(b.CloudInit, w.spec.Nodes.CloudInit)
}

// AddHost plans a worker on one of the user's own machines.
func (m *Manager) AddHost(ctx context.Context, name, address string, options Options) (*Change, error) {
	return m.change(ctx, name, request{command: state.AddWorker, words: "host " + address, edit: func(w *wish) error {
		if there := nodesAt(w.now, address); len(there) > 0 {
			return refusef("%s is in the cluster already, as %s", address, there[0].Name)
		}
		if w.pool(externalPool) == nil {
			w.spec.Pools = append(w.spec.Pools, spec.Pool{Name: externalPool, Roles: []spec.Role{spec.Worker}})
		}
		p := w.pool(externalPool)
		if p.Provider() != "" || !slices.Equal(p.Roles, []spec.Role{spec.Worker}) {
			return refusef("the pool %s is not one of your own workers: add the host to the cluster's file, and apply that", externalPool)
		}
		host := spec.Host{Address: address}
		for i := 1; host.Name == "" || w.now.Node(host.Name) != nil; i++ {
			host.Name = fmt.Sprintf("%s-%s-%02d", name, externalPool, i)
		}
		p.Hosts = append(p.Hosts, host)
		return nil
	}}, options)
}

// RemoveWorker is RemoveNode for a node that must be no more than a worker.
func (m *Manager) RemoveWorker(ctx context.Context, name, node string, options Options) (*Change, error) {
	return m.change(ctx, name, request{command: state.RemoveNode, words: node, edit: func(w *wish) error {
		n, err := nodeOf(w.now, node)
		if err != nil {
			return err
		}
		return w.removeWorker(n)
	}}, options)
}

// RemoveHost is RemoveWorker for the user's own machine at an address.
func (m *Manager) RemoveHost(ctx context.Context, name, address string, options Options) (*Change, error) {
	return m.change(ctx, name, request{command: state.RemoveNode, words: "host " + address, edit: func(w *wish) error {
		switch there := nodesAt(w.now, address); {
		case len(there) == 0:
			return refusef("%s has no host at %s: hk cluster status lists its nodes", name, address)
		case len(there) > 1:
			return refusef("several hosts are at %s: name one to hk cluster remove-node", address)
		case there[0].Provider != "":
			return refusef("%s is the cloud server %s, not a host of your own: delete it with hk cluster remove-node %s %[2]s", address, there[0].Name, name)
		default:
			return w.removeWorker(there[0])
		}
	}}, options)
}

func (w *wish) removeWorker(n state.Node) error {
	if n.IsMaster() || n.HasEtcd() {
		return refusef("%s is a master or holds etcd: remove it with hk cluster remove-node %s %[1]s", n.Name, w.spec.Name)
	}
	return w.remove(n.Name, "")
}

// nodesAt finds nodes by an address, however an IPv6 one is written.
func nodesAt(s *state.State, address string) []state.Node {
	plain := func(text string) string {
		if ip, err := netip.ParseAddr(text); err == nil {
			return ip.String()
		}
		return strings.ToLower(text)
	}
	return s.Where(func(n state.Node) bool { return n.Address != "" && plain(n.Address) == plain(address) })
}
