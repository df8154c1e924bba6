package kube

import (
	"context"
	"encoding/json"
	"errors"
	"path"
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
			if len(requirement.Values) == 1 && (requirement.Key == corev1.LabelHostname || requirement.Key == metav1.ObjectNameField) {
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
	if apierrors.IsNotFound(err) {
		return LocalVolume{}, ErrNoVolume
	} else if err != nil {
		return LocalVolume{}, err
	}
	return asLocal(object)
}

func asLocal(object *corev1.PersistentVolume) (LocalVolume, error) {
	switch {
	case nodeOf(object) == nil:
	case object.Spec.Local != nil:
		return LocalVolume{*nodeOf(object), object.Spec.Local.Path, object}, nil
	case object.Spec.HostPath != nil:
		return LocalVolume{*nodeOf(object), object.Spec.HostPath.Path, object}, nil
	}
	return LocalVolume{}, ErrNoVolume
}

// VolumeAt returns the name of a local volume that is at that path of a node, or "".
func (c *Client) VolumeAt(ctx context.Context, node, folder string) (string, error) {
	list, err := c.api.CoreV1().PersistentVolumes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return "", err
	}
	for i := range list.Items {
		if v, _ := asLocal(&list.Items[i]); v.Node == node && path.Clean(v.Path) == path.Clean(folder) {
			return v.object.Name, nil
		}
	}
	return "", nil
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

// A User is a pod that has been placed, and uses a claim.
type User struct {
	types.NamespacedName
	// Controlled says that something would make it again.
	Controlled bool
}

// Users returns those of a claim, which is NAMESPACE/NAME.
func (c *Client) Users(ctx context.Context, claim string) (users []User, err error) {
	namespace, _, _ := strings.Cut(claim, "/")
	pods, err := c.api.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{FieldSelector: unended})
	if err != nil {
		return nil, err
	}
	for _, pod := range pods.Items {
		if pod.Spec.NodeName != "" && slices.Contains(claimsOf(pod), claim) {
			users = append(users, User{types.NamespacedName{Namespace: namespace, Name: pod.Name}, metav1.GetControllerOf(&pod) != nil})
		}
	}
	return users, nil
}

// DeletePod deletes one, with its own grace period.
func (c *Client) DeletePod(ctx context.Context, pod User) error {
	return ignoreNotFound(c.api.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{}))
}
