package clustermanager

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/kube"
	"github.com/hk/hk/clustermanager/plan"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/clustermanager/topology"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/component"
	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/provisioner/remote"
	"github.com/hk/hk/scripts"
)

// DefaultDrainTimeout is how long pods get to leave a node.
const DefaultDrainTimeout = 10 * time.Minute

// gate waits until the cluster can do without the node's API server and, with
// stopsEtcd, its member. What is known to be down may always be stopped, so that
// repairs are never forbidden.
func (t task) gate(ctx context.Context, stopsEtcd bool) error {
	if !t.n.IsControl() {
		return nil
	}
	return t.await(ctx, time.Minute, "the others to carry the cluster", func() error {
		facts, err := t.refresh(ctx, t.n)
		if err != nil {
			return err
		}
		others := t.state().Where(func(n state.Node) bool { return n.IsMaster() && n.Member() && n.Name != t.n.Name })
		ready := func(n state.Node) bool { return t.apiReady(ctx, n) }
		if len(others) > 0 && !slices.ContainsFunc(others, ready) && (facts.Is[node.APIReady] || ready(t.n)) {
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
	return slices.ContainsFunc(t.state().Nodes, func(n state.Node) bool {
		if n.Etcd != state.Voter || n.Name == t.n.Name || t.seen.Gone[n.Name] || t.seen.Off[n.Name] {
			return false
		}
		facts, err := t.refresh(ctx, n)
		return err != nil || facts.Is[node.EtcdHealthy]
	})
}

func (t task) roll(ctx context.Context) error {
	if err := t.gate(ctx, t.step.Of == component.EtcdName); err != nil {
		return err
	}
	return t.apply(ctx)
}

func (t task) maintain(ctx context.Context, work string) error {
	return t.here().Do(ctx, node.Script{Text: scripts.Maintain, Job: "maintain", Args: []string{work}})
}

func (t task) patch(ctx context.Context) error {
	if err := t.maintain(ctx, "patch"); err != nil {
		return err
	}
	_, err := t.refresh(ctx, t.n)
	return err
}

// needless reports whether the step was for a reboot that turned out not to be wanted.
func (t task) needless() bool {
	return t.step.Of == plan.IfWanted && !t.has(t.n.Name, node.WantsReboot)
}

// drain puts the node back in service if its pods cannot all leave.
func (t task) drain(ctx context.Context) error {
	if t.needless() {
		return nil
	}
	if err := t.checkVolumes(ctx); err != nil {
		return err
	}
	api, err := t.kube(ctx)
	if err != nil {
		return err
	}
	if err := t.withAPI(ctx, apiTimeout, "the API", func(api *kube.Client) error { return api.Cordon(ctx, t.n.Name) }); err != nil {
		return err
	}
	if err = t.withdraw(ctx); err == nil {
		err = t.evict(ctx, api)
	}
	if err == nil {
		return nil
	}
	undoing, cancel := afterwards(ctx)
	defer cancel()
	return errors.Join(err, api.Uncordon(undoing, t.n.Name), t.reinstate(undoing))
}

func (t task) evict(ctx context.Context, api *kube.Client) error {
	t.waiting("waiting for its pods to leave")
	draining, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if t.n.Leaving && t.facts(t.n.Name) == nil {
		go func() { stop(t.awaitDeath(draining, api)) }()
	}
	err := api.Drain(draining, t.n.Name, cmp.Or(t.options.DrainTimeout, DefaultDrainTimeout), t.output)
	if errors.Is(context.Cause(draining), errDead) {
		return nil
	}
	return err
}

var errDead = errors.New("neither hk nor Kubernetes hears from the node")

// awaitDeath returns errDead once Kubernetes misses a node that hk cannot reach either. Its evicted pods would never end.
func (t task) awaitDeath(ctx context.Context, api *kube.Client) error {
	for provisioner.Sleep(ctx, 2*time.Second) == nil {
		if object, err := api.Node(ctx, t.n.Name); err == nil && object.NotReady() != nil {
			return errDead
		}
	}
	return ctx.Err()
}

func (t task) reboot(ctx context.Context) error {
	if t.needless() {
		return nil
	}
	if err := t.gate(ctx, true); err != nil {
		return err
	}
	if t.n.IsBastion() {
		undo, err := t.lease.stretch(ctx, bootTimeout)
		defer undo()
		if err != nil {
			return err
		}
	}
	defer t.leaveJump(t.n)
	before := t.facts(t.n.Name).BootID
	if err := t.maintain(ctx, "reboot"); err != nil {
		return err
	}
	return t.await(ctx, bootTimeout, "the machine to come back", func() error {
		facts, err := t.refresh(ctx, t.n)
		if err == nil && facts.BootID == before {
			return errors.New("it has not gone down yet")
		}
		return err
	})
}

func (t task) restart(ctx context.Context) error {
	if err := t.gate(ctx, true); err != nil {
		return err
	}
	return t.maintain(ctx, "restart")
}

// resume ends a node's turn, once all that it runs works again.
func (t task) resume(ctx context.Context) error {
	var facts *node.Facts
	if err := t.await(ctx, readyTimeout, "the node to work", func() (err error) {
		switch facts, err = t.refresh(ctx, t.n); {
		case err != nil:
			return err
		case t.n.Etcd == state.Voter && !facts.Is[node.EtcdHealthy]:
			return errors.New("its etcd member is not healthy")
		case t.n.IsMaster() && !facts.Is[node.APIReady]:
			return errors.New("its API server is not ready")
		}
		return nil
	}); err != nil {
		return err
	}
	if t.n.HasKubelet() {
		if err := t.awaitNode(ctx, facts.BootID); err != nil {
			return err
		}
		if err := t.withAPI(ctx, apiTimeout, "the API", func(api *kube.Client) error { return api.Uncordon(ctx, t.n.Name) }); err != nil {
			return err
		}
	}
	if err := t.reinstate(ctx); err != nil {
		return err
	}
	renewed := slices.ContainsFunc(t.plan.Graph, func(s *graph.Step) bool { return s.Kind == plan.Renew && s.Node == t.n.Name })
	return t.live.Update(func(s *state.State) {
		// A narrow command gives a turn without the renewal that is due.
		s.Node(t.n.Name).Renew = t.n.Renew && !renewed
		s.Operation.Pending = slices.DeleteFunc(s.Operation.Pending, func(name string) bool { return name == t.n.Name })
	})
}
