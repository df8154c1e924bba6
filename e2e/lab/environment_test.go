//go:build linux

package lab

import (
	"encoding/json"
	"slices"
	"testing"
)

func TestEnvironment(t *testing.T) {
	s := session{Tools: "/tools", Variables: map[string]string{"HCLOUD_TOKEN": "lab", "HK_A": "lab", "HK_B": "lab"}}
	got := s.environment([]string{"HCLOUD_TOKEN=real", "HK_A=mine", "HTTPS_PROXY=p", "no_proxy=n", "PATH=/usr/bin", "X=a=b"}, "/bin")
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
	if !json.Valid([]byte(v["HK_NODES_KUBELET"])) {
		t.Errorf("HK_NODES_KUBELET is not JSON: %s", v["HK_NODES_KUBELET"])
	}
}
