package autoscale

import (
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hk/hk/clustermanager/kube"
)

type example struct {
	given        func(*cluster)
	actions, why string
}

func check(t *testing.T, begin func() *cluster, examples map[string]example) {
	for name, e := range examples {
		t.Run(name, func(t *testing.T) {
			c := begin()
			e.given(c)
			if d := Decide(c.Input); outline(d) != e.actions || !strings.Contains(reasons(d), e.why) || e.why == "" && len(d.Unplaced) > 0 {
				t.Errorf("got %q and %q, want %q and %q", outline(d), reasons(d), e.actions, e.why)
			}
		})
	}
}

// claim returns what gives a pod a claim, which is bound to a volume on the nodes with the label.
func (c *cluster) claim(key, value string, source corev1.PersistentVolumeSource) func(*corev1.Pod) {
	c.Workload.Claims = []corev1.PersistentVolumeClaim{{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "data"}, Spec: corev1.PersistentVolumeClaimSpec{VolumeName: "disk"}}}
	c.Workload.Volumes = []corev1.PersistentVolume{{ObjectMeta: metav1.ObjectMeta{Name: "disk"}, Spec: corev1.PersistentVolumeSpec{
		PersistentVolumeSource: source, ClaimRef: &corev1.ObjectReference{Namespace: "default", Name: "data"},
		NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}}},
		}}}},
	}}}
	return withClaim
}

func withClaim(p *corev1.Pod) {
	p.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}}}
}

func TestGrowth(t *testing.T) {
	check(t, newCluster, map[string]example{
		"nothing is pending":     {given: func(*cluster) {}},
		"from zero":              {given: func(c *cluster) { c.pods("a", 2, "1") }, actions: "order w 1 small a"},
		"two small are cheaper":  {given: func(c *cluster) { c.pods("a", 4, "1") }, actions: "order w 1 small a, order w 1 small b"},
		"a large one is cheaper": {given: func(c *cluster) { c.pods("a", 9, "1") }, actions: "order w 1 large a, order w 1 small b"},
		"small pods fill up":     {given: func(c *cluster) { c.pods("a", 4, "500m"); c.pods("b", 1, "6") }, actions: "order w 1 large a"},
		"the cheapest pool":      {given: func(c *cluster) { c.addPool("x", nil, offer("bargain", 2, 300)); c.pods("a", 1, "1") }, actions: "order x 1 bargain a"},
		"a node has room":        {given: func(c *cluster) { c.small(); c.pods("a", 2, "1") }},
		"a node is on its way":   {given: func(c *cluster) { c.small().Phase = Starting; c.pods("a", 3, "1") }, actions: "order w 1 small b"},
		"a node is cordoned":     {given: func(c *cluster) { c.small().Phase = Unavailable; c.pods("a", 1, "1") }, actions: "order w 1 small b"},
		"a pod is ending": {given: func(c *cluster) {
			c.small()
			c.pods("old", 1, "2", on("n1"), func(p *corev1.Pod) { p.DeletionTimestamp = new(metav1.NewTime(noon)) })
			c.pods("a", 1, "2")
		}},
		"a pod has not been tried": {given: func(c *cluster) { c.pods("a", 1, "1", func(p *corev1.Pod) { p.Status.Conditions = nil }) }},
		"too large":                {given: func(c *cluster) { c.pods("a", 3, "9") }, why: "default/a-0 and 2 like it: pool w has too little cpu"},
		"a DaemonSet's limit": {given: func(c *cluster) {
			limits := corev1.ResourceRequirements{Limits: corev1.ResourceList{"cpu": resource.MustParse("1")}}
			c.Workload.DaemonSets = []appsv1.DaemonSet{{Spec: appsv1.DaemonSetSpec{Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Resources: limits}}}}}}}
			c.pods("a", 1, "2")
		}, actions: "order w 1 large a"},
		"a selector":           {given: func(c *cluster) { c.pods("a", 1, "1", selecting(zoneKey, "b")) }, actions: "order w 1 small b"},
		"another architecture": {given: func(c *cluster) { c.pods("a", 1, "1", selecting(corev1.LabelArchStable, "arm64")) }, why: "node selector"},
		"a taint": {given: func(c *cluster) {
			c.addPool("x", tainted, offer("bargain", 2, 300))
			c.pods("a", 1, "2")
			c.pods("b", 1, "2", tolerant)
		}, actions: "order w 1 small a, order x 1 bargain a"},
		"GPUs": {given: func(c *cluster) {
			gpu := offer("gpu", 8, 90000)
			gpu.Size.GPUs = 2
			c.addPool("x", nil, gpu)
			c.pods("a", 2, "1", func(p *corev1.Pod) { p.Spec.Containers[0].Resources.Requests["gpu"] = resource.MustParse("1") })
		}, actions: "order x 1 gpu a"},
		"host ports":           {given: func(c *cluster) { c.pods("a", 2, "1m", withPort) }, actions: "order w 1 small a, order w 1 small b"},
		"anti-affinity":        {given: func(c *cluster) { c.pods("a", 3, "1m", awayFrom("a", hostKey)) }, actions: "order w 1 small b, order w 2 small a"},
		"more pods than zones": {given: func(c *cluster) { c.pods("a", 3, "1m", awayFrom("a", zoneKey)) }, actions: "order w 1 small a, order w 1 small b", why: "anti-affinity"},
		"another pod's anti-affinity": {given: func(c *cluster) {
			c.small()
			c.pods("shy", 1, "1m", on("n1"), awayFrom("a", zoneKey))
			c.pods("a", 1, "1m")
		}, actions: "order w 1 small b"},
		"affinity": {given: func(c *cluster) {
			c.small()
			c.pods("db", 1, "2", on("n1"))
			c.pods("a", 1, "1", near("db", zoneKey))
		}, actions: "order w 1 small a"},
		"affinity to a pending pod": {given: func(c *cluster) { c.pods("a", 1, "1", near("db", hostKey)); c.pods("db", 1, "1") }, actions: "order w 1 small a"},
		"affinity to itself":        {given: func(c *cluster) { c.pods("a", 2, "2", near("a", zoneKey)) }, actions: "order w 2 small a"},
		"affinity to nothing":       {given: func(c *cluster) { c.pods("a", 1, "1", near("db", hostKey)) }, why: "pod affinity"},
		"spread over zones":         {given: func(c *cluster) { c.pods("a", 4, "1m", spreadOver(zoneKey, 2)) }, actions: "order w 1 small a, order w 1 small b"},
		"spread to a full zone": {given: func(c *cluster) {
			c.small()
			c.addNode("w", c.Pools[0].Offers[1])
			c.pods("full", 1, "2", on("n1"))
			c.pods("a", 3, "1m", spreadOver(zoneKey, 1))
		}, actions: "order w 1 small a"},
		"a volume's zone": {given: func(c *cluster) { c.pods("a", 1, "1", c.claim(zoneKey, "b", corev1.PersistentVolumeSource{})) }, actions: "order w 1 small b"},
		"a class's zone": {given: func(c *cluster) {
			c.Workload.Claims = []corev1.PersistentVolumeClaim{{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "data"}, Spec: corev1.PersistentVolumeClaimSpec{StorageClassName: new("b")}}}
			c.Workload.StorageClasses = []storagev1.StorageClass{{
				ObjectMeta: metav1.ObjectMeta{Name: "b"}, VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
				AllowedTopologies: []corev1.TopologySelectorTerm{{MatchLabelExpressions: []corev1.TopologySelectorLabelRequirement{{Key: zoneKey, Values: []string{"b"}}}}},
			}}
			c.pods("a", 1, "1", withClaim)
		}, actions: "order w 1 small b"},
		"affinity to itself on one node": {given: func(c *cluster) { c.pods("a", 3, "1", near("a", hostKey)) }, actions: "order w 1 large a"},
		"a node can attach no more": {given: func(c *cluster) {
			c.small().Object.Status.Allocatable[kube.Attachable("csi")] = resource.MustParse("1")
			c.pods("a", 2, "1m", c.claim(zoneKey, "a", corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: "csi"}}))
		}, actions: "order w 1 small a"},
		"an empty node has shown less room": {given: func(c *cluster) {
			c.small()
			c.Pools[0].Offers = c.Pools[0].Offers[:2]
			c.pods("agent", 1, "1", on("n1"), func(p *corev1.Pod) { p.OwnerReferences[0].Kind = "DaemonSet" })
			c.pods("a", 1, "2")
		}, why: "has too little cpu, as its empty node n1 shows"},
		"a missing claim": {given: func(c *cluster) { c.pods("a", 1, "1", withClaim) }, why: "its claim data does not exist"},
	})
}

func TestLimitsAndSpares(t *testing.T) {
	check(t, newCluster, map[string]example{
		"min":                   {given: func(c *cluster) { c.Pools[0].Min = 2; c.pods("a", 4, "1") }, actions: "order w 1 small a, order w 1 small b"},
		"max":                   {given: func(c *cluster) { c.Pools[0].Max = 1; c.pods("a", 9, "1") }, actions: "order w 1 large a", why: "has reached its max of 1"},
		"max needs a large one": {given: func(c *cluster) { c.Pools[0].Max = 1; c.pods("a", 4, "1") }, actions: "order w 1 large a"},
		"max counts who leaves": {given: func(c *cluster) { c.Pools[0].Max, c.small().Phase = 1, Leaving; c.pods("a", 1, "1") }, why: "max of 1"},
		"max among hosts": {given: func(c *cluster) {
			c.small().Spare = true
			c.small().Spare = true
			c.Pools[0].Max, c.Pools[0].Offers = 1, nil
			c.pods("a", 2, "2")
		}, actions: "take-spare n1", why: "max of 1"},
		"the budget": {given: func(c *cluster) { c.Budget = 799; c.pods("a", 8, "1") }, actions: "order w 1 small a", why: "monthlyLimit"},
		"a pool backs off": {given: func(c *cluster) {
			c.addPool("x", nil, offer("dear", 2, 900))
			c.Pools[0].Backoff = "backs off"
			c.pods("a", 1, "1")
			c.pods("b", 1, "1", selecting("pool", "w"))
		}, actions: "order x 1 dear a", why: "pool w backs off"},
		"a spare comes first": {given: func(c *cluster) { c.Pools[0].Spares, c.small().Spare = 1, true; c.pods("a", 3, "1") }, actions: "order w 1 small b, take-spare n1"},
		"a running spare before a stopped one": {given: func(c *cluster) {
			stopped := c.small()
			stopped.Spare, stopped.Phase = true, Starting
			c.small().Spare = true
			c.pods("a", 1, "1")
		}, actions: "take-spare n2"},
		"a spare that is too small":  {given: func(c *cluster) { c.small().Spare = true; c.pods("a", 1, "3") }, actions: "order w 1 large b"},
		"a removal is called off":    {given: func(c *cluster) { c.small().Phase = Draining; c.small().Spare = true; c.pods("a", 1, "1") }, actions: "keep n1"},
		"spares are refilled":        {given: func(c *cluster) { c.Pools[0].Spares = 2 }, actions: "order-spare w 1 small a, order-spare w 1 small b"},
		"up to max":                  {given: func(c *cluster) { c.Pools[0].Spares, c.Pools[0].Max = 2, 2; c.small() }, actions: "order-spare w 1 small b"},
		"within the budget":          {given: func(c *cluster) { c.Pools[0].Spares, c.Budget = 1, 399 }, why: "lacks spares, and would pass"},
		"a lost server":              {given: func(c *cluster) { c.small().Phase = Lost }, actions: "remove n1"},
		"a fixed pool does not grow": {given: func(c *cluster) { c.Pools[0].Autoscaled, c.small().Spare = false, true; c.pods("a", 1, "1") }, why: "no pool is autoscaled"},
	})
}

func TestShrinking(t *testing.T) {
	// n1 has been unneeded for long enough, and n2 is half full.
	begin := func() *cluster {
		c := newCluster()
		c.small().unneededSince(noon.Add(-10 * time.Minute))
		c.small()
		c.pods("stays", 1, "1", on("n2"))
		return c
	}
	with := func(edit func(*corev1.Pod)) func(*cluster) {
		return func(c *cluster) { c.pods("a", 1, "1", on("n1"), edit) }
	}
	hostPath := func(p *corev1.Pod) {
		p.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{}}}}
	}
	safe := func(value string) func(*corev1.Pod) {
		return func(p *corev1.Pod) {
			p.Annotations = map[string]string{"cluster-autoscaler.kubernetes.io/safe-to-evict": value}
		}
	}
	check(t, begin, map[string]example{
		"empty":            {given: func(*cluster) {}, actions: "remove n1", why: "n2 stays: its pods do not fit"},
		"its pod fits":     {given: with(tolerant), actions: "remove n1"},
		"its pod does not": {given: func(c *cluster) { c.pods("a", 1, "1100m", on("n1")) }, why: "n1 stays: its pods do not fit"},
		"nor its affinity": {given: with(awayFrom("stays", hostKey)), why: "n1 stays: its pods do not fit"},
		"nor its spread": {given: func(c *cluster) {
			c.pods("a", 1, "1m", on("n1"), spreadOver(hostKey, 1))
			c.pods("a", 1, "1m", on("n2"), spreadOver(hostKey, 1))
		}, why: "n1 stays: its pods do not fit"},
		"a pod waits for it":  {given: func(c *cluster) { c.pods("a", 1, "2") }, why: "n1 stays"},
		"not for long enough": {given: func(c *cluster) { c.Now = noon.Add(-time.Second) }, why: "n1 is not needed, and goes at 12:00:00"},
		"min":                 {given: func(c *cluster) { c.Pools[0].Min = 2 }},
		"a DaemonSet's pod":   {given: with(func(p *corev1.Pod) { p.OwnerReferences[0].Kind = "DaemonSet"; hostPath(p) }), actions: "remove n1"},
		"a bare pod":          {given: with(func(p *corev1.Pod) { p.OwnerReferences = nil; safe("true")(p) }), why: "has no controller"},
		"not safe to evict":   {given: with(safe("false")), why: "not safe to evict"},
		"a hostPath":          {given: with(hostPath), why: "hostPath"},
		"that is safe":        {given: with(func(p *corev1.Pod) { hostPath(p); safe("true")(p) }), actions: "remove n1"},
		"a local volume without a pod": {given: func(c *cluster) {
			c.claim(hostKey, "n1", corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{}})
		}, why: "the local volume default/data"},
		"a disruption budget": {given: func(c *cluster) {
			c.Workload.Budgets = []policyv1.PodDisruptionBudget{{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "a"}, Spec: policyv1.PodDisruptionBudgetSpec{Selector: ofApp("a")}}}
			with(tolerant)(c)
		}, why: "the disruption budget default/a"},
		"the user keeps it": {given: func(c *cluster) {
			c.Nodes[0].Object.Annotations["cluster-autoscaler.kubernetes.io/scale-down-disabled"] = "true"
		}, why: "scale-down-disabled"},
		"hk cannot see it":        {given: func(c *cluster) { c.Nodes[0].Phase = Unavailable }},
		"a node is on its way":    {given: func(c *cluster) { c.small().Phase = Starting }},
		"its hour has just begun": {given: func(c *cluster) { c.Nodes[0].BilledSince = noon.Add(-61 * time.Minute) }, why: "goes at 12:49:00"},
		"its hour is nearly used": {given: func(c *cluster) { c.Nodes[0].BilledSince = noon.Add(-110 * time.Minute) }, actions: "remove n1"},
		"the pool lacks a spare": {given: func(c *cluster) {
			c.Pools[0].Spares, c.Pools[0].Reuses, c.Nodes[0].BilledSince = 1, true, noon
		}, actions: "return-spare n1"},
		"a host": {given: func(c *cluster) { c.Pools[0].Hosts = true }, actions: "return-spare n1"},
	})
}
