package steps

import (
	"context"
	"fmt"
	"net/netip"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/events"
	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/dns"
)

// Unpublish removes the records of a cluster that is being deleted, before the cloud can give their addresses to others.
type Unpublish struct{ Force bool }

func nothingAt(records dns.Records) map[string][]netip.Addr {
	wanted := map[string][]netip.Addr{}
	for name := range records {
		wanted[name] = nil
	}
	return wanted
}

// Plan describes the step.
func (a Unpublish) Plan(seen cluster.SeenDNS) graph.Step {
	step := graph.Step{Name: "DNS records", Action: a}
	for _, change := range seen.Zone.Changes(seen.Records, nothingAt(seen.Records)) {
		step.Changes = append(step.Changes, graph.Destroy.Of(change.What)...)
	}
	return step
}

func (a Unpublish) run(ctx context.Context, t task) error {
	if err := t.Seen.DNS.Zone.Set(ctx, nothingAt(t.Seen.DNS.Records)); err != nil && a.Force && ctx.Err() == nil {
		t.tell(events.Warning, "the DNS records stay, so remove them yourself: "+err.Error())
		return nil
	} else if err != nil {
		return fmt.Errorf("%w. Pass --force to leave the records", err)
	}
	return t.Live.Update(func(s *state.State) { s.DNS = nil })
}
