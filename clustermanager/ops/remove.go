package ops

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/engine"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/clustermanager/topology"
	"github.com/hk/hk/provisioner"
)

var removeCommand = state.Define("remove-node", state.Traits{PassesDeadNodes: true})

// RemoveNode plans a node's removal. If it holds etcd, the replacement takes that
// over; without one, a master that has none does, else etcd shrinks.
func RemoveNode(node, replacement string) engine.Request {
	return engine.Request{Command: removeCommand, Words: node, Edit: func(d *engine.Draft) error {
		return removeNode(d, node, replacement)
	}}
}

// RemoveWorker is RemoveNode for a node that must be no more than a worker.
func RemoveWorker(node string) engine.Request {
	return engine.Request{Command: removeCommand, Words: node, Edit: func(d *engine.Draft) error {
		n, err := cluster.NodeOf(d.Before, node)
		if err != nil {
			return err
		}
		return removeWorker(d, n)
	}}
}

// RemoveHost is RemoveWorker for the user's own machine at an address.
func RemoveHost(address string) engine.Request {
	return engine.Request{Command: removeCommand, Words: "host " + address, Edit: func(d *engine.Draft) error {
		switch there := nodesAt(d.Before, address); {
		case len(there) == 0:
			return provisioner.Refusef("%s has no host at %s: hk cluster status lists its nodes", d.Spec.Name, address)
		case len(there) > 1:
			return provisioner.Refusef("several hosts are at %s: name one to hk cluster remove-node", address)
		case there[0].Provider != "":
			return provisioner.Refusef("%s is the cloud server %s, not a host of your own: delete it with hk cluster remove-node %s %[2]s", address, there[0].Name, d.Spec.Name)
		default:
			return removeWorker(d, there[0])
		}
	}}
}

func removeNode(d *engine.Draft, node, replacement string) error {
	n, err := cluster.NodeOf(d.Before, node)
	if err != nil || n.Leaving {
		return err
	}
	if n.IsMaster() && d.Spec.Count(spec.Master) == 1 {
		return provisioner.Refusef("%s is the last master: replace it with hk cluster replace-node, or delete the cluster", node)
	}
	if replacement != "" && !n.KeepsEtcd() {
		return provisioner.Refusef("%s holds no etcd member, so there is nothing for %s to take over", node, replacement)
	}
	members := topology.EtcdSize(d.Spec)
	p := d.Pool(n.Pool)
	if n.Provider == "" {
		removeHost(d, n)
	} else if !n.Spare {
		if err := d.Resize(p, d.Size(p)-1); err != nil {
			return err
		}
	}
	spare := d.Before.Where(func(o state.Node) bool {
		return o.IsMaster() && o.Name != node && !o.HasEtcd() && !o.InMotion() && !d.Hints.Down[o.Name]
	})
	if topology.EtcdSize(d.Spec) < members && (replacement != "" || len(spare) > 0) {
		d.Spec.Etcd.Members = members
	}
	d.Hints.Remove, d.Hints.Replacement = node, replacement
	return nil
}

func removeHost(d *engine.Draft, n state.Node) {
	p := d.Pool(n.Pool)
	if p.Hosts = slices.DeleteFunc(p.Hosts, func(h spec.Host) bool { return h.Name == n.Name }); len(p.Hosts) == 0 {
		d.Spec.Pools = slices.DeleteFunc(d.Spec.Pools, func(p spec.Pool) bool { return p.Name == n.Pool })
	}
}

func removeWorker(d *engine.Draft, n state.Node) error {
	if n.IsMaster() || n.HasEtcd() {
		return provisioner.Refusef("%s is a master or holds etcd: remove it with hk cluster remove-node %s %[1]s", n.Name, d.Spec.Name)
	}
	return removeNode(d, n.Name, "")
}

// nodesAt finds nodes by an address, however an IPv6 one is written.
func nodesAt(s *state.State, address string) []state.Node {
	plain := func(text string) string {
		if ip, err := netip.ParseAddr(text); err == nil {
			return ip.String()
		}
		return strings.ToLower(text)
	}
	return s.Where(func(n state.Node) bool { return n.Address != "" && plain(n.Address) == plain(address) })
}
