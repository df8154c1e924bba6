package daemon

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/hk/hk/clustermanager/events"
)

// Kind says what an Event reports.
type Kind string

// A trouble is a Notice when it begins, and Cleared when it ends. A change is
// Began, a Step for each that ends, and then Done or Failed. Decided is one of the autoscaler's decisions.
const (
	Notice  Kind = "notice"
	Cleared Kind = "cleared"
	Began   Kind = "began"
	Step    Kind = "step"
	Done    Kind = "done"
	Failed  Kind = "failed"
	Decided Kind = "decided"
	Paused  Kind = "paused"
	Resumed Kind = "resumed"
)

// Event is one thing that a daemon saw or did.
type Event struct {
	Time    time.Time `json:"time"`
	Cluster string    `json:"cluster"`
	Kind    Kind      `json:"kind"`
	Node    string    `json:"node,omitempty"`
	Message string    `json:"message"`
}

const (
	keptEvents = 50
	// backlog is how far a follower may fall behind before it misses events.
	backlog = 1000
)

// journal logs events, keeps each cluster's latest, and hands them to followers without waiting for any.
type journal struct {
	log *slog.Logger

	mu        sync.Mutex
	latest    map[string][]Event
	followers map[chan Event]func(Event) bool
}

func newJournal(log *slog.Logger) *journal {
	return &journal{log: log, latest: map[string][]Event{}, followers: map[chan Event]func(Event) bool{}}
}

func (j *journal) add(e Event) {
	e.Time, e.Message = time.Now(), events.Printable(e.Message)
	attributes := []any{"cluster", e.Cluster, "kind", e.Kind}
	if e.Node != "" {
		attributes = append(attributes, "node", e.Node)
	}
	j.log.Log(context.Background(), map[Kind]slog.Level{Notice: slog.LevelWarn, Failed: slog.LevelError, Step: slog.LevelDebug}[e.Kind], e.Message, attributes...)

	j.mu.Lock()
	defer j.mu.Unlock()
	latest := j.latest[e.Cluster]
	j.latest[e.Cluster] = append(latest[max(len(latest)+1-keptEvents, 0):], e)
	for follower, wants := range j.followers {
		if wants(e) && len(follower) < backlog {
			follower <- e
		}
	}
}

func (j *journal) recent(cluster string) []Event {
	j.mu.Lock()
	defer j.mu.Unlock()
	return append([]Event{}, j.latest[cluster]...)
}

// follow returns the wanted events from now on, in a channel that closes when ctx ends.
func (j *journal) follow(ctx context.Context, wants func(Event) bool) <-chan Event {
	follower := make(chan Event, backlog)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.followers[follower] = wants
	context.AfterFunc(ctx, func() {
		j.mu.Lock()
		defer j.mu.Unlock()
		delete(j.followers, follower)
		close(follower)
	})
	return follower
}
