// Package clustermanager builds and changes clusters. Every change takes one
// path: a request edits the spec, the cluster is observed, a plan is made from
// both, and its steps are run. Package plan shows what makes a cluster.
package clustermanager

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/user"
	"strings"
	"time"

	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/release"
	"github.com/hk/hk/provisioner/remote"
)

// Manager is the way to every cluster of one operator.
type Manager struct {
	Store state.Store
	// Version is hk's own.
	Version string
	// Keys says where the operator's SSH key is. Its Path outranks a cluster's own.
	Keys remote.KeyOptions
	// Token is asked only when a cluster uses a cloud that takes one.
	Token func() (string, error)
	// Client is shared by the providers, of which a daemon makes one for every look.
	Client   *http.Client
	Defaults Defaults
	// Daemon marks changes as unattended, which holds them to the rules for that.
	Daemon bool
	// OpenSSH has the cloud let SSH in for as long as a cluster is open.
	OpenSSH bool
	// Warn, if set, is told what goes wrong after a result has been returned.
	Warn func(string)
	// OldClusters names those that hetzner-kube made, so that hk can say why it lacks them.
	OldClusters []string

	// reach and provide, where set, take the place of SSH and of the cloud's API.
	reach   func(remote.Target, remote.Pins) host
	provide func(provisioner.Cluster, provisioner.Pools) provisioner.Provider
}

// Defaults are the operator's settings for what a spec leaves out.
type Defaults struct {
	Versions release.Versions
	Mirrors  spec.Mirrors
	Kubelet  spec.Fields
}

// Refused reports whether err says that the input was bad or a safety check
// said no, and that nothing was changed.
func Refused(err error) bool {
	_, ran := errors.AsType[*RunError](err)
	_, invalid := errors.AsType[spec.Problems](err)
	return !ran && (invalid || errors.Is(err, provisioner.ErrRefused))
}

func refusef(format string, args ...any) error {
	return provisioner.Refuse(fmt.Errorf(format, args...))
}

// Name returns the cluster that is meant: the one named, else the only one.
func (m *Manager) Name(name string) (string, error) {
	if name != "" {
		if err := spec.ValidName(name); err != nil {
			return name, provisioner.Refuse(errors.Join(err, m.unadoptable(name)))
		}
		return name, nil
	}
	names, err := m.Store.Names()
	switch {
	case err != nil:
		return "", err
	case len(names) == 0:
		return "", refusef("there is no cluster here yet: name one that exists elsewhere, or make one with hk cluster create")
	case len(names) > 1:
		return "", refusef("there are several clusters (%s): name one", strings.Join(names, ", "))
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
func (m *Manager) List() ([]Summary, error) {
	names, err := m.Store.Names()
	list := []Summary{}
	for _, name := range names {
		s, err := m.Store.Load(name)
		if err != nil {
			list = append(list, Summary{Name: name, State: "unreadable", Error: err.Error()})
			continue
		}
		list = append(list, summarise(s))
	}
	return list, err
}

func summarise(s *state.State) Summary {
	summary := Summary{
		Name: s.Spec.Name, State: "ready", Kubernetes: s.Versions.Kubernetes, Monthly: s.Monthly(),
		Masters: len(s.Where(state.Node.IsMaster)), Etcd: len(s.Where(state.Node.HasEtcd)), Workers: len(s.Where(state.Node.IsWorker)),
	}
	if s.Operation != nil {
		summary.State = "unfinished " + string(s.Operation.Kind)
	}
	return summary
}

// login returns the operator's name on this machine.
func login() string {
	if u, err := user.Current(); err == nil && u.Username != "" {
		return u.Username[strings.LastIndex(u.Username, `\`)+1:]
	}
	return "operator"
}

// holder describes this run to others who find the cluster taken.
func holder(command state.Command, daemon bool) string {
	host, _ := os.Hostname()
	program := "cluster"
	if daemon {
		program = "daemon:"
	}
	return fmt.Sprintf("hk %s %s, by %s on %s (pid %d) since %s", program, command, login(), host, os.Getpid(), time.Now().UTC().Format(time.RFC3339))
}
