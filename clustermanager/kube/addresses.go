package kube

import (
	"context"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
)

// uninitialised is the taint of a Node whose kubelet leaves its addresses to others, and has made the Node itself.
const uninitialised = "node.cloudprovider.kubernetes.io/uninitialized"

// setAddresses changes the object's status, and says what it did.
func setAddresses(object *corev1.Node, marks Marks) []string {
	var wanted []corev1.NodeAddress
	add := func(kind corev1.NodeAddressType, addresses []netip.Addr) {
		for _, address := range addresses {
			wanted = append(wanted, corev1.NodeAddress{Type: kind, Address: address.String()})
		}
	}
	add(corev1.NodeInternalIP, marks.Internal)
	add(corev1.NodeExternalIP, marks.External)
	wanted = append(wanted, corev1.NodeAddress{Type: corev1.NodeHostName, Address: object.Name})
	if marks.Internal == nil || slices.Equal(object.Status.Addresses, wanted) {
		return nil
	}
	object.Status.Addresses = wanted
	return []string{"its addresses"}
}

func (c *Client) updateAddresses(ctx context.Context, name string, marks Marks) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		n, err := c.Node(ctx, name)
		if err == nil && len(setAddresses(n.Object, marks)) > 0 {
			_, err = c.api.CoreV1().Nodes().UpdateStatus(ctx, n.Object, metav1.UpdateOptions{FieldManager: "hk"})
		}
		return err
	})
}
