package clustermanager

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/clustermanager/topology"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/hetzner"
	"github.com/hk/hk/provisioner/release"
)

// Apply plans whatever makes a cluster as its spec says, or as the file does
// if there is one. A dry run of a file whose cluster does not exist shows what
// Create would do.
func (m *Manager) Apply(ctx context.Context, name string, file *spec.Cluster, options Options) (*Change, error) {
	ch, err := m.change(ctx, name, request{command: state.Apply, file: file, repeats: true, edit: func(w *wish) error {
		if file == nil {
			return nil
		}
		w.spec = m.withDefaults(*file)
		w.spec.SSH = w.now.Spec.SSH
		if err := w.spec.CheckTypes(); err != nil || options.Overwrite {
			return err
		}
		return checkEdits(w.now, w.spec)
	}}, options)
	if errors.Is(err, state.ErrNoCluster) && file != nil && options.DryRun {
		return m.Create(ctx, *file, options)
	}
	return ch, err
}

// Add plans more masters or workers in a cloud pool: the one named, else the
// only one with that role. With a count of 0 it adds the fewest that make sense.
func (m *Manager) Add(ctx context.Context, name string, role spec.Role, pool string, count int, options Options) (*Change, error) {
	command := state.AddWorker
	if role == spec.Master {
		command = state.AddMaster
	}
	return m.change(ctx, name, request{command: command, words: fmt.Sprintf("%s+%d", pool, count), edit: func(w *wish) error {
		p, err := w.poolFor(role, pool)
		if err != nil {
			return err
		}
		p.Count += max(count, 1)
		if count == 0 && role == spec.Master && w.spec.Lopsided() != nil {
			p.Count++
		}
		return nil
	}}, options)
}

// poolFor returns the cloud pool to grow. A cluster that has none for workers gets one.
func (w *wish) poolFor(role spec.Role, name string) (*spec.Pool, error) {
	var names []string
	for _, p := range w.spec.Pools {
		if p.Has(role) && p.Provider() != "" && (role == spec.Master || !p.Has(spec.Master)) {
			names = append(names, p.Name)
		}
	}
	switch _, taken := w.spec.Pool("worker"); {
	case name != "" && !slices.Contains(names, name):
		return nil, refusef("%s is not a cloud pool of %ss. Those are: %s", name, role, strings.Join(names, ", "))
	case name != "":
		return w.pool(name), nil
	case len(names) == 1:
		return w.pool(names[0]), nil
	case len(names) > 1:
		return nil, refusef("several pools have %ss (%s): name one with --pool", role, strings.Join(names, ", "))
	case role == spec.Worker && !taken && len(w.now.Providers) > 0:
		pool := spec.Pool{Hetzner: &hetzner.Pool{}}
		// Only Hetzner has defaults, so elsewhere workers are like the first servers.
		if i := slices.IndexFunc(w.spec.Pools, func(p spec.Pool) bool { return p.Provider() != "" }); i >= 0 && w.spec.Pools[i].Hetzner == nil {
			pool = w.spec.Pools[i].Like()
		}
		pool.Name, pool.Roles = "worker", []spec.Role{role}
		w.spec.Pools = append(w.spec.Pools, pool)
		return w.pool("worker"), nil
	}
	return nil, refusef("the cluster has no cloud pool of %ss: add a host or a pool to its file, and apply that", role)
}

func (w *wish) pool(name string) *spec.Pool {
	if i := slices.IndexFunc(w.spec.Pools, func(p spec.Pool) bool { return p.Name == name }); i >= 0 {
		return &w.spec.Pools[i]
	}
	return nil
}

// Scale plans a cloud pool's growth or shrinking.
func (m *Manager) Scale(ctx context.Context, name, pool string, count int, options Options) (*Change, error) {
	return m.change(ctx, name, request{command: state.Scale, words: fmt.Sprintf("%s=%d", pool, count), edit: func(w *wish) error {
		p := w.pool(pool)
		if p == nil || p.Provider() == "" {
			return refusef("%s has no cloud pool called %s", name, pool)
		}
		p.Count = count
		return nil
	}}, options)
}

// RemoveNode plans a node's removal. If it holds etcd, the heir takes that
// over; without one, a master that has none does, else etcd shrinks.
func (m *Manager) RemoveNode(ctx context.Context, name, node, heir string, options Options) (*Change, error) {
	return m.change(ctx, name, request{command: state.RemoveNode, words: node, edit: func(w *wish) error {
		return w.remove(node, heir)
	}}, options)
}

func (w *wish) remove(node, heir string) error {
	n, err := nodeOf(w.now, node)
	if err != nil || n.Leaving {
		return err
	}
	if n.IsMaster() && w.spec.Count(spec.Master) == 1 {
		return refusef("%s is the last master: replace it with hk cluster replace-node, or delete the cluster", node)
	}
	if heir != "" && !n.KeepsEtcd() {
		return refusef("%s holds no etcd member, so there is nothing for %s to take over", node, heir)
	}
	members := topology.EtcdSize(w.spec)
	p := w.pool(n.Pool)
	if n.Provider != "" {
		p.Count--
	} else if p.Hosts = slices.DeleteFunc(p.Hosts, func(h spec.Host) bool { return h.Name == node }); len(p.Hosts) == 0 {
		w.spec.Pools = slices.DeleteFunc(w.spec.Pools, func(p spec.Pool) bool { return p.Name == n.Pool })
	}
	spare := w.now.Where(func(o state.Node) bool {
		return o.IsMaster() && o.Name != node && !o.HasEtcd() && !o.InMotion() && !w.hints.Down[o.Name]
	})
	if topology.EtcdSize(w.spec) < members && (heir != "" || len(spare) > 0) {
		w.spec.Etcd.Members = members
	}
	w.hints.Remove, w.hints.Heir = node, heir
	return nil
}

// ReplaceNode plans a new server in a node's place, whether that is alive or dead.
func (m *Manager) ReplaceNode(ctx context.Context, name, node string, options Options) (*Change, error) {
	return m.change(ctx, name, request{command: state.ReplaceNode, words: node, edit: func(w *wish) error {
		n, err := nodeOf(w.now, node)
		w.hints.Replace = []string{node}
		if err == nil && m.Daemon {
			return w.repair(state.ReplaceNode, n)
		}
		return err
	}}, options)
}

// Upgrade plans the move to a Kubernetes version, with the components that go
// with it. Without a version, it plans the next step, or the rest of an unfinished upgrade.
func (m *Manager) Upgrade(ctx context.Context, name, version string, options Options) (*Change, error) {
	return m.change(ctx, name, request{command: state.UpgradeTo, words: version, edit: func(w *wish) error {
		if version == "" && w.now.Upgrade == nil {
			next, err := m.nextKubernetes(w.now.Versions)
			// A file that says 1.37 stays right after a step to the newest patch of 1.37.
			if asked := w.spec.Kubernetes.Version; next != "" && (asked == "" || !(release.Versions{Kubernetes: next}).Satisfy(release.Versions{Kubernetes: asked})) {
				w.spec.Kubernetes.Version = next
			}
			return provisioner.Refuse(err)
		}
		w.spec.Kubernetes.Version = cmp.Or(version, w.spec.Kubernetes.Version)
		return nil
	}}, options)
}

// Roll plans state.Patch, state.Reboot or state.Restart for the nodes that a selector picks.
func (m *Manager) Roll(ctx context.Context, name string, command state.Command, selector string, options Options) (*Change, error) {
	return m.change(ctx, name, request{command: command, words: selector, edit: func(w *wish) error {
		nodes, err := selectNodes(w.now, selector)
		for _, n := range nodes {
			if n.InMotion() {
				return refusef("%s is being added or removed: finish that first, with hk cluster apply %s", n.Name, name)
			}
			w.pending = append(w.pending, n.Name)
		}
		return err
	}}, options)
}

func nodeOf(s *state.State, name string) (state.Node, error) {
	if n := s.Node(name); n != nil {
		return *n, nil
	}
	return state.Node{}, refusef("%s has no node called %q: hk cluster status lists them", s.Spec.Name, name)
}
