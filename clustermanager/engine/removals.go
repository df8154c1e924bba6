package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/hk/hk/clustermanager/desired"
	"github.com/hk/hk/clustermanager/kube"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/clustermanager/steps"
	"github.com/hk/hk/clustermanager/topology"
	"github.com/hk/hk/provisioner"
)

// ElectionTime is how long the API may fail after a master's death, while balancers and etcd find the others.
const ElectionTime = 20 * time.Second

// going returns the nodes that this request removes, now or in their turn, and those that an earlier one began to remove.
func (ch *Change) going() []state.Node {
	s := ch.State()
	var later []string
	if ch.traits.Reconciles {
		later = topology.Outdated(s.Spec, s.Nodes)
	}
	return s.Where(func(n state.Node) bool { return n.Leaving || slices.Contains(later, n.Name) })
}

// newlyGoing reports whether no earlier request has had consent for the removal of a node that goes.
func (ch *Change) newlyGoing(n state.Node) bool {
	before := ch.Before.Node(n.Name)
	return !n.Leaving || before != nil && !before.Leaving
}

// observeVolumes finds the volumes on the nodes that go. It leaves Seen.Volumes nil if the API cannot say.
func (ch *Change) observeVolumes(ctx context.Context) error {
	going := slices.DeleteFunc(ch.going(), func(n state.Node) bool { return !n.HasKubelet() })
	masters := func() []state.Node {
		return ch.State().Where(func(n state.Node) bool { return n.IsMaster() && n.Member() && ch.Facts(n.Name) != nil })
	}
	began := time.Now()
	settled := func() bool {
		ch.Seen.Volumes = nil
		if ch.Seen.Nodes != nil {
			ch.Seen.Volumes, ch.Seen.APIError = ch.volumesOn(ctx, going)
		}
		return ch.Seen.Volumes != nil || len(going) == 0 || len(masters()) == 0 || time.Since(began) > ElectionTime
	}
	if settled() {
		return nil
	}
	return wait.PollUntilContextCancel(ctx, 2*time.Second, false, func(ctx context.Context) (bool, error) {
		for _, n := range masters() {
			_, _ = ch.Refresh(ctx, n) // one that has fallen silent is passed over by ObserveAPI
		}
		ch.ObserveAPI(ctx)
		return settled(), nil
	})
}

// observeMovable finds the replacements that may leave a location that is sold out. One stays if the API cannot say.
func (ch *Change) observeMovable(ctx context.Context) error {
	ch.Seen.Movable = map[string]bool{}
	for _, n := range ch.State().Where(func(n state.Node) bool { return n.Replaces != "" && n.Server == nil }) {
		ch.Seen.Movable[n.Name] = !n.HasKubelet() || ch.movable(ctx, n.Replaces)
	}
	return nil
}

// movable reports whether the API says that no volume holds a node's successor in its location.
func (ch *Change) movable(ctx context.Context, name string) bool {
	if ch.Seen.Nodes == nil {
		return false
	}
	api, err := ch.API(ctx)
	if err != nil {
		return false
	}
	held, err := api.HoldsLocation(ctx, name, ch.Seen.Nodes[name])
	return err == nil && !held
}

func (ch *Change) volumesOn(ctx context.Context, nodes []state.Node) (map[string][]kube.Volume, error) {
	api, err := ch.API(ctx)
	if err != nil {
		return nil, err
	}
	volumes := map[string][]kube.Volume{}
	for _, n := range nodes {
		object, registered := ch.Seen.Nodes[n.Name]
		if !registered && !n.Member() {
			continue
		} else if !registered {
			object = kube.Unregistered(n.Name)
		}
		if volumes[n.Name], err = api.Volumes(ctx, object); err != nil {
			return nil, err
		}
	}
	return volumes, nil
}

// checkRemovals refuses to lose nodes or data without the flag that says so.
func (ch *Change) checkRemovals() error {
	var nodes, unseen, data []string
	// The steps look at the autoscaler's nodes, and keep those that have data.
	for _, n := range slices.DeleteFunc(ch.going(), func(n state.Node) bool { return ch.Seen.Gone[n.Name] || n.Automatic && n.Leaving }) {
		data = append(data, steps.LocalClaims(ch.Seen.Volumes[n.Name], n.Name)...)
		if ch.newlyGoing(n) && !n.Spare && (n.Server != nil || n.Stage != state.Planned) {
			nodes = append(nodes, n.Name)
		}
		// One that is on its way out already must not block the run that repairs the API. Its steps look again.
		if ch.newlyGoing(n) && ch.Seen.Volumes == nil && n.Member() && n.HasKubelet() {
			unseen = append(unseen, n.Name)
		}
	}

	var claims []string
	for _, r := range desired.Unwanted(ch.State()) {
		if ch.changesAddons() {
			claims = append(claims, ch.Seen.Releases[r.Key()].Claims...)
		}
	}

	if len(nodes) > 0 && ch.traits.ReplacesData {
		return provisioner.Refusef("a restore deletes no server, and this file would remove %s: apply that change afterwards", strings.Join(nodes, ", "))
	}
	var lacks []error
	if len(claims) > 0 && !ch.options.DeleteData {
		lacks = append(lacks, fmt.Errorf("this deletes the volumes %s with their addon, which needs --delete-data", strings.Join(claims, ", ")))
	}
	if len(nodes) > 0 && ch.traits.Reconciles && !ch.options.AllowDestroy {
		lacks = append(lacks, fmt.Errorf("this removes %s, which needs --allow-destroy", strings.Join(nodes, ", ")))
	}
	if len(data) > 0 && !ch.options.DeleteData {
		lacks = append(lacks, steps.ErrLosesData(data))
	}
	if len(unseen) > 0 && !ch.options.DeleteData {
		lacks = append(lacks, fmt.Errorf("hk cannot see whether there are local volumes on %s (%w): repair the API with hk cluster apply %s, or pass --delete-data",
			strings.Join(unseen, ", "), ch.Seen.APIError, ch.Name()))
	}
	if !ch.options.DryRun {
		return provisioner.Refuse(errors.Join(lacks...))
	}
	for _, lack := range lacks {
		ch.warnings = append(ch.warnings, lack.Error())
	}
	return nil
}
