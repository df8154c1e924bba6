package kube

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/hk/hk/provisioner"
)

// Unschedulable reports whether the scheduler has found no node for a pod.
func Unschedulable(p *corev1.Pod) bool {
	return p.Spec.NodeName == "" && slices.ContainsFunc(p.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse && c.Reason == corev1.PodReasonUnschedulable
	})
}

// AwaitUnschedulable returns the pods that are, as soon as one of them is not among the known ones.
func (c *Client) AwaitUnschedulable(ctx context.Context, known sets.Set[types.UID]) (sets.Set[types.UID], error) {
	isNew := func(p *corev1.Pod) bool { return Unschedulable(p) && !known.Has(p.UID) }
	for {
		// The client's own timeout would end a longer watch.
		options := metav1.ListOptions{FieldSelector: "spec.nodeName=," + unended, TimeoutSeconds: new(int64(10))}
		list, err := c.api.CoreV1().Pods("").List(ctx, options)
		if err != nil {
			return known, err
		}
		now := sets.New[types.UID]()
		for i := range list.Items {
			if p := &list.Items[i]; Unschedulable(p) {
				now.Insert(p.UID)
			}
		}
		if !known.IsSuperset(now) {
			return now, nil
		}
		options.ResourceVersion = list.ResourceVersion
		changes, err := c.api.CoreV1().Pods("").Watch(ctx, options)
		if err != nil {
			return known, err
		}
		// A watch that ends at once must not be tried again at once.
		if !sees(changes, isNew) {
			if err := provisioner.Sleep(ctx, 100*time.Millisecond); err != nil {
				return known, err
			}
		}
	}
}

func sees(changes watch.Interface, match func(*corev1.Pod) bool) bool {
	defer changes.Stop()
	for change := range changes.ResultChan() {
		if p, is := change.Object.(*corev1.Pod); is && match(p) {
			return true
		}
	}
	return false
}

// Explain gives a pod an Event that says why no node is added for it, unless it has that one.
func (c *Client) Explain(ctx context.Context, p *corev1.Pod, why string) error {
	now := metav1.Now()
	_, err := c.api.CoreV1().Events(p.Namespace).Create(ctx, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Name: fmt.Sprintf("hk.%.12x", sha256.Sum256([]byte(string(p.UID)+why)))},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: p.Namespace, Name: p.Name, UID: p.UID},
		// The reason is cluster-autoscaler's, which dashboards know.
		Type: corev1.EventTypeWarning, Reason: "NotTriggerScaleUp", Message: fmt.Sprintf("hk adds no node for this pod: %.900s", why),
		Source: corev1.EventSource{Component: "hk"}, FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}
