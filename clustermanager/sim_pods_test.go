package clustermanager

import (
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// guardedPod names the model's only pod, and the disruption budget that allows it no eviction.
var guardedPod = metav1.ObjectMeta{Namespace: "db", Name: "primary"}

// answerPods returns nil for a request that is not about pods.
func (s *sim) answerPods(request, fields string) runtime.Object {
	if s.guarded == "" && strings.Contains(request, "/pods/primary") {
		return failure(http.StatusNotFound, metav1.StatusReasonNotFound)
	}
	switch request {
	case "GET /api/v1/pods", "GET /api/v1/namespaces/db/pods":
		if !reached(s.controllersAt) {
			s.t.Error("a drain has begun while no controller manager leads")
		}
		list := &corev1.PodList{}
		if s.guarded != "" && strings.HasSuffix(fields, "="+s.guarded) {
			list.Items = []corev1.Pod{{ObjectMeta: guardedPod}}
		}
		return list
	case "GET /api/v1/namespaces/db/pods/primary":
		return &corev1.Pod{ObjectMeta: guardedPod}
	case "GET /api/v1":
		return &metav1.APIResourceList{APIResources: []metav1.APIResource{{Name: "pods/eviction", Kind: "Eviction", Group: "policy", Version: "v1"}}}
	case "POST /api/v1/namespaces/db/pods/primary/eviction":
		return failure(http.StatusTooManyRequests, metav1.StatusReasonTooManyRequests)
	case "GET /apis/policy/v1/poddisruptionbudgets":
		return &policyv1.PodDisruptionBudgetList{Items: []policyv1.PodDisruptionBudget{{ObjectMeta: guardedPod}}}
	}
	return nil
}
