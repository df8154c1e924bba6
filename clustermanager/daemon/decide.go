package daemon

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hk/hk/clustermanager"
	"github.com/hk/hk/clustermanager/plan"
	"github.com/hk/hk/clustermanager/state"
)

// task is a change that is due.
type task struct {
	kind state.Command
	// of is the node, or what else tells it from others of its kind.
	of string
	// resumes is set for the rest of the state's operation.
	resumes bool
	why     string
}

// findings are what one look calls for.
type findings struct {
	// tasks are in order of urgency.
	tasks []task
	// notices are by a key that lasts as long as the trouble does, however its words change.
	notices map[string]string
}

func (f *findings) notef(key, format string, args ...any) {
	f.notices[key] = fmt.Sprintf(format, args...)
}

// sight is a look, and what was worked out from it.
type sight struct {
	clustermanager.Look
	safe, unsafe []string
	// file is the digest of a cluster file that asks for a change.
	file string
}

// memory is what a decision needs of earlier looks.
type memory struct{ deadSince map[string]time.Time }

// decide says what to do and to report. It touches nothing but m.
func (m *memory) decide(v sight) findings {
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

	// Time in which the daemon cannot trust what it sees, or a person is at work, is no part of a grace period.
	before := m.deadSince
	m.deadSince = nil
	for _, doubt := range []error{v.Seen.CutOff(s), v.Seen.Outage(s)} {
		if doubt != nil && s.Phase == state.Established {
			f.notef("doubt", "the daemon does nothing: %v", doubt)
			return f
		}
	}
	applyFile := task{kind: state.Apply, of: v.file, why: "apply the cluster file"}
	switch o := s.Operation; {
	case o != nil && !o.Unattended:
		f.notef("operation", "the daemon waits for someone's hk cluster %s to finish", o.Kind)
		return f
	case o != nil && o.Kind == state.Apply && v.file != "": // the edit may be what it needs to finish
		f.tasks = []task{applyFile}
		return f
	case o != nil && o.Kind != state.Mend:
		m.deadSince = before
		f.tasks = []task{{kind: o.Kind, of: o.Request, resumes: true, why: strings.TrimSpace(fmt.Sprintf("finish %s %s", o.Kind, o.Request))}}
		return f
	case !s.AtRest():
		f.notef("operation", "the daemon waits for a change that is half done: run hk cluster apply %s", s.Spec.Name)
		return f
	}

	m.repair(v, before, &f)
	if len(v.safe) > 0 || s.Operation != nil {
		f.tasks = append(f.tasks, task{kind: state.Mend, of: strings.Join(v.safe, "\n"), why: "mend " + some(v.safe)})
	}
	// After the mending, since a node that is not ready would hold it up.
	if end := v.Status.CertificatesExpire; !end.IsZero() && end.Sub(v.Time) < clustermanager.ExpiryNotice {
		day := end.Format(time.DateOnly)
		f.tasks = append(f.tasks, task{kind: state.RenewCerts, of: day, why: "renew certificates, of which one ends on " + day})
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
func (m *memory) repair(v sight, before map[string]time.Time, f *findings) {
	m.deadSince = map[string]time.Time{}
	for _, n := range v.State.Where(v.Seen.Dead) {
		m.deadSince[n.Name] = v.Time
		if since, known := before[n.Name]; known {
			m.deadSince[n.Name] = since
		}
	}
	for _, name := range slices.Sorted(maps.Keys(m.deadSince)) {
		n, since := *v.State.Node(name), m.deadSince[name]
		next := task{kind: state.PowerCycle, of: name, why: "reboot " + name + ", which is dead"}
		replacement := task{kind: state.ReplaceNode, of: name, why: "replace " + name + ", which is dead"}
		if v.Seen.Gone[name] {
			next = replacement
		}
		for _, r := range v.State.Repairs {
			if r.Node == name && r.Kind == state.PowerCycle && r.Time.After(since) {
				next, since = replacement, r.Time
			}
		}
		pool, _ := v.State.Spec.Pool(n.Pool)
		if err := plan.MayRepair(v.State, v.Seen, next.kind, n, v.Time); err != nil {
			f.notef("dead "+name, "%s is dead, and left alone: %v", name, err)
		} else if v.Time.Sub(since) >= pool.AutoRepair.Wait() {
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
