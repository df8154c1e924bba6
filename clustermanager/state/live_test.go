package state

import (
	"bytes"
	"os"
	"slices"
	"testing"
)

func TestTheFileIsWhatEncodeGives(t *testing.T) {
	store, live := stored(t)
	for i, change := range []func(*State){
		func(*State) {},
		func(s *State) { s.Nodes[0].Address = "<other>" },
		func(s *State) { s.Nodes[0].Server = &Server{ID: "another"} },
		func(s *State) { s.Nodes = append(s.Nodes, Node{Name: "last"}) },
		func(s *State) { s.Nodes = slices.Delete(s.Nodes, 0, 1) },
		func(s *State) { s.WrittenBy = "\n  \"nodes\": null" },
		func(s *State) { s.Nodes = nil },
		func(s *State) { s.Nodes = []Node{{Name: "only"}} },
	} {
		must(t, live.Update(change))
		want, err := live.Get().Encode()
		must(t, err)
		if got, err := os.ReadFile(store.path("shop")); !bytes.Equal(got, want) {
			t.Fatalf("after change %d (%v):\n%s\nwant:\n%s", i, err, got, want)
		}
	}
}
