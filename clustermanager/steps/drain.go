package steps

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/hk/hk/clustermanager/autoscale"
	"github.com/hk/hk/clustermanager/events"
	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/kube"
	"github.com/hk/hk/clustermanager/state"
)

// DefaultDrainTimeout is how long pods get to leave a node.
const DefaultDrainTimeout = 10 * time.Minute

// Drain evicts the node's pods, and puts it back in service if they cannot all leave.
// With IfWanted, it does so only if the node wants a reboot by then.
type Drain struct{ IfWanted bool }

// Plan describes the step.
func (a Drain) Plan(cluster *state.State, n state.Node) graph.Step {
	s := graph.Step{Name: "drain", Action: a, Changes: graph.Restart.Of(ifReboot("its pods, elsewhere", a.IfWanted))}
	if cluster.WithdrawsForDrain(n) {
		s.Changes = append(s.Changes, graph.Update.Of("first take it out of the load balancers")...)
	}
	return s
}

func (a Drain) run(ctx context.Context, t task) error {
	if t.needless(a.IfWanted) {
		return nil
	}
	if err := t.checkVolumes(ctx); err != nil {
		return err
	}
	api, err := t.API(ctx)
	if err != nil {
		return err
	}
	if err := t.withAPI(ctx, apiTimeout, "the API", func(api *kube.Client) error { return api.Cordon(ctx, t.n.Name) }); err != nil {
		return err
	}
	if err = t.checkEvictable(ctx, api); err == nil {
		err = t.withdraw(ctx)
	}
	if err == nil {
		err = t.evict(ctx, api)
	}
	if err == nil {
		err = t.checkStillUnneeded(ctx)
	}
	if err == nil || errors.Is(context.Cause(ctx), graph.ErrPostponed) {
		return err
	}
	undoing, cancel := graph.Afterwards(ctx)
	defer cancel()
	return errors.Join(err, api.Uncordon(undoing, t.n.Name), t.reinstate(undoing))
}

// checkEvictable looks again at the pods of a node that the autoscaler removes, now that no more can come.
func (t task) checkEvictable(ctx context.Context, api *kube.Client) error {
	if !t.n.Automatic {
		return nil
	}
	why, err := api.UnevictableOn(ctx, t.n.Name)
	if why != "" {
		return errors.New(why)
	}
	return cmp.Or(err, api.MarkUnneeded(ctx, t.n.Name, time.Time{}))
}

// checkStillUnneeded keeps such a node if the scheduler has found no room for its pods after all.
func (t task) checkStillUnneeded(ctx context.Context) error {
	if !t.n.Automatic || t.n.Stage != state.Ready {
		return nil
	}
	scaling, err := t.Decide(ctx)
	if slices.ContainsFunc(scaling.Actions, func(a autoscale.Action) bool { return a.Verb == autoscale.Keep && slices.Contains(a.Nodes, t.n.Name) }) {
		return errors.New("pending pods need it")
	}
	return err
}

func (t task) evict(ctx context.Context, api *kube.Client) error {
	// After a master's restart there may be none for a while, and Services would go on using the evicted pods.
	t.waiting("waiting for a controller manager to lead")
	if !api.AwaitControllers(ctx) && ctx.Err() == nil {
		t.tell(events.Warning, "no controller manager renews its lease, so Services may go on using the pods that leave "+t.n.Name)
	}
	t.waiting("waiting for its pods to leave")
	draining, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if t.n.Leaving && t.Facts(t.n.Name) == nil {
		go func() { stop(t.awaitDeath(draining, api)) }()
	}
	err := api.Drain(draining, t.n.Name, cmp.Or(t.DrainTimeout, DefaultDrainTimeout), t.output)
	if errors.Is(context.Cause(draining), errDead) {
		return nil
	}
	return err
}

var errDead = errors.New("neither hk nor Kubernetes hears from the node")

// awaitDeath returns errDead once Kubernetes misses a node that hk cannot reach either. Its evicted pods would never end.
func (t task) awaitDeath(ctx context.Context, api *kube.Client) error {
	return cmp.Or(wait.PollUntilContextCancel(ctx, 2*time.Second, false, func(ctx context.Context) (bool, error) {
		object, err := api.Node(ctx, t.n.Name)
		return err == nil && object.NotReady() != nil, nil
	}), errDead)
}
