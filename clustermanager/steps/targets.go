package steps

import (
	"context"
	"slices"

	"github.com/hk/hk/clustermanager/kube"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
)

// withdraw takes the node out of the load balancers. It first lets them find the targets
// that have only just begun to work, and afterwards lets them finish what they had sent to this one.
func (t task) withdraw(ctx context.Context) error {
	if !t.State().WithdrawsForDrain(t.n) {
		return nil
	}
	if others, err := t.othersServe(ctx); err != nil || !others {
		return err
	}
	t.waiting("waiting for the load balancers to use the other nodes")
	delay := t.Seen.Clouds[t.n.Provider].HealthCheckDelay
	if err := provisioner.Sleep(ctx, delay); err != nil {
		return err
	}
	if err := t.Clouds[t.n.Provider].Withdraw(ctx, t.n.Server.ID); err != nil {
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
	for _, order := range t.State().BalancersBefore(t.n) {
		if !slices.ContainsFunc(t.State().OtherTargets(order, t.n), func(n state.Node) bool {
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
	if !t.Seen.Withdrawn[t.n.Name] && (!t.planned(Drain{}) || !t.State().WithdrawsForDrain(t.n)) {
		return nil
	}
	return t.Clouds[t.n.Provider].Reinstate(ctx, t.n.Server.ID, t.n.Pool)
}
