package steps

import (
	"context"
	"time"

	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/provisioner/etcd"
)

// Unpack checks a backup's snapshot on the node, and makes etcd's data of it beside the data in use.
type Unpack struct{}

// Plan describes the step.
func (a Unpack) Plan(backup string) graph.Step {
	return graph.Step{Name: "check snapshot", Action: a, Changes: graph.Create.Of("etcd's data, from " + backup)}
}

func (Unpack) run(ctx context.Context, t task) error {
	snapshot := t.Source.Snapshot(ctx)
	defer func() { _ = snapshot.Close() }()
	token := t.State().ID + "-" + t.Began.Format("20060102T150405")
	return etcd.Cluster{Node: t.here()}.Prepare(ctx, snapshot, t.view().Restoration(token, t.bump()))
}

// bump is what a restore adds to etcd's revision: more than the cluster can
// have written since the backup, at 100,000 writes a second. All members must
// agree on it, so it is counted to the moment that the run began.
func (r *Round) bump() int64 {
	return 1e9 + int64(max(r.Began.Sub(r.Source.Time), 0)/time.Second)*1e5
}
