package kube

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
)

// Unserved has, as NAMESPACE/NAME, the objects that wait for something which the cluster may lack.
type Unserved struct {
	// Claims are pending, and have no StorageClass that exists.
	Claims []string
	// Services are load balancers without an address.
	Services []string
}

// Unserved lists them.
func (c *Client) Unserved(ctx context.Context) (u Unserved, err error) {
	lists, listing := errgroup.WithContext(ctx)
	claims := listWith(listing, lists, c.api.CoreV1().PersistentVolumeClaims("").List, "")
	classes := listWith(listing, lists, c.api.StorageV1().StorageClasses().List, "")
	services := listWith(listing, lists, c.api.CoreV1().Services("").List, "")
	if err := lists.Wait(); err != nil {
		return u, err
	}
	for _, claim := range claims.Items {
		// Kubernetes writes the default class into a claim that names none, once there is one.
		name := claim.Spec.StorageClassName
		if claim.Status.Phase == corev1.ClaimPending && !slices.ContainsFunc(classes.Items, func(class storagev1.StorageClass) bool { return name != nil && class.Name == *name }) {
			u.Claims = append(u.Claims, claim.Namespace+"/"+claim.Name)
		}
	}
	for _, service := range services.Items {
		if service.Spec.Type == corev1.ServiceTypeLoadBalancer && len(service.Status.LoadBalancer.Ingress) == 0 {
			u.Services = append(u.Services, service.Namespace+"/"+service.Name)
		}
	}
	return u, nil
}
