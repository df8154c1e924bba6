package ops

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
	clouds "github.com/hk/hk/provisioner/cloud/all/config"
)

var addWorkerCommand = state.Define("add-worker", state.Traits{})

var addMasterCommand = state.Define("add-master", state.Traits{})

// Add plans more masters or workers in a cloud pool: the one named, else the
// only one with that role. With a count of 0 it adds the fewest that make sense.
func Add(role spec.Role, pool string, count int) engine.Request {
	command := addWorkerCommand
	if role == spec.Master {
		command = addMasterCommand
	}
	return engine.Request{Command: command, Words: fmt.Sprintf("%s+%d", pool, count), Edit: func(d *engine.Draft) error {
		p, err := poolFor(d, role, pool)
		if err != nil {
			return err
		}
		if err := d.Resize(p, d.Size(p)+max(count, 1)); err != nil {
			return err
		}
		if count == 0 && role == spec.Master && d.Spec.Lopsided() != nil {
			p.Count++
		}
		return nil
	}}
}

// poolFor returns the cloud pool to grow. A cluster that has none for workers gets one.
func poolFor(d *engine.Draft, role spec.Role, name string) (*spec.Pool, error) {
	var names []string
	for _, p := range d.Spec.Pools {
		if p.Has(role) && resizable(p) && (role == spec.Master || !p.Has(spec.Master)) {
			names = append(names, p.Name)
		}
	}
	switch _, taken := d.Spec.Pool("worker"); {
	case name != "" && !slices.Contains(names, name):
		return nil, provisioner.Refusef("%s is not a cloud pool of %ss. Those are: %s", name, role, strings.Join(names, ", "))
	case name != "":
		return d.Pool(name), nil
	case len(names) == 1:
		return d.Pool(names[0]), nil
	case len(names) > 1:
		return nil, provisioner.Refusef("several pools have %ss (%s): name one with --pool", role, strings.Join(names, ", "))
	case role == spec.Worker && !taken && len(d.Before.Providers) > 0:
		pool := spec.Pool{CloudPool: clouds.DefaultPool()}
		// Outside the default cloud, workers are like the first servers.
		if i := slices.IndexFunc(d.Spec.Pools, func(p spec.Pool) bool { return p.Provider() != "" }); i >= 0 && d.Spec.Pools[i].Provider() != clouds.Default {
			pool = d.Spec.Pools[i].Like()
		}
		pool.Name, pool.Roles = "worker", []spec.Role{role}
		d.Spec.Pools = append(d.Spec.Pools, pool)
		return d.Pool("worker"), nil
	}
	return nil, provisioner.Refusef("the cluster has no cloud pool of %ss: add a host or a pool to its file, and apply that", role)
}

// resizable reports whether a command can set how many nodes the pool has.
func resizable(p spec.Pool) bool { return p.Provider() != "" || p.Autoscale != nil }

// externalPool holds the hosts of AddHost.
const externalPool = "external"

// AddHost plans a worker on one of the user's own machines.
func AddHost(address string) engine.Request {
	return engine.Request{Command: addWorkerCommand, Words: "host " + address, Edit: func(d *engine.Draft) error {
		if there := nodesAt(d.Before, address); len(there) > 0 {
			return provisioner.Refusef("%s is in the cluster already, as %s", address, there[0].Name)
		}
		if d.Pool(externalPool) == nil {
			d.Spec.Pools = append(d.Spec.Pools, spec.Pool{Name: externalPool, Roles: []spec.Role{spec.Worker}})
		}
		p := d.Pool(externalPool)
		if p.Provider() != "" || !slices.Equal(p.Roles, []spec.Role{spec.Worker}) {
			return provisioner.Refusef("the pool %s is not one of your own workers: add the host to the cluster's file, and apply that", externalPool)
		}
		host := spec.Host{Address: address}
		for i := 1; host.Name == "" || d.Before.Node(host.Name) != nil; i++ {
			host.Name = fmt.Sprintf("%s-%s-%02d", d.Spec.Name, externalPool, i)
		}
		p.Hosts = append(p.Hosts, host)
		return nil
	}}
}
