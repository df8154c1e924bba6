package ui

import (
	"strings"
	"testing"

	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/provisioner"
)

// hostile is text from a node that would clear the screen and retitle the window.
const hostile = "a\x1b[2J\x1b]0;title\a\rb"

func euros(cents int64) provisioner.Price { return provisioner.Price{Cents: cents, Currency: "EUR"} }

func planned(node, name string, effect graph.Effect, what string) *graph.Step {
	return &graph.Step{Node: node, Name: name, Changes: []graph.Change{{Effect: effect, What: what}}}
}

func planText(p engine.Preview, verbose bool) string {
	var out strings.Builder
	p.Cluster, p.Changed = "shop", len(p.Steps) > 0
	_ = Plan(&out, p, verbose)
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
	expectText(t, planText(engine.Preview{
		Steps: steps, MonthlyBefore: euros(1047), MonthlyAfter: euros(698), Notes: []string{hostile}, Warnings: []string{"one\ntwo"},
	}, false), `Plan for shop:
It adds 1 cluster-wide item, changes 1 node, restarts something on 2 nodes, and destroys 1 node.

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
	p := engine.Preview{New: true, Kubernetes: "1.34.3", MonthlyAfter: euros(34900)}
	for i := range 100 {
		p.Steps = append(p.Steps, planned(workerName(i), "order server", graph.Create, "server cx23"), planned(workerName(i), "packages", graph.Create, "haproxy"))
	}
	short := planText(p, false)
	expectShown(t, short, "It adds 100 nodes, changes nothing, restarts nothing, and destroys nothing.", "new cluster shop, with Kubernetes 1.34.3", "shop-worker-04 and 95 more + create a node on server cx23", "349.00 EUR a month without VAT (+349.00)")
	if strings.Contains(short, "haproxy") || strings.Count(short, "\n") > 8 {
		t.Errorf("this is not short:\n%s", short)
	}
	expectShown(t, planText(p, true), "+ create server cx23 + create haproxy")
}

// Consent is asked on this text.
func TestShortPlanHidesNoRestartOrLoss(t *testing.T) {
	expectShown(t, planText(engine.Preview{Steps: graph.Graph{
		planned("w1", "connect", graph.Create, "the machine at 192.0.2.1"),
		planned("w1", "replace", graph.Destroy, "its server"),
	}}, false), "- destroy its server")
}

func TestEmptyPlanStillWarns(t *testing.T) {
	expectText(t, planText(engine.Preview{MonthlyBefore: euros(349), MonthlyAfter: euros(349), Warnings: []string{"w1 does not answer"}}, false),
		"shop needs no change.\nWarning: w1 does not answer\n")
}

func TestPlanShowsADiffOnceAndWithoutAnotherNodesContext(t *testing.T) {
	tuned := func(name, hunk, added string) *graph.Step {
		step := planned(name, "kubelet", graph.Update, "/etc/kubelet.conf")
		step.Changes[0].Diff = hunk + "\n kind: Kubelet\n+" + added + "\n providerID: " + name + "\n"
		return step
	}
	expectText(t, planText(engine.Preview{Steps: graph.Graph{
		tuned("m1", "@@ -1,2 +1,3 @@", "maxPods: 150"), planned("m1", "etcd", graph.Restart, "etcd"),
		tuned("m2", "@@ -4,2 +4,3 @@", "maxPods: 150"), planned("m2", "etcd", graph.Restart, "etcd"),
		tuned("w1", "@@ -1,2 +1,3 @@", "maxPods: 150"), tuned("w2", "@@ -1,2 +1,3 @@", "maxPods: 15"),
	}}, false), `Plan for shop:
It adds nothing, changes 2 nodes, restarts something on 2 nodes, and destroys nothing.

m1, m2
  ~ change  kubelet: /etc/kubelet.conf
      @@ -1,2 +1,3 @@
       kind: Kubelet
      +maxPods: 150
  ! restart etcd

w1
  ~ change  kubelet: /etc/kubelet.conf
      as on m1

w2
  ~ change  kubelet: /etc/kubelet.conf
      @@ -1,2 +1,3 @@
       kind: Kubelet
      +maxPods: 15
       providerID: w2

`)
}
