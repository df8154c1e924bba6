package kube

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	affinity "k8s.io/component-helpers/scheduling/corev1"
)

// Volume is a claimed persistent volume on a node.
type Volume struct {
	// Claim is NAMESPACE/NAME.
	Claim string
	// Local data is on the node's own disk, and goes with it.
	Local bool
}

// Unregistered stands in for a Node that someone has deleted. The volumes on its machine are still there.
func Unregistered(name string) Node {
	return Node{&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name}}}}
}

// Volumes returns those that are bound to a Node or used by its pods.
func (c *Client) Volumes(ctx context.Context, n Node) ([]Volume, error) {
	volumes, err := c.api.CoreV1().PersistentVolumes().List(ctx, metav1.ListOptions{})
	if err != nil || len(volumes.Items) == 0 {
		return nil, err
	}
	pods, err := c.api.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + n.Object.Name})
	if err != nil {
		return nil, err
	}
	return n.VolumesAmong(volumes.Items, pods.Items), nil
}

// VolumesAmong is Volumes for lists that have been read. The pods are the Node's.
func (n Node) VolumesAmong(volumes []corev1.PersistentVolume, pods []corev1.Pod) []Volume {
	used := map[string]bool{}
	for _, pod := range pods {
		for _, claim := range claimsOf(pod) {
			used[claim] = true
		}
	}

	var found []Volume
	for _, volume := range volumes {
		if volume.Spec.ClaimRef == nil {
			continue
		}
		claim := volume.Spec.ClaimRef.Namespace + "/" + volume.Spec.ClaimRef.Name
		if local := pinned(volume.Spec, n.Object) || used[claim] && volume.Spec.HostPath != nil; local || used[claim] {
			found = append(found, Volume{claim, local})
		}
	}
	return found
}

// HoldsLocation reports whether a cloud's volume may need the node's replacement to be where the node is: one that is bound
// to that location, and that no pod on another node uses. n is empty for a Node that is gone, and any location counts then.
func (c *Client) HoldsLocation(ctx context.Context, name string, n Node) (bool, error) {
	volumes, err := c.api.CoreV1().PersistentVolumes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return false, err
	}
	bound := map[string]bool{}
	for _, v := range volumes.Items {
		if spec := v.Spec; spec.ClaimRef != nil && spec.NodeAffinity != nil && spec.NodeAffinity.Required != nil && spec.Local == nil && spec.HostPath == nil {
			if n.Object == nil || fits(spec, n.Object) && !pinned(spec, n.Object) {
				bound[spec.ClaimRef.Namespace+"/"+spec.ClaimRef.Name] = true
			}
		}
	}
	if len(bound) == 0 {
		return false, nil
	}
	pods, err := c.api.CoreV1().Pods("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return false, err
	}
	for _, pod := range pods.Items {
		if pod.Spec.NodeName != name && pod.Status.Phase == corev1.PodRunning {
			for _, claim := range claimsOf(pod) {
				delete(bound, claim)
			}
		}
	}
	return len(bound) > 0, nil
}

func claimsOf(pod corev1.Pod) (claims []string) {
	for _, volume := range pod.Spec.Volumes {
		if claim := volume.PersistentVolumeClaim; claim != nil {
			claims = append(claims, pod.Namespace+"/"+claim.ClaimName)
		}
	}
	return claims
}

func fits(volume corev1.PersistentVolumeSpec, node *corev1.Node) bool {
	matches, _ := affinity.MatchNodeSelectorTerms(node, volume.NodeAffinity.Required)
	return matches
}

// pinned reports whether a volume can be used on this Node, and on no Node of another name.
func pinned(volume corev1.PersistentVolumeSpec, node *corev1.Node) bool {
	if volume.NodeAffinity == nil || volume.NodeAffinity.Required == nil || !fits(volume, node) {
		return false
	}
	other := node.DeepCopy()
	other.Name = "another"
	for key, value := range other.Labels {
		if value == node.Name {
			other.Labels[key] = other.Name
		}
	}
	return !fits(volume, other) || volume.Local != nil || volume.HostPath != nil
}
