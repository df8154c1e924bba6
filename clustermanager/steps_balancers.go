package clustermanager

import (
	"context"
	"slices"

	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/kube"
	"github.com/hk/hk/clustermanager/plan"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
)

func (t task) balance(ctx context.Context) error {
	balancers, err := t.clouds[t.step.Of].Balance(ctx)
	if err != nil {
		return err
	}
	return t.live.Update(func(s *state.State) { s.SetBalancers(t.step.Of, balancers) })
}

// dropPools opens the cloud anew, since the run's own provider has the pools that the run began with.
func (t task) dropPools(ctx context.Context) error {
	if err := provisioner.Sleep(ctx, t.seen.Clouds[t.step.Of].HealthCheckDelay); err != nil {
		return err
	}
	cloud, err := t.cloud(t.step.Of, t.state(), true)
	if err == nil {
		_, err = cloud.Balance(ctx)
	}
	return err
}

// withdraw takes the node out of the load balancers. It first lets them find the targets
// that have only just begun to work, and afterwards lets them finish what they had sent to this one.
func (t task) withdraw(ctx context.Context) error {
	if !t.state().WithdrawsForDrain(t.n) {
		return nil
	}
	if others, err := t.othersServe(ctx); err != nil || !others {
		return err
	}
	t.waiting("waiting for the load balancers to use the other nodes")
	delay := t.seen.Clouds[t.n.Provider].HealthCheckDelay
	if err := provisioner.Sleep(ctx, delay); err != nil {
		return err
	}
	if err := t.clouds[t.n.Provider].Withdraw(ctx, t.n.Server.ID); err != nil {
		return err
	}
	return provisioner.Sleep(ctx, delay)
}

// othersServe reports whether each of the node's load balancers has another target that works now.
// One that hk has cordoned does not count, since it may be withdrawn.
func (t task) othersServe(ctx context.Context) (bool, error) {
	var objects map[string]kube.Node
	if err := t.withAPI(ctx, apiTimeout, "the API", func(api *kube.Client) (err error) {
		objects, err = api.Nodes(ctx)
		return err
	}); err != nil {
		return false, err
	}
	for _, order := range t.state().BalancersBefore(t.n) {
		if !slices.ContainsFunc(t.state().OtherTargets(order, t.n), func(n state.Node) bool {
			object, registered := objects[n.Name]
			return registered && object.NotReady() == nil && !object.Cordoned() && (order.Purpose != provisioner.ForAPI || t.apiReady(ctx, n))
		}) {
			return false, nil
		}
	}
	return true, nil
}

// reinstate undoes a withdraw, of this run or of one that was cut short.
func (t task) reinstate(ctx context.Context) error {
	drained := slices.ContainsFunc(t.plan.Graph, func(s *graph.Step) bool { return s.Kind == plan.Drain && s.Node == t.n.Name })
	if !t.seen.Withdrawn[t.n.Name] && (!drained || !t.state().WithdrawsForDrain(t.n)) {
		return nil
	}
	return t.clouds[t.n.Provider].Reinstate(ctx, t.n.Server.ID, t.n.Pool)
}
