package kube

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"
)

func pod(name string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, Labels: map[string]string{"app": name}},
		Spec:       corev1.PodSpec{NodeName: "w1"},
	}
}

func budget(app string, allowed int32) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: app},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}},
		Status:     policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: allowed},
	}
}

func TestAPersonsCordonStays(t *testing.T) {
	for _, byPerson := range []bool{false, true} {
		object := w1()
		object.Spec.Unschedulable = byPerson
		c, _ := newClient(object)
		must(t, errors.Join(c.Cordon(t.Context(), "w1"), c.Cordon(t.Context(), "w1")))
		equal(t, current(t, c).Object.Spec.Unschedulable, "true")
		must(t, c.Uncordon(t.Context(), "w1"))
		if n := current(t, c); n.Object.Spec.Unschedulable != byPerson || n.Cordoned() {
			t.Errorf("cordoned by a person: %t, and now %+v", byPerson, n.Object)
		}
	}
}

func TestDrainNamesTheBudgetInItsWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, api := newClient(w1(), pod("db"), pod("web"), budget("db", 0), budget("web", 1), budget("elsewhere", 0))
		api.Resources = []*metav1.APIResourceList{{
			GroupVersion: "v1", APIResources: []metav1.APIResource{{Name: "pods/eviction", Kind: "Eviction", Group: "policy", Version: "v1"}},
		}}
		api.PrependReactor("create", "pods", func(action clienttesting.Action) (bool, runtime.Object, error) {
			name := action.(clienttesting.CreateAction).GetObject().(*policyv1.Eviction).Name
			if name == "db" {
				return true, nil, apierrors.NewTooManyRequests("the budget forbids it", 0)
			}
			return true, nil, api.Tracker().Delete(action.GetResource(), "shop", name)
		})
		equal(t, c.Drain(t.Context(), "w1", time.Minute, func(string) {}), "gave up after 1m0s: no eviction is allowed by the disruption budget shop/db")
		left, err := api.CoreV1().Pods("shop").List(t.Context(), metav1.ListOptions{})
		if err != nil || len(left.Items) != 1 || left.Items[0].Name != "db" {
			t.Errorf("left %v (%v), want only db", left, err)
		}
	})
}

func TestDrainOutlastsErrorsThatPass(t *testing.T) {
	for failures, want := range map[int]string{drainTries - 1: "<nil>", drainTries: "leader changed"} {
		synctest.Test(t, func(t *testing.T) {
			c, api := newClient(w1())
			api.PrependReactor("list", "pods", func(clienttesting.Action) (bool, runtime.Object, error) {
				failures--
				return failures >= 0, nil, errors.New("leader changed")
			})
			equal(t, c.Drain(t.Context(), "w1", time.Hour, func(string) {}), want)
		})
	}
}

func TestOutOfServiceWaitsForVolumes(t *testing.T) {
	object := w1()
	object.Status.VolumesAttached = make([]corev1.AttachedVolume, 2)
	c, _ := newClient(object)
	for range 2 {
		equal(t, c.MarkOutOfService(t.Context(), "w1"), "2 volumes are still attached")
	}
	equal(t, taints(current(t, c)), "[node.kubernetes.io/out-of-service=nodeshutdown:NoExecute]")
}

// A removal that is resumed repeats its steps.
func TestANodeThatIsGoneIsNoError(t *testing.T) {
	c, _ := newClient(w1())
	ctx := t.Context()
	must(t, errors.Join(c.Delete(ctx, "w1"), c.Cordon(ctx, "w1"), c.Uncordon(ctx, "w1"), c.MarkOutOfService(ctx, "w1"), c.Delete(ctx, "w1")))
	equal(t, len(nodesOf(t, c)), "0")
}

func nodesOf(t *testing.T, c *Client) map[string]Node {
	t.Helper()
	nodes, err := c.Nodes(t.Context())
	must(t, err)
	return nodes
}
