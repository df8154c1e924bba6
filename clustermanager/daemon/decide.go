package daemon

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hk/hk/clustermanager/autoscale"
	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/inspect"
	"github.com/hk/hk/clustermanager/ops"
	"github.com/hk/hk/clustermanager/plan"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
)

// task is a change that is due.
type task struct {
	request engine.Request
	taskID
	// rest, if set, is how long it is not tried again after it has succeeded.
	rest time.Duration
	// grows says that pods are waiting for it, and detail is what it is expected to do.
	grows  bool
	detail string
}

// taskID tells a task from every other.
type taskID struct {
	// why is for people, and of has what it leaves out, such as a file's digest.
	why, of string
}

// findings are what one observation calls for.
type findings struct {
	// tasks are in order of urgency.
	tasks []task
	// notices are by a key that lasts as long as the trouble does, however its words change.
	notices map[string]string
}

func (f *findings) notef(key, format string, args ...any) {
	f.notices[key] = fmt.Sprintf(format, args...)
}

// observation is a snapshot, and what was worked out from it.
type observation struct {
	inspect.Snapshot
	safe, unsafe []string
	// file is the digest of a cluster file that asks for a change, and wanted its content.
	file    string
	wanted  *spec.Cluster
	scaling autoscale.Decision
}

// memory is what a decision needs of earlier observations.
type memory struct{ deadSince map[string]time.Time }

// decide says what to do and to report. It touches nothing but m.
func (m *memory) decide(v observation) findings {
	f := findings{notices: map[string]string{}}
	s := v.State
	for _, warning := range v.Status.Warnings {
		f.notices[warning] = warning
	}
	for _, n := range v.Status.Nodes {
		if !n.Ready && !s.Node(n.Name).InMotion() {
			f.notef(n.Name, "%s is not ready: %s", n.Name, n.Problem)
		}
	}

	for _, n := range v.Status.Spares {
		if !n.Ready && !s.Node(n.Name).InMotion() {
			f.notef(n.Name, "the spare %s is not ready: %s", n.Name, n.Problem)
		}
	}
	// Growth rests on what the scheduler says, and takes nothing away, so silent nodes do not hold it up.
	if noteUnplaced(v.scaling, &f); v.scaling.Grows() && mayGrow(s) {
		f.tasks = []task{scaleTask(s, v.scaling)}
	}

	// Time in which the daemon cannot trust what it sees, or a person is at work, is no part of a grace period.
	before := m.deadSince
	m.deadSince = nil
	for _, doubt := range []error{v.Seen.CutOff(s), v.Seen.Outage(s)} {
		if doubt != nil && s.Phase == state.Established {
			f.notef("doubt", "the daemon does nothing about faults: %v", doubt)
			return f
		}
	}
	applyFile := task{request: ops.Apply(v.wanted), taskID: taskID{"apply the cluster file", v.file}}
	switch o := s.Operation; {
	case o != nil && !o.Unattended:
		f.notef("operation", "the daemon waits for someone's hk cluster %s to finish", o.Kind)
		return f
	case o.Traits().Reconciles && v.file != "": // the edit may be what it needs to finish
		f.tasks = append(f.tasks, applyFile)
		return f
	case o != nil && !o.Traits().Disposable:
		m.deadSince = before
		f.tasks = append(f.tasks, task{request: ops.Resume(*o), taskID: taskID{why: strings.TrimSpace(fmt.Sprintf("finish %s %s", o.Kind, o.Request))}})
		return f
	case !s.AtRest():
		f.notef("operation", "the daemon waits for a change that is half done: run hk cluster apply %s", s.Spec.Name)
		return f
	}

	m.repair(v, before, &f)
	if len(v.safe) > 0 || s.Operation != nil {
		f.tasks = append(f.tasks, task{request: ops.Reconcile(), taskID: taskID{"repair " + some(v.safe), strings.Join(v.safe, "\n")}})
	}
	if len(v.scaling.Actions) > 0 && !v.scaling.Grows() {
		f.tasks = append(f.tasks, scaleTask(s, v.scaling))
	}
	// After the repairs, since a node that is not ready would hold it up.
	if end := v.Status.CertificatesExpire; !end.IsZero() && end.Sub(v.Time) < inspect.ExpiryNotice {
		day := end.Format(time.DateOnly)
		id := taskID{"renew certificates, of which one ends on " + day, day}
		// A certificate that outlasts a renewal is not hk's, and no reason to restart everything again.
		f.tasks = append(f.tasks, task{request: ops.RenewCertificates(), taskID: id, rest: inspect.ExpiryNotice})
	}
	if len(v.unsafe) > 0 {
		f.notef("drift", "left for hk cluster apply: %s", some(v.unsafe))
	}
	if v.file != "" && v.Status.Healthy {
		f.tasks = append(f.tasks, applyFile)
	} else if v.file != "" {
		f.notef("file", "the cluster file has changed, and waits until the cluster is healthy")
	}
	return f
}

// repair gives a dead node a grace period, a reboot, another grace period, and then a successor.
func (m *memory) repair(v observation, before map[string]time.Time, f *findings) {
	m.deadSince = map[string]time.Time{}
	for _, n := range v.State.Where(v.Seen.Dead) {
		m.deadSince[n.Name] = v.Time
		if since, known := before[n.Name]; known {
			m.deadSince[n.Name] = since
		}
	}
	for _, name := range slices.Sorted(maps.Keys(m.deadSince)) {
		n, since := *v.State.Node(name), m.deadSince[name]
		next := task{request: ops.PowerCycle(name), taskID: taskID{why: "reboot " + name + ", which is dead"}}
		replacement := task{request: ops.ReplaceNode(name), taskID: taskID{why: "replace " + name + ", which is dead"}}
		pool, _ := v.State.Spec.Pool(n.Pool)
		if v.Seen.Gone[name] && pool.Autoscale != nil {
			continue // the autoscaler removes it
		} else if v.Seen.Gone[name] || v.Seen.Interrupted(n) {
			next = replacement
		}
		for _, r := range v.State.Repairs {
			if r.Node == name && r.Kind.Traits().Scope == state.PowerOnly && r.Time.After(since) {
				next, since = replacement, r.Time
			}
		}
		if err := plan.MayRepair(v.State, v.Seen, next.request.Command, n, v.Time); err != nil {
			f.notef("dead "+name, "%s is dead, and left alone: %v", name, err)
		} else if v.Seen.Interrupted(n) || v.Time.Sub(since) >= pool.AutoRepair.Wait() {
			f.tasks = append(f.tasks, next)
		}
	}
}

// some names the first few.
func some(lines []string) string {
	const most = 3
	if len(lines) == 0 {
		return "what an earlier run left"
	} else if len(lines) > most {
		return fmt.Sprintf("%s, and %d more", strings.Join(lines[:most], ", "), len(lines)-most)
	}
	return strings.Join(lines, ", ")
}
