package state

import (
	"fmt"
	"testing"

	"github.com/hk/hk/clustermanager/catalogue"
	"github.com/hk/hk/clustermanager/spec"
)

func TestACatalogueEntryStaysAsItWasPinned(t *testing.T) {
	s := &State{
		Spec:      spec.Cluster{Network: spec.Network{CNI: "calico"}, Addons: spec.Addons{{Name: "hetzner-csi"}, {Name: "longhorn"}}},
		Catalogue: map[string]catalogue.Entry{"longhorn": {Chart: catalogue.Chart{Version: "0.1.0"}}, "traefik": {}},
	}
	version := func() string { a, _ := s.Addons().Find("longhorn"); return a.Chart.Version }
	s.PinAddons()
	if got := fmt.Sprint(s.Addons().Names(), " ", version()); got != "[hcloud-token hetzner-csi longhorn calico-crds calico] 0.1.0" || s.IgnoresPolicies() {
		t.Errorf("got %s", got)
	}
	if s.PinAddons("longhorn"); version() != catalogue.All()["longhorn"].Chart.Version {
		t.Errorf("asked for anew, it is %s", version())
	}
	// The user's own takes the place of the catalogue's.
	s.Spec.Addons = spec.Addons{{Name: "hetzner-csi"}, {Name: catalogue.Token, Manifest: spec.Content{Text: "kind: Secret"}}}
	s.PinAddons()
	if _, pinned := s.Catalogue[catalogue.Token]; pinned || len(s.AddonPackages) == 0 {
		t.Errorf("pinned %v, with the packages %v", s.Catalogue, s.AddonPackages)
	}
}
