//go:build linux

package lab

import (
	"encoding/json"
	"maps"
	"slices"
	"testing"

	"github.com/hk/hk/provisioner/release"
)

func TestEnvironment(t *testing.T) {
	s := session{Variables: map[string]string{"HCLOUD_TOKEN": "lab", "HK_A": "lab", "HK_B": "lab"}}
	got := s.environment([]string{"HCLOUD_TOKEN=real", "HK_A=mine", "HTTPS_PROXY=p", "no_proxy=n", "PATH=/usr/bin", "X=a=b"}, "/bin", "/tools")
	want := []string{"HCLOUD_TOKEN=lab", "HK_A=mine", "HK_B=lab", "PATH=/bin:/tools:/usr/bin", "X=a=b"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestVariablesAreWellFormed(t *testing.T) {
	v := variables()
	for _, name := range []string{"HCLOUD_TOKEN", "HK_LAB_OTHER_TOKEN"} {
		if len(v[name]) != 64 {
			t.Errorf("%s has %d characters", name, len(v[name]))
		}
	}
	allowed := session{Variables: variables()}
	allowed.allowCgroupV1()
	for _, kubelet := range []string{v["HK_NODES_KUBELET"], allowed.Variables["HK_NODES_KUBELET"]} {
		if !json.Valid([]byte(kubelet)) {
			t.Errorf("HK_NODES_KUBELET is not JSON: %s", kubelet)
		}
	}
}

func TestOnlyVersionsThatTheLabLacksArePinned(t *testing.T) {
	s, chosen := session{Variables: map[string]string{}}, served("1.37.9")
	s.pin(served("1.37.3"), chosen)
	if want := map[string]string{"HK_KUBERNETES_VERSION": "1.37.3"}; !maps.Equal(s.Variables, want) {
		t.Errorf("got %v, want %v", s.Variables, want)
	}
	if s.pin(served("1.34.3"), release.Versions{}); len(s.Variables) != 5 {
		t.Errorf("got %v, want every version", s.Variables)
	}
}
