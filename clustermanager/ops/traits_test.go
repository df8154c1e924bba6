package ops

import (
	"testing"

	"github.com/hk/hk/clustermanager/state"
)

// A state names its unfinished operation, which a later hk must finish as it was begun.
func TestStoredNamesKeepTheirTraits(t *testing.T) {
	for name, want := range map[state.Command]state.Traits{
		"create":         {Scope: state.WholeCluster, Creates: true},
		"apply":          {Scope: state.WholeCluster, Reconciles: true, AdvancesRotation: true},
		"upgrade":        {Scope: state.WholeCluster, NewestVersions: true},
		"backup restore": {Scope: state.WholeCluster, ReplacesData: true},
		"remove-node":    {PassesDeadNodes: true},
		"replace-node":   {PassesDeadNodes: true, ReplacesNode: true},
		"patch":          {Turn: state.Patch},
		"reboot":         {Turn: state.Reboot},
		"restart":        {Turn: state.Restart},
		"certs renew":    {Scope: state.Certificates},
		"rotate":         {Scope: state.Certificates, AdvancesRotation: true},
		"addon":          {Scope: state.OneAddon},
		"mend":           {Scope: state.SafeRepairs, Disposable: true},
		"power-cycle":    {Scope: state.PowerOnly},
		"autoscale":      {Autoscales: true},
		"delete":         {Final: true},
	} {
		if got := name.Traits(); got != want {
			t.Errorf("%s has %+v, want %+v", name, got, want)
		}
	}
	if got := [...]state.Command{addWorkerCommand, addMasterCommand, scaleCommand}; got != [...]state.Command{"add-worker", "add-master", "scale"} {
		t.Errorf("the operations without traits are called %q", got)
	}
}
