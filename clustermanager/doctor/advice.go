package doctor

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/hk/hk/clustermanager/catalogue"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
)

// advise names what works as it was asked to, and is unwise in production.
func (e Exam) advise(r *Report) {
	advise := func(check, problem, remedy string, nodes ...string) {
		r.Advice = append(r.Advice, Finding{check, append([]string{}, nodes...), problem, remedy})
	}
	c := e.State.Spec
	if c.Count(spec.Master) == 1 {
		advise("masters", "the cluster has one master, and no API while that is down", "give it three, with "+e.command("add-master")+" or in the cluster file")
	}
	if c.Backups.Schedule == "" {
		advise("backups", "no backups are scheduled", "set backups.schedule and backups.s3, and apply")
	} else if c.Backups.S3 == (spec.S3{}) {
		advise("backups", "the scheduled backups are only on the masters, and are lost with them", "set backups.s3, and apply")
	}
	everyone := func(source netip.Prefix) bool { return source.Bits() == 0 }
	if slices.ContainsFunc(c.Access.SSHSources(), everyone) {
		advise("access", "SSH is open to everyone", "list your ranges in access.ssh, or set access.mode to mesh, and apply")
	}
	if c.API.LoadBalancer != nil {
		advise("access", "the API is open to everyone, through its load balancer", "use api.hostname with dns in the balancer's place, which goes with access.api")
	} else if slices.ContainsFunc(c.Access.APISources(), everyone) {
		advise("access", "the API is open to everyone", "list your ranges in access.api, or set access.mode to mesh, and apply")
	}
	for _, n := range e.State.Where(func(n state.Node) bool { return n.HasKubelet() && e.Seen.Facts[n.Name] != nil }) {
		existing := e.Seen.Facts[n.Name].Existing
		for _, file := range existing.NoForwarding {
			advise("network", file+" turns forwarding off at each boot, and outranks hk's setting", "remove that line", n.Name)
		}
		if files := existing.PreferredCNIConfigs(); len(files) > 0 && c.Network.PodNetwork() == spec.MeshCNI {
			advise("network", "containerd uses "+files[0]+" in place of hk's pod network", "remove it, unless it is that of a plugin such as Multus, which you installed", n.Name)
		}
	}
	for _, d := range c.DefaultAddons() {
		if _, has := e.State.Addons().Find(d.Name); !has && e.State.SwitchOf(d) == "" && !e.State.Replaced(d.Name) {
			advise("addons", "it lacks "+d.Name+", which new clusters have: "+strings.TrimSuffix(catalogue.All()[d.Name].About, "."),
				"set "+d.Key+" to on and apply, or to off to do without")
		}
	}
	if _, pinned := e.State.Catalogue[catalogue.PolicyEnforcer]; pinned && !e.State.FailsClosed() {
		advise("addons", "NetworkPolicy is not enforced while its enforcer restarts", "set network.policy to on, and apply")
	}
	if claims := e.Unserved.Claims; len(claims) > 0 {
		advise("storage", "no StorageClass provides a volume for these claims: "+strings.Join(claims, ", "), "set storage.local to on, install a storage addon that hk cluster addon list shows, or name a class that exists")
	}
	if services := e.Unserved.Services; len(services) > 0 {
		advise("services", "these Services of the type LoadBalancer have no address: "+strings.Join(services, ", "), "put them behind an ingress controller and ingress.loadBalancer, or install a controller that gives them one")
	}
}
