package steps

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/desired"
	"github.com/hk/hk/clustermanager/events"
	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/wireguard"
)

// Input is all that steps know of the change that they belong to.
type Input struct {
	Graph  graph.Graph
	Values spec.Values
	// Source is the backup of a restore.
	Source *Source
	Events *events.Service
	Lease  *cluster.Lease
	Began  time.Time
	// Warned has the warnings that the plan showed already.
	Warned []string
	// Whole says that the change is about all of the cluster, and FinalMinor is the Kubernetes that it ends with.
	Whole      bool
	FinalMinor uint

	DeleteData   bool
	DrainTimeout time.Duration
}

// Round runs the steps of one plan, and holds what they leave for later ones beyond the state.
type Round struct {
	Cluster
	Input
	Live *state.Live
	// Seen is the observation that the plan was made from. Facts has newer ones of the nodes.
	Seen   cluster.Observation
	Clouds map[string]provisioner.Provider

	// before is the state that the plan was made from.
	before *state.State
	// own guards peerLists and applied.
	own       sync.Mutex
	peerLists map[string]*wireguard.PeerList
	applied   map[[2]string]bool
	sums      sync.Mutex
	peerList  desired.PeerLists
	// sending counts the peers that are on their way to nodes.
	sending *semaphore.Weighted
	// nextHostKeys has the host key script's variables for each server that this round ordered.
	nextHostKeys sync.Map
	// offers has the sums of the images of each node that offers its downloads.
	offers  sync.Map
	lowered atomic.Bool
}

// NewRound describes the nodes to whoever follows the events.
func NewRound(c *cluster.Cluster, in Input) *Round {
	r := &Round{
		Cluster: c, Input: in, Live: c.Live, Seen: c.Seen, Clouds: c.Clouds, before: c.State(),
		peerLists: map[string]*wireguard.PeerList{}, applied: map[[2]string]bool{}, sending: semaphore.NewWeighted(peersInFlight),
	}
	s := c.State()
	peerList := r.peerList.Of(s)
	for _, n := range s.Nodes {
		r.describe(n)
		if facts := r.Facts(n.Name); facts != nil && facts.Mesh != nil && facts.Mesh.Peers == peerList.Digest(n.MeshKey) {
			r.peerLists[n.Name] = peerList
		}
	}
	return r
}

// LoweredMTU reports whether a step has lowered the mesh's MTU, so that the other nodes need another round.
func (r *Round) LoweredMTU() bool { return r.lowered.Load() }

func (r *Round) describe(n state.Node) {
	r.Events.Publish(events.Event{Node: n.Name, Status: events.Described, Roles: n.RoleNames(), Address: n.Address})
}

// Do runs one step.
func (r *Round) Do(ctx context.Context, step *graph.Step) error {
	limit := stepTimeout + r.DrainTimeout
	if slow, is := step.Action.(interface{ timeout() time.Duration }); is {
		limit = slow.timeout()
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	t := task{Round: r, step: step, pause: new(sync.Once)}
	if n := r.State().Node(step.Node); n != nil {
		t.n = *n
	}
	return step.Action.(action).run(ctx, t)
}
