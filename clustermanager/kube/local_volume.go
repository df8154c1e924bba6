package kube

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// ErrNoVolume says that the cluster has no local PersistentVolume of a name.
var ErrNoVolume = errors.New("the backup's etcd has no such local volume")

// LocalVolume is a PersistentVolume that is a folder on one node.
type LocalVolume struct {
	Node, Path string
	object     *corev1.PersistentVolume
}

// movingVolume names the ConfigMap that keeps a volume's object while that is deleted and made anew.
func movingVolume(name string) string { return "hk-moving-" + name }

// nodeOf returns where an object names its one node, or nil.
func nodeOf(v *corev1.PersistentVolume) *string {
	if v.Spec.NodeAffinity == nil || v.Spec.NodeAffinity.Required == nil {
		return nil
	}
	for _, term := range v.Spec.NodeAffinity.Required.NodeSelectorTerms {
		for _, requirement := range slices.Concat(term.MatchExpressions, term.MatchFields) {
			if len(requirement.Values) == 1 {
				return &requirement.Values[0]
			}
		}
	}
	return nil
}

// LocalVolume returns one by its name, also in the middle of a MoveVolume.
func (c *Client) LocalVolume(ctx context.Context, name string) (LocalVolume, error) {
	object, err := c.api.CoreV1().PersistentVolumes().Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		var kept *corev1.ConfigMap
		if kept, err = c.api.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(ctx, movingVolume(name), metav1.GetOptions{}); err == nil {
			err = json.Unmarshal([]byte(kept.Data["volume"]), object)
		}
	}
	switch {
	case ignoreNotFound(err) != nil:
		return LocalVolume{}, err
	case err != nil || nodeOf(object) == nil:
	case object.Spec.Local != nil:
		return LocalVolume{*nodeOf(object), object.Spec.Local.Path, object}, nil
	case object.Spec.HostPath != nil:
		return LocalVolume{*nodeOf(object), object.Spec.HostPath.Path, object}, nil
	}
	return LocalVolume{}, ErrNoVolume
}

// MoveVolume says that a volume is on another node. Its affinity cannot change, so it is made anew, for the same claim.
func (c *Client) MoveVolume(ctx context.Context, v LocalVolume, node string) error {
	name, volumes, notes := v.object.Name, c.api.CoreV1().PersistentVolumes(), c.api.CoreV1().ConfigMaps(metav1.NamespaceSystem)
	if v.Node != node {
		text, _ := json.Marshal(v.object)
		note := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: movingVolume(name)}, Data: map[string]string{"volume": string(text)}}
		if _, err := notes.Create(ctx, note, metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
			return err
		}
		// Only the object that was read, in case an earlier try has made its successor.
		err := volumes.Delete(ctx, name, *metav1.NewPreconditionDeleteOptions(string(v.object.UID)))
		if err == nil {
			_, err = volumes.Patch(ctx, name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
		}
		if ignoreNotFound(err) != nil {
			return err
		}
		moved := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: v.object.Labels}, Spec: *v.object.Spec.DeepCopy()}
		*nodeOf(moved) = node
		for key, value := range v.object.Annotations {
			if value == v.Node { // as the provisioner notes where to delete it
				value = node
			}
			metav1.SetMetaDataAnnotation(&moved.ObjectMeta, key, value)
		}
		if _, err := volumes.Create(ctx, moved, metav1.CreateOptions{FieldManager: "hk"}); err != nil {
			return err
		}
	}
	return ignoreNotFound(notes.Delete(ctx, movingVolume(name), metav1.DeleteOptions{}))
}

// RestartUsers deletes the placed pods that use a claim, which is NAMESPACE/NAME. It returns those that it left, since no controller would make them again.
func (c *Client) RestartUsers(ctx context.Context, claim string) (left []string, err error) {
	namespace, _, _ := strings.Cut(claim, "/")
	pods, err := c.api.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{FieldSelector: unended})
	if err != nil {
		return nil, err
	}
	for _, pod := range pods.Items {
		switch {
		case pod.Spec.NodeName == "" || !slices.Contains(claimsOf(pod), claim):
		case metav1.GetControllerOf(&pod) == nil:
			left = append(left, namespace+"/"+pod.Name)
		default:
			err = errors.Join(err, ignoreNotFound(c.api.CoreV1().Pods(namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{})))
		}
	}
	return left, err
}
