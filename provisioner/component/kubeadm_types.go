package component

import (
	"maps"
	"slices"
)

// The parts of kubeadm.k8s.io/v1beta4 that hk writes. Upstream's own types
// cannot be imported without all of Kubernetes.

type typeMeta struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
}

func kubeadmKind(kind string) typeMeta { return typeMeta{"kubeadm.k8s.io/v1beta4", kind} }

type argument struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// arguments merges sets of flags, of which later ones win.
func arguments(sets ...map[string]string) []argument {
	merged := map[string]string{}
	for _, set := range sets {
		maps.Copy(merged, set)
	}
	var list []argument
	for _, name := range slices.Sorted(maps.Keys(merged)) {
		list = append(list, argument{name, merged[name]})
	}
	return list
}

type nodeRegistration struct {
	Name      string     `json:"name"`
	CRISocket string     `json:"criSocket"`
	Taints    []struct{} `json:"taints"`
}

type bootstrapToken struct {
	TTL string `json:"ttl"`
}

type initConfiguration struct {
	typeMeta
	BootstrapTokens  []bootstrapToken `json:"bootstrapTokens"`
	NodeRegistration nodeRegistration `json:"nodeRegistration"`
	LocalAPIEndpoint struct {
		AdvertiseAddress string `json:"advertiseAddress"`
	} `json:"localAPIEndpoint"`
	Patches struct {
		Directory string `json:"directory"`
	} `json:"patches,omitzero"`
}

type joinConfiguration struct {
	typeMeta
	NodeRegistration nodeRegistration `json:"nodeRegistration"`
	Discovery        struct {
		File struct {
			KubeConfigPath string `json:"kubeConfigPath"`
		} `json:"file"`
	} `json:"discovery"`
}

type volume struct {
	Name      string `json:"name"`
	HostPath  string `json:"hostPath"`
	MountPath string `json:"mountPath"`
	ReadOnly  bool   `json:"readOnly"`
	PathType  string `json:"pathType"`
}

type controlPlanePart struct {
	ExtraArgs    []argument `json:"extraArgs,omitempty"`
	ExtraEnvs    []argument `json:"extraEnvs,omitempty"`
	ExtraVolumes []volume   `json:"extraVolumes,omitempty"`
	CertSANs     []string   `json:"certSANs,omitempty"`
}

type externalEtcd struct {
	Endpoints []string `json:"endpoints"`
	CAFile    string   `json:"caFile"`
	CertFile  string   `json:"certFile"`
	KeyFile   string   `json:"keyFile"`
}

type clusterConfiguration struct {
	typeMeta
	ClusterName          string `json:"clusterName"`
	KubernetesVersion    string `json:"kubernetesVersion"`
	ControlPlaneEndpoint string `json:"controlPlaneEndpoint"`
	EncryptionAlgorithm  string `json:"encryptionAlgorithm"`
	Networking           struct {
		PodSubnet     string `json:"podSubnet"`
		ServiceSubnet string `json:"serviceSubnet"`
	} `json:"networking"`
	Etcd struct {
		External externalEtcd `json:"external"`
	} `json:"etcd"`
	DNS struct {
		ImageTag string `json:"imageTag"`
	} `json:"dns"`
	Proxy struct {
		Disabled bool `json:"disabled"`
	} `json:"proxy,omitzero"`
	APIServer         controlPlanePart `json:"apiServer"`
	ControllerManager controlPlanePart `json:"controllerManager"`
	Scheduler         controlPlanePart `json:"scheduler"`
}

type kubeletConfiguration struct {
	typeMeta
	CgroupDriver string `json:"cgroupDriver"`
	FailSwapOn   bool   `json:"failSwapOn"`
}
