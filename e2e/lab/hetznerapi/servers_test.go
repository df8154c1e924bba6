package hetznerapi

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
)

// gated is a backend whose boots end as a test says.
type gated struct {
	*Memory
	outcome chan error
}

func (g gated) Boot(ctx context.Context, h Host) error {
	if err := <-g.outcome; err != nil {
		return err
	}
	return g.Memory.Boot(ctx, h)
}

func TestCreationIsAsynchronous(t *testing.T) {
	b := newBench(t)
	outcome := make(chan error)
	b.api.backend = gated{b.hosts, outcome}
	a := b.start("POST /servers", order("a", ""))
	path := at("/servers/%d", a.Server.ID)
	b.equal("at first", []string{a.Server.Status, a.Action.Status}, "[initializing running]")
	b.equal("root password without a key", a.RootPassword != nil, true)
	b.equal("has a datacenter", strings.Contains(a.text, "datacenter"), false)
	b.equal("delete meanwhile", b.start("DELETE "+path, "").Error.Code, "locked")
	outcome <- nil
	b.api.working.Wait()
	b.equal("action", b.want("", at("GET /actions/%d", a.Action.ID), "").Action.Status, "success")
	b.equal("server", b.want("", "GET "+path, "").Server.Status, "running")

	a = b.start("POST /servers", order("b", ""))
	outcome <- errors.New("out of memory")
	b.api.working.Wait()
	b.equal("error", *b.want("", at("GET /actions/%d", a.Action.ID), "").Action.Error, "{action_failed out of memory}")
	b.want("not_found", at("GET /servers/%d", a.Server.ID), "")
	b.equal("machines reserved", len(b.hosts.machines), 1)
}

func TestPowerAndRenameReachTheMachine(t *testing.T) {
	b := newBench(t)
	b.want("", "POST /ssh_keys", `{"name":"k","public_key":"`+testKey+`"}`)
	id := b.want("", "POST /servers", order("a", `,"start_after_create":false,"ssh_keys":["k"],"user_data":"hi"`)).Server.ID
	path := at("/servers/%d", id)
	b.equal("unstarted", b.want("", "GET "+path, "").Server.Status, "off")
	b.want("invalid_input", "PUT "+path, `{"name":"not a host"}`)
	b.want("", "PUT "+path, `{"name":"b"}`)
	for _, step := range [][2]string{{"poweron", "running"}, {"reset", "running"}, {"poweroff", "off"}, {"poweroff", "off"}, {"poweron", "running"}} {
		b.want("", "POST "+path+"/actions/"+step[0], "")
		b.equal("after "+step[0], b.want("", "GET "+path, "").Server.Status, step[1])
	}
	machine, _ := b.hosts.Machine("a")
	b.equal("host", machine.Host, Host{ID: id, Name: "a", Image: "debian-13", UserData: "hi", AuthorizedKeys: []string{testKey}})
	b.want("", "DELETE "+path, "")
	b.want("not_found", "GET "+path, "")
	b.equal("machines", len(b.hosts.machines), 0)
}

func TestNameOfAMachineOutsideTheAPI(t *testing.T) {
	b := newBench(t)
	if _, err := b.hosts.Reserve("bare"); err != nil {
		t.Fatal(err)
	}
	b.want("uniqueness_error", "POST /servers", order("bare", ""))
	b.equal("servers", len(b.want("", "GET /servers", "").Servers), 0)
}

func TestPlacementGroupLimits(t *testing.T) {
	b := newBench(t)
	var id int64
	for i := range 50 {
		id = b.want("", "POST /placement_groups", fmt.Sprintf(`{"name":"g%d","type":"spread"}`, i)).PlacementGroup.ID
	}
	b.want("resource_limit_exceeded", "POST /placement_groups", `{"name":"more","type":"spread"}`)
	member := at(`,"placement_group":%d`, id)
	for i := range 10 {
		b.want("", "POST /servers", order(fmt.Sprint("s", i), member))
	}
	b.want("placement_error", "POST /servers", order("eleventh", member))
	b.want("resource_in_use", at("DELETE /placement_groups/%d", id), "")
	if err := b.hosts.Destroy(t.Context(), "s0"); err != nil {
		t.Fatal(err)
	}
	b.want("", "POST /servers", order("eleventh", member))
}

func TestFirewallRulesAreChecked(t *testing.T) {
	b := newBench(t)
	rule := func(fields string) string {
		return `{"direction":"in","protocol":"tcp","port":"22","source_ips":["::/0"]` + fields + `}`
	}
	sources := func(n int) string { return `,"source_ips":["::/0"` + strings.Repeat(`,"::/0"`, n-1) + `]` }
	for _, rules := range []string{
		rule(`,"direction":"up"`), rule(`,"direction":"out"`), rule(`,"protocol":"sctp"`), rule(`,"protocol":"icmp"`),
		rule(`,"port":null`), rule(`,"port":"0"`), rule(`,"port":"9-8"`), rule(`,"port":"65536"`),
		rule(`,"source_ips":[]`), rule(`,"source_ips":["10.0.0.1/8"]`), rule(`,"source_ips":["10.0.0.1"]`), rule(sources(101)),
		strings.Repeat(rule("")+",", 50) + rule(""), strings.Repeat(rule(sources(100))+",", 5) + rule(""),
	} {
		b.want("invalid_input", "POST /firewalls", `{"name":"f","rules":[`+rules+`]}`)
	}
	a := b.want("", "POST /firewalls", `{"name":"f","rules":[`+rule(`,"source_ips":["2001:0DB8:0::/64"]`)+`]}`)
	b.equal("canonical form", a.Firewall.Rules[0].SourceIPs, "[2001:db8::/64]")
}

func TestFirewallsFilterByServerAndByLabel(t *testing.T) {
	b := newBench(t)
	filter := func() string {
		machine, _ := b.hosts.Machine("a")
		return fmt.Sprint(machine.Filtered, machine.Inbound)
	}
	direct := b.want("", "POST /firewalls", `{"name":"direct"}`).Firewall.ID
	byLabel := b.want("", "POST /firewalls", `{"name":"by-label",
		"rules":[{"direction":"in","protocol":"udp","port":"5-6","source_ips":["10.0.0.0/8"]}],
		"apply_to":[{"type":"label_selector","label_selector":{"selector":"web"}}]}`).Firewall.ID
	id := b.want("", "POST /servers", order("a", at(`,"firewalls":[{"firewall":%d}]`, direct))).Server.ID
	server := at(`[{"type":"server","server":{"id":%d}}]}`, id)
	b.equal("behind an empty firewall", filter(), "true []")
	b.want("firewall_already_applied", at("POST /firewalls/%d/actions/apply_to_resources", direct), `{"apply_to":`+server)
	b.want("resource_in_use", at("DELETE /firewalls/%d", direct), "")

	b.want("", at("PUT /servers/%d", id), `{"labels":{"web":""}}`)
	b.equal("with the label", filter(), "true [{udp 5 6 [10.0.0.0/8]}]")
	b.equal("applied to", b.want("", at("GET /firewalls/%d", byLabel), "").Firewall.AppliedTo[0].AppliedToResources[0].Server.ID, id)
	b.want("firewall_managed_by_label_selector", at("POST /firewalls/%d/actions/remove_from_resources", byLabel), `{"remove_from":`+server)

	b.want("", at("PUT /servers/%d", id), `{"labels":{}}`)
	b.want("", at("POST /firewalls/%d/actions/remove_from_resources", direct), `{"remove_from":`+server)
	b.equal("behind none", filter(), "false []")
	b.want("", at("DELETE /firewalls/%d", direct), "")

	for i := range 5 {
		b.want("", "POST /firewalls", fmt.Sprintf(`{"name":"f%d","apply_to":%s`, i, server))
	}
	b.want("resource_limit_exceeded", "POST /firewalls", `{"name":"sixth","apply_to":`+server)
}
