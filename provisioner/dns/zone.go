package dns

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/cloud"
	"github.com/hk/hk/provisioner/terraform"
)

// A Zone is one cluster's view of a service's zone.
type Zone struct {
	Service
	Name string
	TTL  int
	// Cluster and ID are the owner's.
	Cluster, ID string
}

// Records are what a zone has at the names that were asked for.
type Records map[string]Record

// A Record is what it has at one name.
type Record struct {
	// Foreign says why the name is somebody else's, and is empty if it is free or the cluster's.
	Foreign    string
	Marker     Set
	IPv4, IPv6 Set
}

// Ours reports whether the cluster has marked the name as its own.
func (r Record) Ours() bool { return r.Foreign == "" && len(r.Marker.Values) > 0 }

// Addresses returns those that the name has.
func (r Record) Addresses() (all []netip.Addr) {
	for _, value := range slices.Concat(r.IPv4.Values, r.IPv6.Values) {
		address, _ := netip.ParseAddr(value)
		all = append(all, address)
	}
	return all
}

// marker returns the TXT record that says whose a name is. It has a name of its own, since
// others may have text at the name itself, and a wildcard's would answer for every name.
func (z Zone) marker(name string) Set {
	label := "_hk."
	if parent, wildcard := strings.CutPrefix(name, "*."); wildcard {
		label, name = "_hk-wildcard.", parent
	}
	return Set{Name: label + name, Type: TXT, TTL: z.TTL, Values: []string{"hk/cluster=" + z.Cluster + " hk/id=" + z.ID}}
}

// Look reads the names, and changes nothing.
func (z Zone) Look(ctx context.Context, names []string) (Records, error) {
	records := Records{}
	for _, name := range names {
		mine := z.marker(name)
		sets, err := cloud.Fetch(ctx, "read the DNS records of "+name, func(ctx context.Context) ([]Set, error) {
			own, err := z.Read(ctx, name)
			if err != nil {
				return nil, err
			}
			marks, err := z.Read(ctx, mine.Name)
			return append(own, marks...), err
		})
		if err != nil {
			return nil, err
		}
		find := func(name, kind string) Set {
			if found := cloud.First(sets, func(s Set) bool { return s.Name == name && s.Type == kind }); found != nil {
				return *found
			}
			return Set{Name: name, Type: kind}
		}
		r := Record{Marker: find(mine.Name, TXT), IPv4: find(name, A), IPv6: find(name, AAAA)}
		switch marked := len(r.Marker.Values) > 0; {
		case marked && !slices.Equal(r.Marker.Values, mine.Values):
			r.Foreign = fmt.Sprintf("the TXT record %s says %.200q", mine.Name, strings.Join(r.Marker.Values, " "))
		case len(find(name, CNAME).Values) > 0:
			r.Foreign = "it has a CNAME record"
		case !marked && len(r.Addresses()) > 0:
			r.Foreign = "it has address records that hk did not make"
		}
		records[name] = r
	}
	return records, nil
}

func (z Zone) addressSets(name string, addresses []netip.Addr) (v4, v6 Set) {
	v4, v6 = Set{Name: name, Type: A, TTL: z.TTL}, Set{Name: name, Type: AAAA, TTL: z.TTL}
	for _, address := range slices.Compact(slices.SortedFunc(slices.Values(addresses), netip.Addr.Compare)) {
		if address.Is4() {
			v4.Values = append(v4.Values, address.String())
		} else {
			v6.Values = append(v6.Values, address.String())
		}
	}
	return v4, v6
}

// Changes returns what gives each name its addresses, and removes a name that has none. It
// marks a name first and unmarks it last, and leaves one that is somebody else's alone.
func (z Zone) Changes(records Records, wanted map[string][]netip.Addr) (changes []cloud.Change) {
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		r, marker := records[name], z.marker(name)
		v4, v6 := z.addressSets(name, wanted[name])
		steps := [][2]Set{{r.Marker, marker}, {r.IPv4, v4}, {r.IPv6, v6}}
		if len(wanted[name]) == 0 {
			steps = [][2]Set{{r.IPv4, v4}, {r.IPv6, v6}, {r.Marker, Set{Name: marker.Name, Type: TXT}}}
		}
		for _, step := range cloud.Where(steps, func([2]Set) bool { return r.Foreign == "" }) {
			old, next := step[0], step[1]
			if what := difference(old, next); what != "" {
				change := cloud.Repair(func(ctx context.Context) error { return z.Write(ctx, old, next) }, "%s %s: %s", next.Name, next.Type, what)
				change.Removes = len(wanted[name]) == 0
				changes = append(changes, change)
			}
		}
	}
	return changes
}

func difference(old, next Set) string {
	var parts []string
	for verb, sets := range map[string][2]Set{"add ": {next, old}, "remove ": {old, next}} {
		if values := cloud.Where(sets[0].Values, func(v string) bool { return !slices.Contains(sets[1].Values, v) }); len(values) > 0 {
			parts = append(parts, verb+provisioner.Choices(values))
		}
	}
	if slices.Sort(parts); len(old.Values) > 0 && len(next.Values) > 0 && old.TTL != next.TTL && old.TTL != FixedTTL {
		parts = append(parts, fmt.Sprintf("a TTL of %d s", next.TTL))
	}
	return strings.Join(parts, "; ")
}

// Set makes Changes from the records as they are now. It fails for a name that has become somebody else's.
func (z Zone) Set(ctx context.Context, wanted map[string][]netip.Addr) error {
	var records Records
	look := func(ctx context.Context) (err error) {
		records, err = z.Look(ctx, slices.Sorted(maps.Keys(wanted)))
		return err
	}
	if err := look(ctx); err != nil {
		return err
	}
	if _, err := cloud.Converge(ctx, func() []cloud.Change { return z.Changes(records, wanted) }, func(ctx context.Context, _ bool) error { return look(ctx) }); err != nil {
		return err
	}
	for name, r := range records {
		if r.Foreign != "" && len(wanted[name]) > 0 {
			return Taken(name, r)
		}
	}
	return nil
}

// Taken is the refusal for a name that is Foreign.
func Taken(name string, r Record) error {
	return provisioner.Refusef("the name %s is not this cluster's, since %s: hk overwrites no record, so delete it or choose another name", name, r.Foreign)
}

// WriteHCL adds a name to a module, with its marker. Each family has its addresses by a name that stays.
func (z Zone) WriteHCL(module *terraform.Module, name string, v4, v6 terraform.Fields) {
	z.Terraform(module, z.marker(name), nil)
	for i, values := range []terraform.Fields{v4, v6} {
		if len(values) > 0 {
			z.Terraform(module, Set{Name: name, Type: []string{A, AAAA}[i], TTL: z.TTL}, values)
		}
	}
}
