package ui

import (
	"strings"
	"testing"

	"github.com/hk/hk/clustermanager"
	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/provisioner"
)

// hostile is text from a node that would clear the screen and retitle the window.
const hostile = "a\x1b[2J\x1b]0;title\a\rb"

func euros(cents int64) provisioner.Price { return provisioner.Price{Cents: cents, Currency: "EUR"} }

func planned(node, name string, effect graph.Effect, what string) *graph.Step {
	return &graph.Step{Node: node, Name: name, Changes: []graph.Change{{Effect: effect, What: what}}}
}

func planText(p clustermanager.Preview, verbose bool) string {
	var out strings.Builder
	p.Cluster, p.Changed = "shop", len(p.Steps) > 0
	Plan(&out, p, verbose)
	return out.String()
}

func expectText(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestPlanGroupsNodesWithTheSameChanges(t *testing.T) {
	edit := planned("m1", "files", graph.Update, "/etc/motd")
	edit.Changes[0].Diff = "@@ -1 +1 @@\n-old\n+" + hostile + "\n"
	steps := graph.Graph{
		planned("w2", "kubelet", graph.Restart, "the kubelet"), edit, planned("w3", "delete", graph.Destroy, hostile),
		planned("w1", "kubelet", graph.Restart, "the kubelet"), planned("", "addons", graph.Create, "CoreDNS"), {Node: "w4", Name: "wait"},
	}
	expectText(t, planText(clustermanager.Preview{
		Steps: steps, MonthlyBefore: euros(1047), MonthlyAfter: euros(698), Notes: []string{hostile}, Warnings: []string{"one\ntwo"},
	}, false), `Plan for shop:

the cluster
  + create  CoreDNS

m1
  ~ change  files: /etc/motd
      @@ -1 +1 @@
      -old
      +ab

w1, w2
  ! restart the kubelet

w3
  - destroy ab

It will cost 6.98 EUR a month without VAT (-3.49).
Note: ab
Warning: one two
`)
}

func TestPlanOfManyNewNodesIsShortUnlessVerbose(t *testing.T) {
	p := clustermanager.Preview{New: true, Kubernetes: "1.34.3", MonthlyAfter: euros(34900)}
	for i := range 100 {
		p.Steps = append(p.Steps, planned(workerName(i), "order server", graph.Create, "server cx23"), planned(workerName(i), "packages", graph.Create, "haproxy"))
	}
	short := planText(p, false)
	expectShown(t, short, "new cluster shop, with Kubernetes 1.34.3", "shop-worker-04 and 95 more + create a node on server cx23", "349.00 EUR a month without VAT (+349.00)")
	if strings.Contains(short, "haproxy") || strings.Count(short, "\n") > 8 {
		t.Errorf("this is not short:\n%s", short)
	}
	expectShown(t, planText(p, true), "+ create server cx23 + create haproxy")
}

// Consent is asked on this text.
func TestShortPlanHidesNoRestartOrLoss(t *testing.T) {
	expectShown(t, planText(clustermanager.Preview{Steps: graph.Graph{
		planned("w1", "connect", graph.Create, "the machine at 192.0.2.1"),
		planned("w1", "replace", graph.Destroy, "its server"),
	}}, false), "- destroy its server")
}

func TestEmptyPlanStillWarns(t *testing.T) {
	expectText(t, planText(clustermanager.Preview{MonthlyBefore: euros(349), MonthlyAfter: euros(349), Warnings: []string{"w1 does not answer"}}, false),
		"shop needs no change.\nWarning: w1 does not answer\n")
}
