package autoscale

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/labels"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/storage/ephemeral"
	storagehelpers "k8s.io/component-helpers/storage/volume"

	"github.com/hk/hk/clustermanager/kube"
)

// storage has the cluster's objects by name, with the namespace for claims.
type storage struct {
	claims  map[[2]string]*corev1.PersistentVolumeClaim
	volumes map[string]*corev1.PersistentVolume
	classes map[string]*storagev1.StorageClass
	// byValue has the volumes under each value of their node affinity. Those on a node's disk are under "" unless one is a node's name.
	byValue map[string][]corev1.PersistentVolume
}

// perhapsLocal returns the few volumes that could be on a node's own disk.
func (s storage) perhapsLocal(name string) []corev1.PersistentVolume {
	return slices.Concat(s.byValue[name], s.byValue[""])
}

func (s storage) index(volume corev1.PersistentVolume, nodes map[string]kube.Node) {
	named := false
	if affinity := volume.Spec.NodeAffinity; affinity != nil && affinity.Required != nil {
		for _, term := range affinity.Required.NodeSelectorTerms {
			for _, requirement := range slices.Concat(term.MatchExpressions, term.MatchFields) {
				for _, value := range requirement.Values {
					_, isNode := nodes[value]
					s.byValue[value], named = append(s.byValue[value], volume), named || isNode && requirement.Operator == corev1.NodeSelectorOpIn
				}
			}
		}
	}
	if !named && (volume.Spec.Local != nil || volume.Spec.HostPath != nil) {
		s.byValue[""] = append(s.byValue[""], volume)
	}
}

func newStorage(w kube.Workload) storage {
	s := storage{map[[2]string]*corev1.PersistentVolumeClaim{}, map[string]*corev1.PersistentVolume{}, map[string]*storagev1.StorageClass{}, map[string][]corev1.PersistentVolume{}}
	for i, claim := range w.Claims {
		s.claims[[2]string{claim.Namespace, claim.Name}] = &w.Claims[i]
	}
	for i, volume := range w.Volumes {
		s.volumes[volume.Name] = &w.Volumes[i]
		s.index(volume, w.Nodes)
	}
	for i, class := range w.StorageClasses {
		s.classes[class.Name] = &w.StorageClasses[i]
	}
	return s
}

// volumeNeeds are the places that a pod's claims allow.
type volumeNeeds struct {
	selectors  []*corev1.NodeSelector
	topologies [][]corev1.TopologySelectorTerm
	// attached counts its volumes by their CSI driver.
	attached map[string]int64
	// blocker, if set, says why no new node can help the pod.
	blocker string
	// key is the same for needs that are.
	key string
}

func (v volumeNeeds) allow(n *corev1.Node) bool {
	for _, selector := range v.selectors {
		if matches, _ := scheduling.MatchNodeSelectorTerms(n, selector); !matches {
			return false
		}
	}
	has := func(term corev1.TopologySelectorTerm) bool {
		return !slices.ContainsFunc(term.MatchLabelExpressions, func(e corev1.TopologySelectorLabelRequirement) bool {
			return !labels.Set(n.Labels).Has(e.Key) || !slices.Contains(e.Values, n.Labels[e.Key])
		})
	}
	return !slices.ContainsFunc(v.topologies, func(terms []corev1.TopologySelectorTerm) bool { return !slices.ContainsFunc(terms, has) })
}

func (s storage) needsOf(p *corev1.Pod) (needs volumeNeeds) {
	if len(p.Spec.ResourceClaims) > 0 {
		needs.blocker = "it has resource claims, and hk cannot tell which devices a node would have"
	}
	for i := range p.Spec.Volumes {
		if v := &p.Spec.Volumes[i]; v.PersistentVolumeClaim != nil {
			s.addClaim(&needs, p.Namespace, v.PersistentVolumeClaim.ClaimName)
		} else if v.Ephemeral != nil {
			s.addClaim(&needs, p.Namespace, ephemeral.VolumeClaimName(p, v))
		}
	}
	needs.key += needs.blocker
	return needs
}

func (s storage) addClaim(needs *volumeNeeds, namespace, name string) {
	claim := s.claims[[2]string{namespace, name}]
	if claim == nil || claim.DeletionTimestamp != nil {
		needs.blocker = "its claim " + name + " does not exist"
		return
	}
	switch volume, class := s.volumes[claim.Spec.VolumeName], s.classes[storagehelpers.GetPersistentVolumeClaimClass(claim)]; {
	case volume != nil:
		if volume.Spec.CSI != nil {
			needs.attach(volume.Spec.CSI.Driver)
		}
		if affinity := volume.Spec.NodeAffinity; affinity != nil && affinity.Required != nil {
			needs.selectors, needs.key = append(needs.selectors, affinity.Required), needs.key+affinity.Required.String()
		}
	case !provisionsForNode(class) || claim.Spec.VolumeName != "" || storagehelpers.IsDelayBindingProvisioning(claim):
		needs.blocker = "its claim " + name + " waits for a volume"
	default:
		if needs.attach(class.Provisioner); len(class.AllowedTopologies) > 0 {
			needs.topologies, needs.key = append(needs.topologies, class.AllowedTopologies), needs.key+class.Name+" "
		}
	}
}

func (v *volumeNeeds) attach(driver string) {
	if v.attached == nil {
		v.attached = map[string]int64{}
	}
	v.attached[driver]++
	v.key += driver + " "
}

// provisionsForNode reports whether the class makes a volume wherever its pod is placed.
func provisionsForNode(class *storagev1.StorageClass) bool {
	return class != nil && class.Provisioner != storagehelpers.NotSupportedProvisioner &&
		class.VolumeBindingMode != nil && *class.VolumeBindingMode == storagev1.VolumeBindingWaitForFirstConsumer
}
