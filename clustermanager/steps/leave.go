package steps

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hk/hk/clustermanager/events"
	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/kube"
)

// Leave takes the node out of Kubernetes, alive or dead.
type Leave struct{}

// Plan describes the step, with what becomes of the node's volumes.
func (a Leave) Plan(volumes []kube.Volume) graph.Step {
	return graph.Step{Name: "leave Kubernetes", Action: a, Changes: append(graph.Update.Of("remove its Node"), VolumeChanges(volumes)...)}
}

// VolumeChanges says what becomes of a node's volumes when it leaves.
func VolumeChanges(volumes []kube.Volume) (changes []graph.Change) {
	for _, volume := range volumes {
		if volume.Local {
			changes = append(changes, graph.Destroy.Of("the data of the local volume "+volume.Claim)...)
		} else {
			changes = append(changes, graph.Update.Of("detach the volume "+volume.Claim+", which keeps its data")...)
		}
	}
	return changes
}

func (Leave) run(ctx context.Context, t task) error {
	if err := t.checkVolumes(ctx); err != nil {
		return err
	}
	back, err := t.cameBack(ctx)
	if back {
		err = Drain{}.run(ctx, t)
	}
	if err != nil {
		return err
	}
	// Whoever goes on from the masters' copy must know the successor as a member.
	if t.n.IsMaster() {
		if err := t.ShareState(ctx); err != nil {
			return err
		}
	}
	if t.Facts(t.n.Name) != nil {
		if err := t.gate(ctx, false); err != nil {
			return err
		}
		if err := t.maintain(ctx, "leave"); err != nil {
			return err
		}
	} else if t.Seen.Gone[t.n.Name] || t.Seen.Off[t.n.Name] && !back {
		err := t.withAPI(ctx, time.Minute, "its volumes to be released", func(api *kube.Client) error { return api.MarkOutOfService(ctx, t.n.Name) })
		if err != nil && ctx.Err() == nil {
			t.tell(events.Warning, fmt.Sprintf("%s: %v. Deleting its server releases them", t.n.Name, err))
		}
	}
	return t.withAPI(ctx, apiTimeout, "the API", func(api *kube.Client) error { return api.Delete(ctx, t.n.Name) })
}

// cameBack reports whether a node that needed no drain when the plan was made has become Ready since, and so may run pods.
func (t task) cameBack(ctx context.Context) (back bool, err error) {
	if t.planned(Drain{}) || t.Seen.Gone[t.n.Name] || !t.n.Member() {
		return false, nil
	}
	err = t.withAPI(ctx, apiTimeout, "the API", func(api *kube.Client) error {
		objects, err := api.Nodes(ctx)
		was, registered := t.Seen.Nodes[t.n.Name]
		if is, found := objects[t.n.Name]; found && is.NotReady() == nil {
			// A Node stays Ready for a while after its machine has stopped.
			back = !registered || was.NotReady() != nil || was.BootID() != is.BootID()
		}
		return err
	})
	return back, err
}

// LocalClaims names the volumes whose data is on a node's own disk.
func LocalClaims(volumes []kube.Volume, node string) (claims []string) {
	for _, volume := range volumes {
		if volume.Local {
			claims = append(claims, volume.Claim+" on "+node)
		}
	}
	return claims
}

// ErrLocalVolumes is in each ErrLosesData.
var ErrLocalVolumes = errors.New("this loses the data of the local volumes")

// ErrLosesData asks for the flag that allows losing those.
func ErrLosesData(claims []string) error {
	return fmt.Errorf("%w %s, which needs --delete-data", ErrLocalVolumes, strings.Join(claims, ", "))
}

// checkVolumes looks at a departing node's volumes again, since the plan may be old, or was made without the API.
func (t task) checkVolumes(ctx context.Context) error {
	if !t.n.Leaving || t.DeleteData && !t.n.Automatic || t.Seen.Gone[t.n.Name] {
		return nil
	}
	return t.withAPI(ctx, apiTimeout, "the API to list its volumes", func(api *kube.Client) error {
		object, err := api.Node(ctx, t.n.Name)
		switch {
		case apierrors.IsNotFound(err) && !t.n.Member():
			return nil
		case apierrors.IsNotFound(err):
			object = kube.Unregistered(t.n.Name)
		case err != nil:
			return err
		}
		volumes, err := api.Volumes(ctx, object)
		if claims := LocalClaims(volumes, t.n.Name); len(claims) > 0 {
			return final{ErrLosesData(claims)}
		}
		return err
	})
}
