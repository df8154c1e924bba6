package kube

import (
	"context"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
)

// controllerElection is twice the 15 s for which a controller manager's lease outlasts its holder.
const controllerElection = 30 * time.Second

// AwaitControllers reports whether a controller manager leads, or comes to within an election's time.
// It watches a holder renew its lease, since this machine's clock may differ from the masters'.
func (c *Client) AwaitControllers(ctx context.Context) bool {
	var last coordinationv1.LeaseSpec
	return wait.PollUntilContextTimeout(ctx, 250*time.Millisecond, controllerElection, true, func(ctx context.Context) (bool, error) {
		lease, err := c.api.CoordinationV1().Leases(metav1.NamespaceSystem).Get(ctx, "kube-controller-manager", metav1.GetOptions{})
		renewed := false
		if err == nil {
			renewed = last.RenewTime != nil && lease.Spec.AcquireTime.Equal(last.AcquireTime) && !lease.Spec.RenewTime.Equal(last.RenewTime)
			last = lease.Spec
		}
		return renewed, nil
	}) == nil
}
