package topology

import (
	"strings"
	"testing"

	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
)

func TestWhichNodeTakesABackupsVolumes(t *testing.T) {
	// A node's pool is the first letter of its name, and m is the masters'.
	cluster := func(names string) *state.State {
		s := &state.State{}
		for name := range strings.FieldsSeq(names) {
			role := map[bool]spec.Role{true: spec.Master, false: spec.Worker}[name[0] == 'm']
			s.Nodes = append(s.Nodes, state.Node{Name: name, Pool: name[:1], Roles: []spec.Role{role}, Stage: state.Ready})
		}
		return s
	}
	for now, want := range map[string]string{
		"m1 a1 a2 a3":    "a1 a2 a3",
		"m1 a2 a4 a5 b1": "a4 a2 a5",
		"m2 a4 a5 a6":    "a4 a5 a6",
		"m1 b1 b2":       "b1 b2 b1",
		"m1":             "m1 m1 m1",
	} {
		var got []string
		for _, name := range []string{"a1", "a2", "a3"} {
			n, _ := Successor(cluster(now), cluster("m1 a1 a2 a3"), name)
			got = append(got, n.Name)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("among %s: got %s, want %s", now, got, want)
		}
	}
}
