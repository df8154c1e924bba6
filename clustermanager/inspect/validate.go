package inspect

import (
	"cmp"
	"time"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/provisioner"
)

// Validate makes the checks of a loaded file that need no cloud, node or state, and returns its warnings.
func Validate(env *cluster.Env, file spec.Cluster, untestedVersion bool) ([]string, error) {
	file = env.WithDefaults(file)
	versions, err := env.NewestVersions(file, untestedVersion)
	if err := cmp.Or(file.CheckTypes(), err, versions.Check()); err != nil {
		return nil, provisioner.Refuse(err)
	}
	warnings, err := file.CheckReferences()
	for _, pool := range file.Pools {
		if pool.Terraform != nil {
			warnings = append(warnings, "not checked: the hosts of the pool "+pool.Name+", which Terraform would have to be asked for")
		}
	}
	if lopsided := file.Lopsided(); lopsided != nil { // create refuses it, and apply does not
		warnings = append(warnings, lopsided.Error())
	}
	if end := versions.EndOfLife(time.Now()); end != "" {
		warnings = append(warnings, end)
	}
	return append([]string{}, warnings...), err
}
