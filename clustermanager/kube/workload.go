package kube

import (
	"context"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Workload is all that the scheduler goes by.
type Workload struct {
	// Nodes have among their allocatable resources how many volumes they can attach.
	Nodes map[string]Node
	// Pods has those that have not ended.
	Pods           []corev1.Pod
	DaemonSets     []appsv1.DaemonSet
	Namespaces     []corev1.Namespace
	Claims         []corev1.PersistentVolumeClaim
	Volumes        []corev1.PersistentVolume
	StorageClasses []storagev1.StorageClass
	Budgets        []policyv1.PodDisruptionBudget
}

// Attachable names the resource for a CSI driver's volumes.
func Attachable(driver string) corev1.ResourceName {
	return corev1.ResourceName(corev1.ResourceAttachableVolumesPrefix + driver)
}

const unended = "status.phase!=Succeeded,status.phase!=Failed"

// Workload reads it whole, or fails.
func (c *Client) Workload(ctx context.Context) (w Workload, err error) {
	lists, listing := errgroup.WithContext(ctx)
	core := c.api.CoreV1()
	pods := listWith(listing, lists, core.Pods("").List, unended)
	sets := listWith(listing, lists, c.api.AppsV1().DaemonSets("").List, "")
	namespaces := listWith(listing, lists, core.Namespaces().List, "")
	claims := listWith(listing, lists, core.PersistentVolumeClaims("").List, "")
	volumes := listWith(listing, lists, core.PersistentVolumes().List, "")
	classes := listWith(listing, lists, c.api.StorageV1().StorageClasses().List, "")
	budgets := listWith(listing, lists, c.api.PolicyV1().PodDisruptionBudgets("").List, "")
	drivers := listWith(listing, lists, c.api.StorageV1().CSINodes().List, "")
	if err := lists.Wait(); err != nil {
		return w, err
	}
	// Last, so that no pod is on a Node that the list lacks.
	nodes, err := c.Nodes(ctx)
	for _, on := range drivers.Items {
		for _, driver := range on.Spec.Drivers {
			if n := nodes[on.Name].Object; n != nil && n.Status.Allocatable != nil && driver.Allocatable != nil && driver.Allocatable.Count != nil {
				n.Status.Allocatable[Attachable(driver.Name)] = *resource.NewQuantity(int64(*driver.Allocatable.Count), resource.DecimalSI)
			}
		}
	}
	return Workload{nodes, pods.Items, sets.Items, namespaces.Items, claims.Items, volumes.Items, classes.Items, budgets.Items}, err
}

// listWith returns a list that is filled once the group has ended without an error.
func listWith[L any](ctx context.Context, group *errgroup.Group, list func(context.Context, metav1.ListOptions) (*L, error), fields string) *L {
	result := new(L)
	group.Go(func() error {
		found, err := list(ctx, metav1.ListOptions{FieldSelector: fields})
		if err == nil {
			*result = *found
		}
		return err
	})
	return result
}
