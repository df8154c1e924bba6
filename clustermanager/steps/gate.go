package steps

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/clustermanager/topology"
	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/provisioner/remote"
)

// gate waits until the cluster can do without the node's API server and, with
// stopsEtcd, its member. What is known to be down may always be stopped, so that
// repairs are never forbidden.
func (t task) gate(ctx context.Context, stopsEtcd bool) error {
	if !t.n.IsControl() {
		return nil
	}
	return t.await(ctx, time.Minute, "the others to carry the cluster", func() error {
		facts, err := t.Refresh(ctx, t.n)
		if err != nil {
			return err
		}
		others := t.State().Where(func(n state.Node) bool { return n.IsMaster() && n.Member() && n.Name != t.n.Name })
		ready := func(n state.Node) bool { return t.apiReady(ctx, n) }
		// A master whose only fellows are leaving is as good as alone, and must not wait for one that has left.
		if slices.ContainsFunc(others, staysMaster) && !slices.ContainsFunc(others, ready) && (facts.Is[node.APIReady] || ready(t.n)) {
			return errors.New("no other master's API server is ready")
		}
		if !stopsEtcd || !facts.Is[node.EtcdData] {
			return nil
		}
		// The node's own probe may fail while its member serves, so the members are asked too.
		m, err := t.membership(ctx)
		if _, refused := errors.AsType[*remote.ExitError](err); refused && !facts.Is[node.EtcdHealthy] && (!facts.Units["etcd.service"].Active || !t.othersMayHaveQuorum(ctx)) {
			return nil
		} else if err != nil {
			return err
		}
		voters := m.voters()
		if _, votes := voters[t.n.Name]; votes && facts.Is[node.EtcdHealthy] {
			voters[t.n.Name] = true
		}
		if err := topology.MayStop(voters, t.n.Name); err != nil {
			return err
		}
		return t.stepDown(ctx, m)
	})
}

// othersMayHaveQuorum reports whether another member passes its own probe, or cannot be seen.
func (t task) othersMayHaveQuorum(ctx context.Context) bool {
	return slices.ContainsFunc(t.State().Nodes, func(n state.Node) bool {
		if n.Etcd != state.Voter || n.Name == t.n.Name || t.Seen.Gone[n.Name] || t.Seen.Off[n.Name] {
			return false
		}
		facts, err := t.Refresh(ctx, n)
		return err != nil || facts.Is[node.EtcdHealthy]
	})
}
