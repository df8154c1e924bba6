package kube

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// unneededAnnotation keeps a node's idle time where every daemon, and every run from cron, finds it.
	unneededAnnotation = "hk/unneeded-since"

	safeToEvict       = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	scaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
)

// UnneededSince returns what MarkUnneeded was last given.
func (n Node) UnneededSince() time.Time {
	since, _ := time.Parse(time.RFC3339, n.Object.Annotations[unneededAnnotation])
	return since
}

// MarkUnneeded records since when a Node's pods have fitted elsewhere. The zero time says that they do not.
func (c *Client) MarkUnneeded(ctx context.Context, name string, since time.Time) error {
	return ignoreNotFound(c.update(ctx, name, func(object *corev1.Node) bool {
		was := Node{object}.UnneededSince()
		if delete(object.Annotations, unneededAnnotation); !since.IsZero() {
			metav1.SetMetaDataAnnotation(&object.ObjectMeta, unneededAnnotation, since.UTC().Format(time.RFC3339))
		}
		return !was.Equal(since)
	}))
}

// KeptByUser says how someone has told the autoscaler to leave a Node, or returns "".
func (n Node) KeptByUser() string {
	if n.Object.Annotations[scaleDownDisabled] == "true" {
		return "it has the annotation " + scaleDownDisabled
	}
	return ""
}

// StaysOnNode reports whether a pod is a DaemonSet's or a static one, which no drain moves.
func StaysOnNode(p *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(p)
	return metav1.HasAnnotation(p.ObjectMeta, corev1.MirrorPodAnnotationKey) || owner != nil && owner.Kind == "DaemonSet"
}

// Unevictable says why nobody but a person may evict a pod, or returns "".
func Unevictable(p *corev1.Pod) string {
	switch safe := p.Annotations[safeToEvict]; {
	case StaysOnNode(p):
	case safe == "false":
		return "the pod " + p.Namespace + "/" + p.Name + " is marked as not safe to evict"
	case metav1.GetControllerOfNoCopy(p) == nil:
		return "the pod " + p.Namespace + "/" + p.Name + " has no controller that would make it again"
	case safe != "true" && slices.ContainsFunc(p.Spec.Volumes, func(v corev1.Volume) bool { return v.HostPath != nil }):
		return "the pod " + p.Namespace + "/" + p.Name + " has a hostPath volume"
	}
	return ""
}

// UnevictableOn is Unevictable for the first such pod on a Node.
func (c *Client) UnevictableOn(ctx context.Context, name string) (string, error) {
	pods, err := c.api.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: unended + ",spec.nodeName=" + name})
	if err != nil {
		return "", err
	}
	for i := range pods.Items {
		if why := Unevictable(&pods.Items[i]); why != "" && pods.Items[i].DeletionTimestamp == nil {
			return why, nil
		}
	}
	return "", nil
}
