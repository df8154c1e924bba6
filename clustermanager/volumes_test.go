package clustermanager

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/ops"
)

func localVolume(nodeName string) corev1.PersistentVolume {
	return corev1.PersistentVolume{Spec: corev1.PersistentVolumeSpec{
		ClaimRef:               &corev1.ObjectReference{Namespace: "db", Name: "data"},
		PersistentVolumeSource: corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: "/data"}},
		NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchFields: []corev1.NodeSelectorRequirement{{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{nodeName}}},
		}}}},
	}}
}

func TestLocalVolumesNeedConsent(t *testing.T) {
	withCluster(t, sized(1, 0, 2), func(s *sim) {
		s.volumes = append(s.volumes, localVolume(full("worker-02")))
		bigger := sized(1, 0, 2)
		bigger.Pools[1].Hetzner.Type = "cx33"
		for _, command := range []func(*sim) error{removing("worker-02", ""), replacing("worker-02"), scaling("worker", 1), applying(sized(1, 0, 1)), applying(bigger)} {
			s.checkRefused(command, "db/data on shop-worker-02, which needs --delete-data")
		}
		s.must(removing("worker-01", "")(s))
		s.must(s.run(s.hk.Change(s.t.Context(), shop, ops.ReplaceNode(full("worker-02")), engine.Options{DeleteData: true})))
		s.checkShape("master-01:etcd worker-03")
	})
}

func TestOnlyANodeThatIsConfirmedOffIsOutOfService(t *testing.T) {
	for name, c := range map[string]struct {
		befall  func(*sim)
		tainted bool
	}{"off": {poweredOff("worker-01"), true}, "gone": {destroyed("worker-01"), true}, "silent": {sshDown("worker-01"), false}} {
		t.Run(name, func(t *testing.T) {
			withCluster(t, sized(1, 0, 2), func(s *sim) {
				c.befall(s)
				tainted := slices.ContainsFunc(s.record(removing("worker-01", "")), func(m moment) bool {
					object := m.world.nodes[full("worker-01")]
					return object != nil && slices.ContainsFunc(object.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeOutOfService })
				})
				if tainted != c.tainted {
					s.t.Errorf("tainted is %v, want %v", tainted, c.tainted)
				}
				s.checkSettled()
			})
		})
	}
}
