package hetzner

import (
	"errors"
	"testing"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hk/hk/provisioner"
)

func TestDeprecatedTypeIsSoldUntilItsDate(t *testing.T) {
	end := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	at := hcloud.ServerTypeLocation{Location: &hcloud.Location{Name: "fsn1"}}
	at.Deprecation = &hcloud.DeprecationInfo{UnavailableAfter: end}
	c := catalogue{now: end.Add(-time.Second), types: []*hcloud.ServerType{{Name: "old", Locations: []hcloud.ServerTypeLocation{at}}}}
	if _, err := c.serverType("old"); err != nil {
		t.Errorf("before the date: %v", err)
	}
	c.now = end
	if _, err := c.serverType("old"); !errors.Is(err, provisioner.ErrRefused) {
		t.Errorf("on the date: got %v, want a refusal", err)
	}
}

func TestServerWhoseImageAndPriceWereWithdrawn(t *testing.T) {
	ps := prices{currency: "EUR", ipv4: map[string]string{"fsn1": "0.50"}}
	got := ps.machine(&hcloud.Server{ID: 7, Labels: map[string]string{labelPool: "web"}, ServerType: &hcloud.ServerType{Name: "cx11"}, Location: &hcloud.Location{Name: "fsn1"}})
	want := provisioner.Machine{ID: "7", Pool: "web", ProviderID: "hcloud://7", Quote: provisioner.Quote{
		Type: "cx11", Location: "fsn1", Arch: "amd64", Monthly: provisioner.Price{Currency: "EUR"},
	}}
	if got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestCentsAreRounded(t *testing.T) {
	for amount, want := range map[string]int64{"4.3500000000": 435, "0.29": 29, "1.006": 101, "12": 1200} {
		if got, ok := cents(amount); !ok || got != want {
			t.Errorf("%s: got %d, want %d", amount, got, want)
		}
	}
}
