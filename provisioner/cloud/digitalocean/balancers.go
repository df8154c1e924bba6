package digitalocean

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/digitalocean/godo"

	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/cloud"
	tf "github.com/hk/hk/provisioner/terraform"
)

// idleSeconds is the most that DigitalOcean allows.
const idleSeconds = 600

func (d *driver) balancerKind() cloud.Kind {
	return cloud.Handler[godo.LoadBalancer]{
		Name: "load balancer", Stage: cloud.Balancers, Also: cloud.Members, Found: &d.balancers, HCL: d.writeBalancers,
		List: func(ctx context.Context) (_ []godo.LoadBalancer, err error) {
			d.allBalancers, err = all(ctx, d.api.LoadBalancers.List)
			return d.allBalancers, err
		},
		Identify: func(b godo.LoadBalancer) cloud.Identity { return named(b.ID, b.Name) },
		Want: func(stage cloud.Stage) []cloud.Wanted[godo.LoadBalancer] {
			return cloud.WantBalancers(d.Scope, stage, provisioner.Price{}, d.createBalancer, func(b godo.LoadBalancer, order provisioner.BalancerOrder) []cloud.Change {
				return d.repairs(stage, b, order)
			})
		},
		Surplus: func(b godo.LoadBalancer) []cloud.Change {
			return cloud.RemoveBalancer(b.Name, func(ctx context.Context) error {
				if err := d.deleteTags(ctx, []string{d.tag(named(b.ID, b.Name).Key)}); err != nil {
					return err
				}
				return done(d.api.LoadBalancers.Delete(ctx, b.ID))
			})
		},
	}
}

// form aims at a tag, since a balancer takes only ten droplets by their ids. It has the one health check that a balancer can have on the first listener.
func (d *driver) form(order provisioner.BalancerOrder) *godo.LoadBalancerRequest {
	first := order.Listeners[0]
	form := &godo.LoadBalancerRequest{
		Name: d.name(string(order.Purpose)), Region: d.region, Type: godo.LoadBalancerTypeRegional, SizeUnit: 1, VPCUUID: d.network().ID,
		Tag: d.tag(string(order.Purpose)), EnableProxyProtocol: first.ProxyProtocol, HTTPIdleTimeoutSeconds: new(uint64(idleSeconds)),
		HealthCheck: &godo.HealthCheck{Protocol: "tcp", Port: first.Target, CheckIntervalSeconds: cloud.CheckEvery, ResponseTimeoutSeconds: 3, HealthyThreshold: 2, UnhealthyThreshold: 2},
	}
	if first.ReadyPath != "" {
		form.HealthCheck.Protocol, form.HealthCheck.Path = "https", first.ReadyPath
	}
	for _, l := range order.Listeners {
		form.ForwardingRules = append(form.ForwardingRules, godo.ForwardingRule{EntryProtocol: "tcp", EntryPort: l.Port, TargetProtocol: "tcp", TargetPort: l.Target})
	}
	return form
}

func (d *driver) createBalancer(ctx context.Context, order provisioner.BalancerOrder) error {
	if err := d.createTag(ctx, d.tag(string(order.Purpose))); err != nil {
		return err
	}
	return failure(d.api.LoadBalancers.Create(ctx, d.form(order)))
}

func (d *driver) awaitBalancer(ctx context.Context, b godo.LoadBalancer) error {
	return cloud.Await(ctx, "load balancer "+b.Name, func(ctx context.Context) (bool, error) {
		now, _, err := d.api.LoadBalancers.Get(ctx, b.ID)
		if err == nil && now.Status == "errored" {
			err = errors.New("it has failed: delete it in the control panel, and try again")
		}
		return err == nil && now.Status == "active", err
	})
}

func (d *driver) repairs(stage cloud.Stage, b godo.LoadBalancer, order provisioner.BalancerOrder) []cloud.Change {
	form, check := d.form(order), cmp.Or(b.HealthCheck, &godo.HealthCheck{})
	if b.Status != "active" && stage == cloud.Balancers {
		return []cloud.Change{cloud.Repair(func(ctx context.Context) error { return d.awaitBalancer(ctx, b) }, "load balancer %s is %s", b.Name, b.Status)}
	}
	otherPorts := cloud.Differ(b.ForwardingRules, form.ForwardingRules) || b.EnableProxyProtocol != form.EnableProxyProtocol
	otherCheck := check.Protocol != form.HealthCheck.Protocol || check.Port != form.HealthCheck.Port || check.Protocol != "tcp" && check.Path != form.HealthCheck.Path
	return append(cloud.If(stage == cloud.Balancers && (otherPorts || otherCheck || b.Tag != form.Tag), cloud.Repair(func(ctx context.Context) error {
		next := b.AsRequest() // a request replaces all, and the rest may be the user's
		next.ForwardingRules, next.HealthCheck, next.EnableProxyProtocol, next.Tag, next.DropletIDs = form.ForwardingRules, form.HealthCheck, form.EnableProxyProtocol, form.Tag, nil
		if next.SizeUnit > 0 { // it takes only one of the two
			next.SizeSlug = ""
		}
		return failure(d.api.LoadBalancers.Update(ctx, b.ID, next))
	}, "load balancer %s: set its ports, its health check and its tag", b.Name).Interrupting()), d.members(order)...)
}

func (d *driver) members(order provisioner.BalancerOrder) (changes []cloud.Change) {
	tag := d.tag(string(order.Purpose))
	for i, s := range d.servers {
		serves := tagsOf(s).Serves(order)
		changes = append(changes, cloud.If(s.Status != "new" && serves != slices.Contains(s.Tags, tag), cloud.Repair(func(ctx context.Context) error {
			err := cloud.UnlessGone(d.setTag(ctx, tag, serves, s))
			if err == nil { // after a success, the reconciler lists only the balancers again
				d.servers[i].Tags = cloud.Where(append(slices.Clone(s.Tags), tag), func(other string) bool { return serves || other != tag })
			}
			return err
		}, "load balancer for %s %s %s", order.Purpose, map[bool]string{true: "lacks", false: "also has"}[serves], s.Name))...)
	}
	return changes
}

func (d *driver) writeBalancers(m *tf.Module) {
	for _, order := range d.Cluster.Balancers {
		form := d.form(order)
		b := d.resource(m, "digitalocean_loadbalancer", string(order.Purpose)).Set("region", tf.Text(d.region)).Set("type", tf.Text(form.Type)).
			Set("vpc_uuid", d.networkBlock().Ref("id")).Set("enable_proxy_protocol", tf.Bool(form.EnableProxyProtocol)).Set("http_idle_timeout_seconds", tf.Number(idleSeconds)).
			Set("droplet_tag", m.Resource("digitalocean_tag", d.Cluster.Name, string(order.Purpose)).Set("name", tf.Text(form.Tag)).Ref("name"))
		for _, r := range form.ForwardingRules {
			b.Nested("forwarding_rule").Set("entry_protocol", tf.Text("tcp")).Set("entry_port", tf.Number(r.EntryPort)).Set("target_protocol", tf.Text("tcp")).Set("target_port", tf.Number(r.TargetPort))
		}
		check := form.HealthCheck
		b.Nested("healthcheck").Set("protocol", tf.Text(check.Protocol)).Set("port", tf.Number(check.Port)).Set("path", tf.Text(check.Path)).
			Set("check_interval_seconds", tf.Number(check.CheckIntervalSeconds)).Set("response_timeout_seconds", tf.Number(check.ResponseTimeoutSeconds)).
			Set("healthy_threshold", tf.Number(check.HealthyThreshold)).Set("unhealthy_threshold", tf.Number(check.UnhealthyThreshold))
		m.Balancer(string(order.Purpose), b.Ref("ip"))
	}
}
