package hetznerapi

import (
	"cmp"
	"net/netip"
	"regexp"
	"slices"
	"strconv"

	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
)

// NameServers are those of every zone.
func NameServers() []string {
	return []string{"hydrogen.ns.hetzner.com.", "oxygen.ns.hetzner.com.", "helium.ns.hetzner.de."}
}

// zone is a primary one. Nothing serves its records over DNS.
type zone struct {
	record
	sets []*schema.ZoneRRSet
}

func (z *zone) view() schema.Zone {
	return schema.Zone{
		ID: z.id, Name: z.name, Created: z.created, Labels: z.labels, Mode: "primary", Status: "ok", Registrar: "other", TTL: 3600, RecordCount: len(z.sets),
		PrimaryNameservers:       []schema.ZonePrimaryNameserver{},
		AuthoritativeNameservers: schema.ZoneAuthoritativeNameservers{Assigned: NameServers(), Delegated: []string{}, DelegationStatus: "unknown", DelegationLastCheck: z.created},
	}
}

func (s *Server) createZone(c *call) (reply, error) {
	var req schema.ZoneCreateRequest
	z, err := &zone{}, c.decode(&req)
	if err == nil {
		z.record, err = c.zones.draft(s.nextID(), req.Name, req.Labels)
	}
	if err != nil {
		return reply{}, err
	}
	c.zones[z.id] = z
	return created(schema.ZoneCreateResponse{Zone: z.view(), Action: s.formality(c.project, "create_zone", "zone", z.id, nil)})
}

func onZone(h func(*call, *zone) (reply, error)) handler {
	return func(c *call) (reply, error) {
		for _, z := range c.zones {
			if ref := c.request.PathValue("id"); ref == z.name || ref == strconv.FormatInt(z.id, 10) {
				return h(c, z)
			}
		}
		return reply{}, notFound("zone")
	}
}

func getZone(_ *call, z *zone) (reply, error) { return ok(schema.ZoneGetResponse{Zone: z.view()}) }

func (s *Server) deleteZone(c *call, z *zone) (reply, error) {
	delete(c.zones, z.id)
	return created(schema.ActionGetResponse{Action: s.formality(c.project, "delete_zone", "zone", z.id, nil)})
}

// asked returns the index of the set that the request's path names, or -1.
func (z *zone) asked(c *call) int {
	return slices.IndexFunc(z.sets, func(r *schema.ZoneRRSet) bool {
		return r.ID == c.request.PathValue("name")+"/"+c.request.PathValue("type")
	})
}

func getRRSet(c *call, z *zone) (reply, error) {
	if i := z.asked(c); i >= 0 {
		return ok(schema.ZoneRRSetGetResponse{RRSet: *z.sets[i]})
	}
	return reply{}, notFound("rrset")
}

func (s *Server) listRRSets(c *call, z *zone) (reply, error) {
	sets := slices.DeleteFunc(slices.Clone(z.sets), func(r *schema.ZoneRRSet) bool { return !c.wants("name", r.Name) || !c.wants("type", r.Type) })
	return page(s, c, "rrsets", sets, itself)
}

var (
	relativeName = regexp.MustCompile(`^(@|\*|(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*)$`)
	quotedText   = regexp.MustCompile(`^"[^"]{0,255}"( "[^"]{0,255}")*$`)
)

func checkRRSet(r *schema.ZoneRRSet) error {
	switch {
	case !relativeName.MatchString(r.Name):
		return invalid("name", "must be in lower case, and relative to the zone")
	case len(r.Records) < 1 || len(r.Records) > 50:
		return invalid("records", "must be 1 to 50")
	case *cmp.Or(r.TTL, new(60)) < 60:
		return invalid("ttl", "must be 60 or more")
	}
	for i, record := range r.Records {
		address, _ := netip.ParseAddr(record.Value)
		if valid, checked := map[string]bool{"A": address.Is4(), "AAAA": address.Is6(), "TXT": quotedText.MatchString(record.Value)}[r.Type]; checked && !valid || slices.Index(r.Records, record) < i {
			return invalid("records", "%s is no value for %s, or is there twice", record.Value, r.Type)
		}
	}
	return nil
}

func (s *Server) createRRSet(c *call, z *zone) (reply, error) {
	r := &schema.ZoneRRSet{Zone: z.id, Labels: map[string]string{}}
	if err := cmp.Or(c.decode(r), checkRRSet(r)); err != nil {
		return reply{}, err
	}
	if slices.ContainsFunc(z.sets, func(o *schema.ZoneRRSet) bool {
		return o.Name == r.Name && (o.Type == r.Type || o.Type == "CNAME" || r.Type == "CNAME")
	}) {
		return reply{}, notUnique("name")
	}
	r.ID, z.sets = r.Name+"/"+r.Type, append(z.sets, r)
	return created(schema.ZoneRRSetCreateResponse{RRSet: *r, Action: s.formality(c.project, "create_rrset", "zone", z.id, nil)})
}

// changeRRSet deletes a set, or lays the request's records or TTL over it.
func (s *Server) changeRRSet(command string) handler {
	return onZone(func(c *call, z *zone) (reply, error) {
		i := z.asked(c)
		if i < 0 {
			return reply{}, notFound("rrset")
		}
		if command == "delete_rrset" {
			z.sets = slices.Delete(z.sets, i, i+1)
		} else {
			var req schema.ZoneRRSet
			next, err := *z.sets[i], c.decode(&req)
			if command == "set_rrset_records" {
				next.Records = req.Records
			} else {
				next.TTL = req.TTL
			}
			if err := cmp.Or(err, checkRRSet(&next)); err != nil {
				return reply{}, err
			}
			z.sets[i] = &next
		}
		return created(schema.ActionGetResponse{Action: s.formality(c.project, command, "zone", z.id, nil)})
	})
}
