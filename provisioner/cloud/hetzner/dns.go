package hetzner

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hk/hk/provisioner/cloud"
	"github.com/hk/hk/provisioner/dns"
	tf "github.com/hk/hk/provisioner/terraform"
)

// zone is a dns.Service.
type zone struct {
	*poller
	*hcloud.Zone
}

// NewZone returns a zone in the account's project. It sends no request.
func NewZone(account Account, name string) dns.Service {
	return zone{&poller{client: account.API()}, &hcloud.Zone{Name: name}}
}

func (z zone) unlessMissing(err error) error {
	if errors.Is(err, cloud.ErrNotFound) {
		return dns.NoZone("this Hetzner project", z.Name)
	}
	return err
}

func (z zone) NameServers(ctx context.Context) ([]string, error) {
	found, _, err := z.client.Zone.GetByName(ctx, z.Name)
	return cmp.Or(found, &hcloud.Zone{}).AuthoritativeNameservers.Assigned, z.unlessMissing(err)
}

func (z zone) Read(ctx context.Context, name string) (sets []dns.Set, err error) {
	found, err := z.client.Zone.AllRRSetsWithOpts(ctx, z.Zone, hcloud.ZoneRRSetListOpts{Name: dns.Relative(name, z.Name)})
	for _, rrset := range cloud.Where(found, func(r *hcloud.ZoneRRSet) bool { return r.Name == dns.Relative(name, z.Name) }) {
		set := dns.Set{Name: name, Type: string(rrset.Type), TTL: *cmp.Or(rrset.TTL, new(0))}
		for _, r := range rrset.Records {
			set.Values = append(set.Values, strings.Trim(r.Value, `"`))
		}
		sets = append(sets, set)
	}
	return sets, z.unlessMissing(err)
}

func (z zone) Write(ctx context.Context, old, next dns.Set) error {
	rrset := &hcloud.ZoneRRSet{Zone: z.Zone, Name: dns.Relative(next.Name, z.Name), Type: hcloud.ZoneRRSetType(next.Type)}
	for _, value := range next.Quoted() {
		rrset.Records = append(rrset.Records, hcloud.ZoneRRSetRecord{Value: value})
	}
	return z.act(func(ctx context.Context) (*hcloud.Action, *hcloud.Response, error) {
		switch {
		case len(old.Values) == 0:
			result, reply, err := z.client.Zone.CreateRRSet(ctx, z.Zone, hcloud.ZoneRRSetCreateOpts{Name: rrset.Name, Type: rrset.Type, TTL: &next.TTL, Records: rrset.Records})
			return result.Action, reply, err
		case len(next.Values) == 0:
			result, reply, err := z.client.Zone.DeleteRRSet(ctx, rrset)
			return result.Action, reply, err
		case old.TTL != next.TTL:
			return z.client.Zone.ChangeRRSetTTL(ctx, rrset, hcloud.ZoneRRSetChangeTTLOpts{TTL: &next.TTL})
		}
		return z.client.Zone.SetRRSetRecords(ctx, rrset, hcloud.ZoneRRSetSetRecordsOpts{Records: rrset.Records})
	})(ctx)
}

func (z zone) Terraform(m *tf.Module, set dns.Set, values tf.Fields) {
	var records []tf.Value
	for _, text := range set.Quoted() {
		records = append(records, tf.Object(tf.Fields{"value": tf.Text(text)}))
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		records = append(records, tf.Object(tf.Fields{"value": values[key]}))
	}
	require(m)
	m.Resource("hcloud_zone_rrset", set.Words()...).Set("zone", tf.Text(z.Name)).Set("name", tf.Text(dns.Relative(set.Name, z.Name))).
		Set("type", tf.Text(set.Type)).Set("ttl", tf.Number(set.TTL)).Set("records", tf.List(records...))
}
