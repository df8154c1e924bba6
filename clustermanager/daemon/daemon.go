// Package daemon keeps clusters healthy. Each has a keeper, which looks,
// decides, and makes its changes by the same path as any command.
package daemon

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/hk/hk/clustermanager"
	"github.com/hk/hk/clustermanager/inspect"
	"github.com/hk/hk/clustermanager/spec"
)

// DefaultInterval is the time from one observation of a cluster to the next.
const DefaultInterval = time.Minute

// Config is what a daemon is told.
type Config struct {
	Interval time.Duration
	// CloudEvery is how many observations share one at the cloud, while nothing changes.
	CloudEvery int
	// Cluster, if set, is the only one to keep, and File the path of its file.
	Cluster, File string
	// DryRun only looks and reports.
	DryRun bool
	// Webhook is a URL, and may be a secret.
	Webhook string
	Log     *slog.Logger
}

// Daemon is safe for concurrent use.
type Daemon struct {
	Config
	manager *clustermanager.Manager
	journal *journal
	metrics *metrics

	mu      sync.Mutex
	keepers map[string]*keeper
}

// New returns a daemon that has yet to be Run.
func New(manager clustermanager.Manager, config Config) *Daemon {
	manager.Daemon = true
	d := &Daemon{Config: config, manager: &manager, keepers: map[string]*keeper{}, journal: newJournal(config.Log)}
	d.metrics = newMetrics(d.Reports)
	return d
}

// Run works until ctx ends. A change that is under way then stops as after Ctrl-C, for the next daemon to finish.
func (d *Daemon) Run(ctx context.Context) {
	var work sync.WaitGroup
	defer work.Wait()
	if d.Webhook != "" {
		stream := d.journal.follow(ctx, func(e Event) bool { return e.Kind != Step })
		work.Go(func() { d.post(ctx, stream) })
	}
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		d.mu.Lock()
		defer d.mu.Unlock()
		for _, name := range d.names() {
			if d.keepers[name] == nil {
				k := newKeeper(d, name)
				d.keepers[name] = k
				work.Go(func() { k.run(ctx); d.drop(name) })
			}
		}
	}, max(min(d.Interval, 10*time.Second), time.Second))
}

// names returns the clusters to keep.
func (d *Daemon) names() []string {
	if d.Cluster != "" {
		return []string{d.Cluster}
	}
	names, err := d.manager.Store.Names()
	if err != nil {
		d.Log.Error("the clusters cannot be listed", "error", err)
	}
	return slices.DeleteFunc(names, func(name string) bool { return spec.ValidName(name) != nil })
}

func (d *Daemon) drop(name string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.keepers, name)
}

// kept returns the keeper of one cluster or, for no name, of each.
func (d *Daemon) kept(name string) []*keeper {
	d.mu.Lock()
	defer d.mu.Unlock()
	var keepers []*keeper
	for _, each := range slices.Sorted(maps.Keys(d.keepers)) {
		if name == "" || name == each {
			keepers = append(keepers, d.keepers[each])
		}
	}
	return keepers
}

// Report is what the daemon knows of a cluster.
type Report struct {
	Name   string `json:"name"`
	Paused bool   `json:"paused"`
	// Doing names the change that is under way.
	Doing string `json:"doing,omitempty"`
	// ObservedAt is when Status was seen. There is neither before the first observation has succeeded.
	ObservedAt time.Time       `json:"looked,omitzero"`
	Status     *inspect.Status `json:"status,omitempty"`
	// PendingPods counts those that no pool can take, and AutoscaleNotes say why nodes stay or spares are lacking.
	PendingPods    int      `json:"pendingPods,omitempty"`
	AutoscaleNotes []string `json:"autoscaleNotes,omitempty"`
	// Notices are what is wrong now, and Events the latest that happened.
	Notices []string `json:"notices"`
	Events  []Event  `json:"events"`
}

// Reports returns one for each cluster.
func (d *Daemon) Reports() []Report {
	reports := []Report{}
	for _, k := range d.kept("") {
		k.mu.Lock()
		report := k.report
		k.mu.Unlock()
		report.Paused, report.Events = d.paused(k.name), d.journal.recent(k.name)
		reports = append(reports, report)
	}
	return reports
}
