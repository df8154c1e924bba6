package spec

import (
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	kubeproxy "k8s.io/kube-proxy/config/v1alpha1"
	kubelet "k8s.io/kubelet/config/v1beta1"
	strictjson "sigs.k8s.io/json"

	"github.com/hk/hk/provisioner/release"
)

// CheckTypes holds the fields that hk passes through to Kubernetes' own types. It is no part
// of Validate: a running cluster whose stored settings have such a mistake must still take commands.
func (c Cluster) CheckTypes() error { return c.typeProblems().err() }

func (c Cluster) typeProblems() Problems {
	// A Kubernetes that is newer than hk may have more fields.
	_, unknownVersion := release.Resolve(release.Versions{Kubernetes: c.Kubernetes.Version}, false)
	ps := typeProblems[kubeproxy.KubeProxyConfiguration]("kubernetes.kubeProxy.config", c.Kubernetes.KubeProxy.Config, unknownVersion == nil)
	check := func(at keyPath, f Fields) {
		ps = append(ps, typeProblems[kubelet.KubeletConfiguration](at, f, unknownVersion == nil)...)
		const addresses = 1 << (32 - nodePodBits)
		var pods int
		if cni := c.Network.PodNetwork(); json.Unmarshal(f["maxPods"], &pods) == nil && pods > addresses && slices.Contains([]string{MeshCNI, "flannel", "canal"}, cni) {
			ps.addf(at.key("maxPods"), "%d is more than the %d addresses of a node's /%d: set it to 250 or less", pods, addresses, nodePodBits)
		}
	}
	check("nodes.kubelet", c.Nodes.Kubelet)
	for i, p := range c.Pools {
		check(keyPath("pools").index(i).key("kubelet"), p.Kubelet)
	}
	return ps
}

func typeProblems[Config any](at keyPath, f Fields, strict bool) (ps Problems) {
	var names []string
	for field := range reflect.TypeFor[Config]().Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			names = append(names, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(f)) {
		document, _ := json.Marshal(Fields{name: f[name]}) // one that is no JSON fails below
		unknown, err := strictjson.UnmarshalStrict(document, new(Config))
		mismatch, isMismatch := errors.AsType[*json.UnmarshalTypeError](err)
		switch meant := nearest(name, names); {
		case isMismatch:
			ps.addf(at.key(name), "Kubernetes reads %s as %s, and this is a %s", mismatch.Field, mismatch.Type, mismatch.Value)
		case err != nil:
			ps.check(at.key(name), err)
		case !strict || len(unknown) == 0:
		case meant != name && meant != "":
			ps.addf(at.key(name), "unknown key: did you mean %s?", meant)
		default:
			ps.addf(at.key(name), "%v: Kubernetes' %s has none of that name", unknown[0], reflect.TypeFor[Config]().Name())
		}
	}
	return ps
}
