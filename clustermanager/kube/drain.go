package kube

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubectl/pkg/drain"

	"github.com/hk/hk/provisioner"
)

// cordonAnnotation tells hk's cordon from one that a person made, which stays.
const cordonAnnotation = "hk/cordoned"

// Cordoned reports whether hk has cordoned the Node.
func (n Node) Cordoned() bool { return metav1.HasAnnotation(n.Object.ObjectMeta, cordonAnnotation) }

// Cordon keeps new pods off a Node.
func (c *Client) Cordon(ctx context.Context, name string) error {
	return ignoreNotFound(c.update(ctx, name, func(object *corev1.Node) bool {
		if object.Spec.Unschedulable {
			return false
		}
		object.Spec.Unschedulable = true
		metav1.SetMetaDataAnnotation(&object.ObjectMeta, cordonAnnotation, "true")
		return true
	}))
}

// drainTries lets a drain outlast the loss of a master, since kubectl's gives up at the API's first error.
const drainTries = 10

// Drain evicts a cordoned Node's pods, as far as disruption budgets allow.
func (c *Client) Drain(ctx context.Context, name string, timeout time.Duration, say func(string)) (err error) {
	deadline := time.Now().Add(timeout)
	for try, left := 1, timeout; left > 0; try, left = try+1, time.Until(deadline) {
		err = drain.RunNodeDrain(&drain.Helper{
			Ctx: ctx, Client: c.api, Timeout: left, GracePeriodSeconds: -1, EvictErrorRetryDelay: time.Second,
			Force: true, IgnoreAllDaemonSets: true, DeleteEmptyDirData: true,
			Out: lines(say), ErrOut: lines(say),
		}, name)
		if err == nil || try == drainTries || provisioner.Sleep(ctx, min(2*time.Second, time.Until(deadline))) != nil {
			break
		}
	}
	if err == nil || ctx.Err() != nil {
		return err
	}
	if budgets := c.blockingBudgets(ctx, name); len(budgets) > 0 {
		return fmt.Errorf("gave up after %s: no eviction is allowed by the disruption budget %s", timeout, strings.Join(budgets, ", "))
	}
	return err
}

// blockingBudgets names the exhausted budgets that cover a pod on the Node.
func (c *Client) blockingBudgets(ctx context.Context, name string) []string {
	budgets, err := c.api.PolicyV1().PodDisruptionBudgets("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil
	}
	var names []string
	for _, budget := range budgets.Items {
		selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
		if err != nil || budget.Status.DisruptionsAllowed > 0 {
			continue
		}
		pods, err := c.api.CoreV1().Pods(budget.Namespace).List(ctx, metav1.ListOptions{LabelSelector: selector.String(), FieldSelector: "spec.nodeName=" + name})
		if err == nil && len(pods.Items) > 0 {
			names = append(names, budget.Namespace+"/"+budget.Name)
		}
	}
	return names
}

// Uncordon lifts hk's own cordon.
func (c *Client) Uncordon(ctx context.Context, name string) error {
	return ignoreNotFound(c.update(ctx, name, func(object *corev1.Node) bool {
		if !(Node{object}).Cordoned() {
			return false
		}
		object.Spec.Unschedulable = false
		delete(object.Annotations, cordonAnnotation)
		return true
	}))
}

// MarkOutOfService has Kubernetes release the pods and volumes of a Node that
// is known to be off. It returns an error for as long as a volume is attached.
func (c *Client) MarkOutOfService(ctx context.Context, name string) error {
	taint := corev1.Taint{Key: corev1.TaintNodeOutOfService, Value: "nodeshutdown", Effect: corev1.TaintEffectNoExecute}
	attached := 0
	err := c.update(ctx, name, func(object *corev1.Node) bool {
		attached = len(object.Status.VolumesAttached)
		if slices.ContainsFunc(object.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) }) {
			return false
		}
		object.Spec.Taints = append(object.Spec.Taints, taint)
		return true
	})
	if err == nil && attached > 0 {
		return fmt.Errorf("%d volumes are still attached", attached)
	}
	return ignoreNotFound(err)
}

// Delete removes a Node.
func (c *Client) Delete(ctx context.Context, name string) error {
	return ignoreNotFound(c.api.CoreV1().Nodes().Delete(ctx, name, metav1.DeleteOptions{}))
}

// DeleteWithPods removes a Node whose machine is known to be lost. Its pods would else serve as endpoints for another minute.
func (c *Client) DeleteWithPods(ctx context.Context, name string) error {
	pods, err := c.api.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + name})
	if err != nil {
		return err
	}
	if err := c.Delete(ctx, name); err != nil {
		return err
	}
	for _, pod := range pods.Items {
		if err := c.api.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0)); ignoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

// lines is a writer for code that writes a message at a time.
type lines func(string)

func (say lines) Write(p []byte) (int, error) {
	say(strings.TrimSpace(string(p)))
	return len(p), nil
}
