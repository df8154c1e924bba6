package inspect

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/hk/hk/clustermanager/catalogue"
	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/desired"
)

// Addon is one that a cluster has, or could have.
type Addon struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	// Status is Helm's, such as deployed or failed. Else it is missing or, in the catalogue, available.
	Status   string `json:"status"`
	Revision int    `json:"revision"`
	Version  string `json:"version"`
	About    string `json:"about"`
	// Tested says that it is the catalogue's, and has run in hk's lab.
	Tested bool `json:"tested"`
}

// ListAddons lists a cluster's, if one is named, and then the rest of the catalogue.
func ListAddons(ctx context.Context, env *cluster.Env, name string) ([]Addon, error) {
	var addons []Addon
	if name != "" {
		c, _, err := env.Enter(ctx, name)
		if err != nil {
			return nil, err
		}
		defer c.Close()
		if c.ObserveAPI(ctx); c.Seen.APIError != nil {
			return nil, c.Seen.APIError
		}
		for _, a := range c.State().Addons() {
			seen := c.Seen.Releases[desired.Record(a).Key()]
			entry := c.State().Catalogue[a.Name]
			addons = append(addons, Addon{a.Name, a.In(), cmp.Or(seen.Status, "missing"), seen.Revision, a.Chart.Version, cmp.Or(entry.About, a.Source()), entry.Tested})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(catalogue.All())) {
		entry := catalogue.All()[name]
		if !entry.CNI && !catalogue.HoldsSecret(name, entry) && !slices.ContainsFunc(addons, func(a Addon) bool { return a.Name == name }) {
			addons = append(addons, Addon{name, entry.Namespace, "available", 0, entry.Chart.Version, entry.About, entry.Tested})
		}
	}
	return addons, nil
}
