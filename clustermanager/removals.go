package clustermanager

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hk/hk/clustermanager/kube"
	"github.com/hk/hk/clustermanager/plan"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/clustermanager/topology"
	"github.com/hk/hk/provisioner"
)

// electionTime is how long the API may fail after a master's death, while balancers and etcd find the others.
const electionTime = 20 * time.Second

// going returns the nodes that this request removes, now or in their turn, and those that an earlier one began to remove.
func (ch *Change) going() []state.Node {
	s := ch.state()
	var later []string
	if ch.command == state.Apply {
		later = topology.Outdated(s.Spec, s.Nodes)
	}
	return s.Where(func(n state.Node) bool { return n.Leaving || slices.Contains(later, n.Name) })
}

// newlyGoing reports whether no earlier request has had consent for the removal of a node that goes.
func (ch *Change) newlyGoing(n state.Node) bool {
	before := ch.before.Node(n.Name)
	return !n.Leaving || before != nil && !before.Leaving
}

// observeVolumes finds the volumes on the nodes that go. It leaves seen.Volumes nil if the API cannot say.
func (ch *Change) observeVolumes(ctx context.Context) error {
	going := slices.DeleteFunc(ch.going(), func(n state.Node) bool { return !n.HasKubelet() })
	for began := time.Now(); ; {
		ch.seen.Volumes = nil
		if ch.seen.Nodes != nil {
			ch.seen.Volumes, ch.seen.APIError = ch.volumesOn(ctx, going)
		}
		masters := ch.state().Where(func(n state.Node) bool { return n.IsMaster() && n.Member() && ch.facts(n.Name) != nil })
		if ch.seen.Volumes != nil || len(going) == 0 || len(masters) == 0 || time.Since(began) > electionTime {
			return nil
		}
		if err := provisioner.Sleep(ctx, 2*time.Second); err != nil {
			return err
		}
		for _, n := range masters {
			_, _ = ch.refresh(ctx, n) // one that has fallen silent is passed over by observeAPI
		}
		ch.observeAPI(ctx)
	}
}

func (ch *Change) volumesOn(ctx context.Context, nodes []state.Node) (volumes map[string][]kube.Volume, err error) {
	volumes = map[string][]kube.Volume{}
	for _, n := range nodes {
		if object, registered := ch.seen.Nodes[n.Name]; registered {
			if volumes[n.Name], err = ch.api.Volumes(ctx, object); err != nil {
				return nil, err
			}
		}
	}
	return volumes, nil
}

func localClaims(volumes []kube.Volume, node string) (claims []string) {
	for _, volume := range volumes {
		if volume.Local {
			claims = append(claims, volume.Claim+" on "+node)
		}
	}
	return claims
}

func errLosesData(claims []string) error {
	return fmt.Errorf("this loses the data of the local volumes %s, which needs --delete-data", strings.Join(claims, ", "))
}

// checkRemovals refuses to lose nodes or data without the flag that says so.
func (ch *Change) checkRemovals() error {
	var nodes, unseen, data []string
	for _, n := range slices.DeleteFunc(ch.going(), func(n state.Node) bool { return ch.seen.Gone[n.Name] }) {
		data = append(data, localClaims(ch.seen.Volumes[n.Name], n.Name)...)
		if ch.newlyGoing(n) && (n.Server != nil || n.Stage != state.Planned) {
			nodes = append(nodes, n.Name)
		}
		// One that is on its way out already must not block the run that repairs the API. Its steps look again.
		if ch.newlyGoing(n) && ch.seen.Volumes == nil && n.Member() && n.HasKubelet() {
			unseen = append(unseen, n.Name)
		}
	}

	var claims []string
	for _, r := range plan.Unwanted(ch.state()) {
		if ch.whole() || ch.command == state.Addon {
			claims = append(claims, ch.seen.Releases[r.Key()].Claims...)
		}
	}

	if len(nodes) > 0 && ch.command == state.RestoreBackup {
		return refusef("a restore deletes no server, and this file would remove %s: apply that change afterwards", strings.Join(nodes, ", "))
	}
	var lacks []error
	if len(claims) > 0 && !ch.options.DeleteData {
		lacks = append(lacks, fmt.Errorf("this deletes the volumes %s with their addon, which needs --delete-data", strings.Join(claims, ", ")))
	}
	if len(nodes) > 0 && ch.command == state.Apply && !ch.options.AllowDestroy {
		lacks = append(lacks, fmt.Errorf("this removes %s, which needs --allow-destroy", strings.Join(nodes, ", ")))
	}
	if len(data) > 0 && !ch.options.DeleteData {
		lacks = append(lacks, errLosesData(data))
	}
	if len(unseen) > 0 && !ch.options.DeleteData {
		lacks = append(lacks, fmt.Errorf("hk cannot see whether there are local volumes on %s (%w): repair the API with hk cluster apply %s, or pass --delete-data",
			strings.Join(unseen, ", "), ch.seen.APIError, ch.name()))
	}
	if !ch.options.DryRun {
		return provisioner.Refuse(errors.Join(lacks...))
	}
	for _, lack := range lacks {
		ch.warnings = append(ch.warnings, lack.Error())
	}
	return nil
}

// checkVolumes looks at a departing node's volumes again, since the plan may be old, or was made without the API.
func (t task) checkVolumes(ctx context.Context) error {
	if !t.n.Leaving || t.options.DeleteData || t.seen.Gone[t.n.Name] {
		return nil
	}
	return t.withAPI(ctx, apiTimeout, "the API to list its volumes", func(api *kube.Client) error {
		object, err := api.Node(ctx, t.n.Name)
		if apierrors.IsNotFound(err) {
			return nil
		} else if err != nil {
			return err
		}
		volumes, err := api.Volumes(ctx, object)
		if claims := localClaims(volumes, t.n.Name); len(claims) > 0 {
			return final{errLosesData(claims)}
		}
		return err
	})
}
