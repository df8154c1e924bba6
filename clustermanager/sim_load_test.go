package clustermanager

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// loadPods puts each on a worker of its own that takes pods. The rest are pending.
func (s *sim) loadPods() (pods []corev1.Pod) {
	var workers []string
	for _, name := range slices.Sorted(maps.Keys(s.nodes)) {
		if n := s.withStatus(s.nodes[name]); n.Status.Conditions != nil && n.Spec.Taints == nil && !n.Spec.Unschedulable {
			workers = append(workers, name)
		}
	}
	for i := range s.load {
		name := fmt.Sprint("load-", i)
		p := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name, UID: types.UID(name), OwnerReferences: []metav1.OwnerReference{{Kind: "ReplicaSet", Controller: new(true)}}}}
		p.Spec.Containers = []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": resource.MustParse("1500m")}}}}
		if i < len(workers) {
			p.Spec.NodeName = workers[i]
		} else {
			p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable}}
		}
		pods = append(pods, p)
	}
	return pods
}

// answerLoad returns nil for a request that is not the autoscaler's. The model has no watches, so hk has to ask again.
func (s *sim) answerLoad(request string, query url.Values, body []byte) runtime.Object {
	switch fields := query.Get("fieldSelector"); request {
	case "GET /api/v1/pods":
		if query.Has("watch") {
			return failure(http.StatusMethodNotAllowed, metav1.StatusReasonMethodNotAllowed)
		} else if strings.HasSuffix(fields, "status.phase!=Failed") {
			return &corev1.PodList{Items: s.loadPods()}
		}
	case "GET /apis/apps/v1/daemonsets", "GET /apis/storage.k8s.io/v1/storageclasses", "GET /apis/storage.k8s.io/v1/csinodes":
		return &metav1.PartialObjectMetadataList{}
	case "POST /api/v1/namespaces/default/events":
		event := &corev1.Event{}
		decoded(body, event)
		s.journal = append(s.journal, event.Message)
		return event
	}
	return nil
}
