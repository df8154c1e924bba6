package graph

import (
	"context"
	"strings"
	"testing"

	"github.com/hk/hk/clustermanager/events"
)

func names(g Graph) string {
	var all []string
	for _, s := range g {
		all = append(all, s.Name)
	}
	return strings.Join(all, " ")
}

func TestKeepSaysWhatTheKeptStepsBuildOn(t *testing.T) {
	order, hook := step("order"), step("hook")
	connect := step("connect", order)
	meeting := &Step{Needs: Graph{connect}}
	join := step("join", meeting)
	join.After = Graph{hook}
	reboot := step("reboot", join)
	reboot.Changes = []Change{{Effect: Restart}}
	g := Graph{order, hook, connect, meeting, join, reboot}

	dropped, needed := g.Keep(func(s *Step) bool { return s == join })
	if names(g.Work()) != "join" || names(dropped) != "order hook connect reboot" || names(needed) != "order connect" {
		t.Errorf("kept %q, dropped %q, needed %q", names(g.Work()), names(dropped), names(needed))
	}
	if g.Has(Restart) || !dropped.Has(Restart) {
		t.Error("the restart did not leave with its step")
	}
}

func TestKeptStepsStillDependThroughADroppedOne(t *testing.T) {
	first := step("first")
	between := step("between", first)
	g := Graph{first, between, step("last", between)}
	g.Keep(func(s *Step) bool { return s != between })
	told, _ := play(t.Context(), g, Runner{Do: func(context.Context, *Step) error { return errBroken }})
	told.want(t, "last", events.Skipped)
}
