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
