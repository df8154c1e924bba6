package inspect

import (
	"errors"
	"strings"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
)

// Name returns the cluster that is meant: the one named, else the only one.
func Name(env *cluster.Env, name string) (string, error) {
	if name != "" {
		if err := spec.ValidName(name); err != nil {
			return name, provisioner.Refuse(errors.Join(err, env.Unadoptable(name)))
		}
		return name, nil
	}
	names, err := env.Store.Names()
	switch {
	case err != nil:
		return "", err
	case len(names) == 0:
		return "", provisioner.Refusef("there is no cluster here yet: name one that exists elsewhere, or make one with hk cluster create")
	case len(names) > 1:
		return "", provisioner.Refusef("there are several clusters (%s): name one", strings.Join(names, ", "))
	}
	return names[0], nil
}

// Summary is a cluster as its local state has it.
type Summary struct {
	Name string `json:"name"`
	// State is ready, "unfinished COMMAND" or "unreadable".
	State      string            `json:"state"`
	Kubernetes string            `json:"kubernetes"`
	Masters    int               `json:"masters"`
	Etcd       int               `json:"etcd"`
	Workers    int               `json:"workers"`
	Monthly    provisioner.Price `json:"monthly"`
	Error      string            `json:"error,omitempty"`
}

// List returns the clusters that are known here, without asking any of them.
func List(env *cluster.Env) ([]Summary, error) {
	names, err := env.Store.Names()
	list := []Summary{}
	for _, name := range names {
		s, err := env.Store.Load(name)
		if err != nil {
			list = append(list, Summary{Name: name, State: "unreadable", Error: err.Error()})
			continue
		}
		list = append(list, Summarise(s))
	}
	return list, err
}

// Summarise describes a cluster by its state.
func Summarise(s *state.State) Summary {
	summary := Summary{
		Name: s.Spec.Name, State: "ready", Kubernetes: s.Versions.Kubernetes, Monthly: s.Monthly(),
		Masters: len(s.Where(state.Node.IsMaster)), Etcd: len(s.Where(state.Node.HasEtcd)), Workers: len(s.Where(func(n state.Node) bool { return n.IsWorker() && !n.Spare })),
	}
	if s.Operation != nil {
		summary.State = "unfinished " + string(s.Operation.Kind)
	}
	return summary
}
