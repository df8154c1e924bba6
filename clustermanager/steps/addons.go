package steps

import (
	"context"

	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/node"
)

// Addons publishes the cluster's kubeadm settings, kube-proxy and CoreDNS.
type Addons struct{}

// Plan describes the step, in a cluster that has had it before or not.
func (a Addons) Plan(first bool) graph.Step {
	s := graph.Step{Name: "kube-proxy and CoreDNS", Action: a, Changes: graph.Update.Of("the cluster's kubeadm settings, kube-proxy and CoreDNS")}
	if first {
		s.Changes = graph.Create.Of("kube-proxy and CoreDNS, for Services and their names")
	}
	return s
}

func (Addons) run(ctx context.Context, t task) error {
	master, err := t.workingMaster(ctx)
	if err != nil {
		return err
	}
	wants := t.desired()
	script := wants.Node(master, nil).Addons()
	if t.podless() {
		script.Vars["podless"] = "yes"
	}
	if err := t.on(master).Do(ctx, script); err != nil {
		return err
	}
	return t.Live.Update(func(s *state.State) { s.Published = node.Sum(wants.SharedSettings()) })
}
