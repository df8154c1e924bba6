package kube

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func onlyOn(label, value string) *corev1.VolumeNodeAffinity {
	return &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchExpressions: []corev1.NodeSelectorRequirement{{Key: label, Operator: corev1.NodeSelectorOpIn, Values: []string{value}}},
	}}}}
}

func TestWhichDataGoesWithANode(t *testing.T) {
	const lost, moves, unrelated = "[{shop/data true}]", "[{shop/data false}]", "[]"
	csi := corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{}}
	local := corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{}}
	hostPath := corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{}}
	for name, c := range map[string]struct {
		source   corev1.PersistentVolumeSource
		affinity *corev1.VolumeNodeAffinity
		used     bool
		want     string
	}{
		"local, with no pod":        {local, onlyOn(corev1.LabelHostname, "w1"), false, lost},
		"local, by another label":   {local, onlyOn("zone", "fsn1"), false, lost},
		"local to another node":     {local, onlyOn(corev1.LabelHostname, "w2"), false, unrelated},
		"a driver's, on this disk":  {csi, onlyOn("lvm/node", "w1"), false, lost},
		"a cloud's, in use":         {csi, onlyOn("zone", "fsn1"), true, moves},
		"a cloud's, used elsewhere": {csi, onlyOn("zone", "fsn1"), false, unrelated},
		"a host path, in use":       {hostPath, nil, true, lost},
		"a host path elsewhere":     {hostPath, nil, false, unrelated},
	} {
		t.Run(name, func(t *testing.T) {
			object, user := w1(), pod("db")
			object.Labels = map[string]string{corev1.LabelHostname: "w1", "lvm/node": "w1", "zone": "fsn1"}
			if c.used {
				user.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}}}
			}
			unclaimed := &corev1.PersistentVolume{
				ObjectMeta: metav1.ObjectMeta{Name: "unclaimed"},
				Spec:       corev1.PersistentVolumeSpec{PersistentVolumeSource: c.source, NodeAffinity: c.affinity},
			}
			claimed := unclaimed.DeepCopy()
			claimed.Name, claimed.Spec.ClaimRef = "claimed", &corev1.ObjectReference{Namespace: "shop", Name: "data"}
			client, _ := newClient(user, unclaimed, claimed)
			got, err := client.Volumes(t.Context(), Node{object})
			must(t, err)
			equal(t, got, c.want)
		})
	}
}

func TestWhichVolumesHoldAReplacementInItsLocation(t *testing.T) {
	for name, c := range map[string]struct {
		label, value, podOn string
		gone, want          bool
	}{
		"in use there":           {"zone", "fsn1", "w1", false, true},
		"its pod is pending":     {"zone", "fsn1", "", false, true},
		"in use on another node": {"zone", "fsn1", "w2", false, false},
		"in another location":    {"zone", "hel1", "", false, false},
		"on the node's own disk": {corev1.LabelHostname, "w1", "w1", false, false},
		"and the Node has gone":  {"zone", "hel1", "", true, true},
	} {
		t.Run(name, func(t *testing.T) {
			n, user := Node{w1()}, pod("db")
			n.Object.Labels = map[string]string{corev1.LabelHostname: "w1", "zone": "fsn1"}
			user.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}}}
			if user.Spec.NodeName, user.Status.Phase = c.podOn, corev1.PodRunning; c.podOn == "" {
				user.Status.Phase = corev1.PodPending
			}
			if c.gone {
				n = Node{}
			}
			client, _ := newClient(user, &corev1.PersistentVolume{Spec: corev1.PersistentVolumeSpec{
				NodeAffinity: onlyOn(c.label, c.value), ClaimRef: &corev1.ObjectReference{Namespace: "shop", Name: "data"},
			}})
			held, err := client.HoldsLocation(t.Context(), "w1", n)
			if must(t, err); held != c.want {
				t.Errorf("got %t", held)
			}
		})
	}
}
