package ops

import (
	"context"
	"slices"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/provisioner"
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
		if cloud, pools := s.Spec.Cloud(provider); len(machines) > 0 {
			// A pool that has left the file still has its servers.
			_, before := ch.Before.Spec.Cloud(provider)
			for name, pool := range before {
				if pools[name] == nil {
					pools[name] = pool
				}
			}
			cloud.Terraform(&module, ch.CloudIdentity(provider, s), pools, machines)
		}
	}
	return module.Bytes(), nil
}
