package clustermanager

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hk/hk/clustermanager/events"
	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/plan"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/component"
	"github.com/hk/hk/provisioner/node"
)

// stepTimeout ends a step that hangs in a way that none of its own deadlines foresaw.
const stepTimeout = 45 * time.Minute

// task is one step being done.
type task struct {
	*run
	step *graph.Step
	// n is the step's node as the state had it when the step began.
	n state.Node
}

func action(kind graph.Kind) func(task, context.Context) error {
	return map[graph.Kind]func(task, context.Context) error{
		plan.Prepare: task.prepareCloud, plan.Order: task.order, plan.Connect: task.firstContact, plan.HostKey: task.replaceHostKey,
		plan.Balance: task.balance, plan.DropPools: task.dropPools, plan.LeaveCloud: task.leaveCloud, plan.Route: task.route, plan.MTU: task.chooseMTU, plan.Lease: task.takeLease,
		plan.Packages: task.packages, plan.Download: task.download, plan.Apply: task.apply, plan.Images: task.images,
		plan.MeshKey: task.meshKey, plan.Peers: task.peers, plan.MeshCheck: task.checkMesh, plan.Admit: task.setAccess,
		plan.Authority: task.shareAuthority, plan.Certificates: task.certificates,
		plan.EtcdEnter: task.enterEtcd, plan.EtcdExit: task.exitEtcd, plan.Snapshot: task.snapshot,
		plan.Establish: task.establish, plan.Join: task.join, plan.Register: task.register, plan.Addons: task.addons, plan.Verify: task.verify,
		plan.Install: task.install, plan.Uninstall: task.uninstall,
		plan.Roll: task.roll, plan.Patch: task.patch, plan.Drain: task.drain, plan.Reboot: task.reboot, plan.Restart: task.restart, plan.Resume: task.resume,
		plan.Renew: task.renew, plan.Advance: task.advance, plan.Dismiss: task.dismiss,
		plan.Unpack: task.unpack, plan.Swap: task.swap, plan.Restored: task.restored, plan.Revive: task.revive, plan.Prune: task.prune,
		plan.PowerCycle: task.powerCycle, plan.Leave: task.leave, plan.Retire: task.retire, plan.Delete: task.deleteMachine,
	}[kind]
}

func (r *run) do(ctx context.Context, step *graph.Step) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout+r.options.DrainTimeout)
	defer cancel()
	t := task{run: r, step: step}
	if n := r.state().Node(step.Node); n != nil {
		t.n = *n
	}
	return action(step.Kind)(t, ctx)
}

func (t task) tell(status events.Status, message string) {
	t.events.Publish(events.Event{Node: t.step.Node, Step: t.step.Name, Status: status, Message: message})
}

func (t task) waiting(message string) { t.tell(events.Waiting, message) }

func (t task) output(line string) {
	if strings.HasPrefix(line, "waiting for ") {
		t.waiting(line)
	} else {
		t.tell(events.Output, line)
	}
}

// on returns a node to work on, whose output is the step's.
func (t task) on(n state.Node) node.Node { return node.Node{Shell: t.host(n), Output: t.output} }

// here returns the step's own node to work on.
func (t task) here() node.Node { return t.on(t.n) }

func (t task) wants() plan.Wants { return plan.NewWants(t.state(), t.values) }

// view returns the node's components, by the latest state and facts.
func (t task) view() component.Node { return t.wants().Node(t.n, t.facts(t.n.Name)) }

func (t task) updateNode(change func(*state.Node)) error { return t.live.UpdateNode(t.n.Name, change) }

// final marks an error that waiting cannot mend.
type final struct{ error }

// await repeats check until it succeeds, and shows what is awaited and the last error.
func (t task) await(ctx context.Context, limit time.Duration, what string, check func() error) error {
	began := time.Now()
	told := began.Add(-4 * time.Second)
	for {
		err := check()
		if _, stop := errors.AsType[final](err); err == nil || stop {
			return err
		}
		waited := time.Since(began)
		if waited > limit {
			return fmt.Errorf("gave up after %s waiting for %s: %w", limit, what, err)
		}
		if time.Since(told) > 5*time.Second {
			t.waiting(fmt.Sprintf("waiting for %s: %v", what, err))
			told = time.Now()
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(min(200*time.Millisecond+waited/20, 2*time.Second)):
		}
	}
}
