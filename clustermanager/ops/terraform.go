package ops

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/desired"
	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/dns"
	"github.com/hk/hk/provisioner/terraform"
)

// Terraform returns the HCL of a cluster's cloud resources, as its spec or the
// file wants them. Servers that exist stay as they are, and so do those of
// nodes that are to leave, until they have.
func Terraform(ctx context.Context, env *cluster.Env, name string, file *spec.Cluster, options engine.Options) ([]byte, error) {
	if file != nil {
		file = new(file.Clone())
		file.Infrastructure = spec.External
	}
	options.DryRun, options.NodesOnly = true, true
	ch, err := ApplyOrPreview(ctx, env, name, file, options)
	if err != nil {
		return nil, err
	}
	defer ch.Close()
	s := ch.State()
	if !s.Spec.IsExternal() {
		return nil, provisioner.Refusef("hk made the infrastructure of %s, and Terraform would make a second one", name)
	} else if len(s.Providers) == 0 {
		return nil, provisioner.Refusef("%s has no cloud pool, so there is nothing for Terraform to make", name)
	}
	var module terraform.Module
	for _, provider := range slices.Sorted(slices.Values(s.Providers)) {
		machines, err := ch.WantedMachines(ctx, provider)
		if err != nil {
			return nil, err
		}
		// A pool that has left the file still has its servers.
		leaving := *s
		leaving.Spec.Pools = slices.Clone(s.Spec.Pools)
		for _, pool := range ch.Before.Spec.Pools {
			if _, stays := s.Spec.Pool(pool.Name); !stays {
				pool.Count, pool.Roles = 0, nil
				leaving.Spec.Pools = append(leaving.Spec.Pools, pool)
			}
		}
		cloud, err := ch.Cloud(provider, &leaving)
		if err != nil {
			return nil, err
		} else if len(machines) > 0 {
			cloud.Terraform(&module, machines)
		}
	}
	if s.Spec.DNS != nil {
		if err := ch.Seen.DNS.Err; err != nil {
			return nil, fmt.Errorf("hk cannot see whether the cluster's names are free: %w", err)
		}
		for _, hostname := range s.Spec.Hostnames() {
			if r := ch.Seen.DNS.Records[hostname]; r.Foreign != "" {
				return nil, dns.Taken(hostname, r)
			}
		}
		writeRecords(&module, ch.Seen.DNS.Zone, s)
	}
	return module.Bytes(), nil
}

// writeRecords points each name at what the module makes, and at the addresses of the user's own hosts.
func writeRecords(module *terraform.Module, zone dns.Zone, s *state.State) {
	for _, name := range s.Spec.Hostnames() {
		target, v4, v6 := desired.ModuleTargetOf(s, name), terraform.Fields{}, terraform.Fields{}
		v4["balancer"], v6["balancer"] = module.BalancerAddresses(string(target.Balancer))
		for _, n := range target.Nodes[:min(len(target.Nodes), desired.MostAddresses)] {
			switch address := target.Address(n); {
			case !target.InMesh && module.NodeAddress(n.Name) != nil:
				v4[n.Name] = module.NodeAddress(n.Name)
			case address.Is4():
				v4[n.Name] = terraform.Text(address.String())
			case address.Is6():
				v6[n.Name] = terraform.Text(address.String())
			}
		}
		for _, values := range []terraform.Fields{v4, v6} {
			maps.DeleteFunc(values, func(_ string, v terraform.Value) bool { return v == nil })
		}
		zone.WriteHCL(module, name, v4, v6)
	}
}
