package ui

import (
	"errors"
	"strings"
	"testing"

	"github.com/hk/hk/clustermanager/access"
	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/inspect"
)

func TestStatusSaysWhatIsWrong(t *testing.T) {
	var out strings.Builder
	if err := Status(&out, inspect.Status{Name: "shop", Kubernetes: "1.34.3", Monthly: euros(349), Unfinished: "upgrade", Nodes: []inspect.NodeStatus{
		{Name: "m1", Roles: []string{"master", "etcd"}, Address: "192.0.2.1", MeshAddress: "10.240.0.1", Location: "fsn1", Kubelet: "v1.34.3", Ready: true, WantsReboot: true},
		{Name: "w1", Roles: []string{"worker"}, MeshAddress: "10.240.0.2", Kubelet: "x\t" + hostile, Problem: hostile + "\nshop is healthy"},
	}}); err != nil {
		t.Fatal(err)
	}
	expectText(t, out.String(), `NODE  ROLES        ADDRESS    MESH        LOCATION  KUBELET  STATE
m1    master,etcd  192.0.2.1  10.240.0.1  fsn1      v1.34.3  ready, wants a reboot
w1    worker       -          10.240.0.2  -         x ab     NOT READY

w1: ab shop is healthy
hk cluster upgrade has not finished. If it is not running, run it again.
shop is NOT healthy: Kubernetes 1.34.3, 3.49 EUR a month.
`)
}

func TestClustersListsTheUnreadableToo(t *testing.T) {
	var out strings.Builder
	if err := Clusters(&out, []inspect.Summary{
		{Name: "shop", State: "ready", Kubernetes: "1.34.3", Masters: 3, Etcd: 5, Workers: 2, Monthly: euros(3490)},
		{Name: "blog", State: "unreadable", Error: "it is damaged"},
	}); err != nil {
		t.Fatal(err)
	}
	expectShown(t, out.String(), "shop 1.34.3 3 5 2 34.90 EUR ready blog - 0 0 0 - unreadable: it is damaged")
}

func TestSummaryNamesTheNextCommand(t *testing.T) {
	summary := func(outcome engine.Outcome, created bool) string {
		outcome.Cluster, outcome.Created = "shop", created
		return strings.Join(Summary(outcome), "\n")
	}
	expectShown(t, summary(engine.Outcome{Nodes: 1, Finished: true, OwnKey: "/keys/id"}, true), "has 1 node.", "Keep a copy of the SSH key /keys/id", "hk cluster kubeconfig shop")
	expectShown(t, summary(engine.Outcome{Nodes: 2, Monthly: euros(698)}, true), "has 2 nodes, 6.98 EUR a month.", "hk cluster apply shop")
	expectShown(t, summary(engine.Outcome{Nodes: 2, Finished: true}, false), "hk cluster status shop")
}

func TestResultsNameTheNodeOnEveryLine(t *testing.T) {
	var out, errOut strings.Builder
	_ = Results(&out, &errOut, []access.Result{
		{Node: "m1", Stdout: hostile + "\nno newline"},
		{Node: "w1", Stderr: "denied\n", ExitCode: 2},
		{Node: "w2", Stderr: "half a li", Error: "the connection dropped", ExitCode: -1},
	})
	expectText(t, out.String(), "m1: ab\nm1: no newline\n")
	expectText(t, errOut.String(), "w1: denied\nw1: exit code 2\nw2: half a li\nw2: the connection dropped\n")
}

func TestErrorKeepsItsLinesAndLosesItsEscapes(t *testing.T) {
	var out strings.Builder
	Error(&out, errors.New(hostile+"\n  resume: hk cluster apply shop"))
	expectText(t, out.String(), "Error: ab\n  resume: hk cluster apply shop\n")
}
