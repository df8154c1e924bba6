package ops

import (
	"errors"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
)

var forgetCommand = state.Define("forget", state.Traits{})

// Forget drops what this machine knows of a cluster, and nothing else. Backups stay.
func Forget(env *cluster.Env, name string, force bool) error {
	c, err := env.Begin(name, forgetCommand)
	if err != nil {
		return err
	}
	defer c.Close()
	switch s, err := env.Store.Load(name); {
	case errors.Is(err, state.ErrNoCluster):
		return errors.Join(provisioner.Refusef("%s is not known here", name), env.Unadoptable(name))
	case err == nil && s.Operation != nil && !force:
		return provisioner.Refusef("the %s of %s is not finished, and the masters may not know all of its servers: finish it first, or pass --force", s.Operation.Kind, name)
	}
	return env.DropLocal(name)
}
