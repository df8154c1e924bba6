package daemon

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hk/hk/clustermanager/inspect"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
)

// longestPause is where the backing off ends.
const longestPause = 30 * time.Minute

// keeper looks after one cluster.
type keeper struct {
	*Daemon
	name  string
	woken chan struct{}

	// Only run's goroutine has these.
	monitor  *inspect.Monitor
	memory   memory
	attempts map[taskID]*attempt
	notices  map[string]string
	// watched is the last state, if its pools grow with its pods. growthWaits says that someone else was in the way of that.
	watched     *state.State
	growthWaits bool

	mu     sync.Mutex
	report Report
}

// attempt is a task that has been tried, and is still due or was a moment ago.
type attempt struct {
	pause time.Duration
	next  time.Time
	err   error
}

func newKeeper(d *Daemon, name string) *keeper {
	return &keeper{Daemon: d, name: name, woken: make(chan struct{}, 1), attempts: map[taskID]*attempt{}, report: Report{Name: name, Notices: []string{}}}
}

// wake asks for a round now, in which nothing is held back for having failed.
func (k *keeper) wake() {
	select {
	case k.woken <- struct{}{}:
	default:
	}
}

func (k *keeper) run(ctx context.Context) {
	defer k.closeMonitor()
	for ctx.Err() == nil && slices.Contains(k.names(), k.name) {
		if !k.round(ctx) {
			k.wait(ctx)
		}
	}
}

func (k *keeper) closeMonitor() {
	if k.monitor != nil {
		k.monitor.Close()
		k.monitor, k.watched = nil, nil
	}
}

// round looks, and makes at most one change. It reports whether it did.
func (k *keeper) round(ctx context.Context) bool {
	defer k.metrics.rounds.WithLabelValues(k.name).Inc()
	file, fileErr := k.readFile()
	v, err := k.observe(ctx, file)
	if ctx.Err() != nil {
		return false
	} else if err != nil {
		k.closeMonitor()
		k.memory = memory{}
		k.notice(map[string]string{"look": "the cluster cannot be looked at: " + err.Error()}, inspect.Snapshot{})
		return false
	}
	if file != nil {
		v.file, fileErr = k.edited(*file, v.State)
	}
	// Whoever paused it may be the reason that a node is down, and it gets its whole grace period afterwards.
	paused := k.paused(k.name)
	if paused {
		k.memory = memory{}
	}
	var planErr error
	if v.State.AtRest() && v.Seen.CutOff(v.State) == nil {
		v.safe, v.unsafe, planErr = v.Drift()
	}

	var scaleErr error
	if k.watched, k.growthWaits = nil, false; v.State.Spec.Elastic() && v.State.Phase == state.Established && v.Seen.CutOff(v.State) == nil {
		if v.scaling, scaleErr = k.monitor.Decide(ctx, !k.idle()); v.State.Spec.Autoscales() {
			k.watched = v.State
		}
	}
	k.update(func(r *Report) { r.PendingPods, r.AutoscaleNotes = v.scaling.UnplacedPods(), v.scaling.Notes })

	v.wanted = file
	f := k.memory.decide(v)
	for key, err := range map[string]error{"the cluster file is passed over": fileErr, "drift cannot be repaired": planErr, "the autoscaler is held up": scaleErr} {
		if err != nil {
			f.notef(key, "%s: %v", key, err)
		}
	}
	maps.DeleteFunc(k.attempts, func(id taskID, a *attempt) bool {
		return !slices.ContainsFunc(f.tasks, func(t task) bool { return t.taskID == id }) && v.Time.After(a.next.Add(a.pause))
	})
	idle := k.DryRun || paused
	var due []task
	for _, t := range f.tasks {
		switch a := k.attempts[t.taskID]; {
		case idle:
			f.notef(t.why, "due: %s", strings.TrimSuffix(t.why+": "+t.detail, ": "))
		case a == nil || v.Time.After(a.next):
			due = append(due, t)
		}
		if a := k.attempts[t.taskID]; a != nil && a.err != nil {
			f.notef("failed "+t.why, "could not %s: %v", t.why, a.err)
		}
	}
	k.notice(f.notices, v.Snapshot)
	return len(due) > 0 && k.try(ctx, due[0])
}

func (k *keeper) observe(ctx context.Context, file *spec.Cluster) (observation, error) {
	if k.monitor == nil {
		monitor, err := k.manager.Monitor(ctx, k.name, file)
		if err != nil {
			return observation{}, err
		}
		k.monitor, monitor.CloudEvery = monitor, k.CloudEvery
	}
	snapshot, err := k.monitor.Observe(ctx)
	v := observation{Snapshot: snapshot}
	if err != nil {
		return v, err
	}
	if !k.DryRun {
		if err := k.manager.Remember(snapshot.State); err != nil && !errors.Is(err, state.ErrBusy) {
			v.Status.Warnings = append(v.Status.Warnings, err.Error())
		}
	}
	return v, nil
}

// try does a task. Each time that the same one is due again, it waits twice as long.
func (k *keeper) try(ctx context.Context, t task) bool {
	k.update(func(r *Report) { r.Doing = t.why })
	defer k.update(func(r *Report) { r.Doing = "" })
	began, err := k.change(ctx, t)
	if ctx.Err() != nil {
		return false
	} else if errors.Is(err, state.ErrBusy) || errors.Is(err, errPaused) {
		k.growthWaits = t.grows
		k.Log.Info("waiting to "+t.why, "cluster", k.name, "reason", err.Error())
		return false
	}

	a := &attempt{pause: k.Interval, err: err}
	if last := k.attempts[t.taskID]; last != nil {
		a.pause = min(2*last.pause, max(longestPause, k.Interval))
	}
	if t.rest > 0 && err == nil {
		a.pause = t.rest
	}
	a.next, k.attempts[t.taskID] = time.Now().Add(a.pause), a
	outcome := Done
	if err != nil {
		outcome = Failed
		k.tell(Failed, fmt.Sprintf("could not %s, and will wait %s before another try: %v", t.why, a.pause, err))
		// The next observation would tell of it a second time.
		k.notices["failed "+t.why] = err.Error()
	} else if began {
		k.tell(Done, t.why)
	}
	k.metrics.changes.WithLabelValues(k.name, string(t.request.Command), string(outcome)).Inc()
	return err == nil
}

// notice reports an observation, and tells of the troubles that have begun and ended since the last call.
func (k *keeper) notice(now map[string]string, snapshot inspect.Snapshot) {
	texts := []string{}
	for _, key := range slices.Sorted(maps.Keys(k.notices)) {
		if now[key] == "" && !strings.HasPrefix(key, "failed ") {
			k.tell(Cleared, k.notices[key])
		}
	}
	for _, key := range slices.Sorted(maps.Keys(now)) {
		if texts = append(texts, now[key]); k.notices[key] == "" {
			k.tell(Notice, now[key])
		}
	}
	k.notices = now
	k.update(func(r *Report) {
		if r.Notices, r.ObservedAt, r.Status = texts, snapshot.Time, nil; snapshot.State != nil {
			r.Status = new(snapshot.Status)
		}
	})
}

func (k *keeper) tell(kind Kind, message string) {
	k.journal.add(Event{Cluster: k.name, Kind: kind, Message: message})
}

func (k *keeper) update(change func(*Report)) {
	k.mu.Lock()
	defer k.mu.Unlock()
	change(&k.report)
}
