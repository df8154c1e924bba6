package clustermanager

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/node"
)

// Status is a cluster's health.
type Status struct {
	Name       string            `json:"name"`
	Healthy    bool              `json:"healthy"`
	Kubernetes string            `json:"kubernetes"`
	Monthly    provisioner.Price `json:"monthly"`
	// Unfinished names a command that has begun and not ended.
	Unfinished string                 `json:"unfinished,omitempty"`
	Nodes      []NodeStatus           `json:"nodes"`
	Balancers  []provisioner.Balancer `json:"loadBalancers,omitempty"`
	// LastBackup is the newest that a schedule made, and CertificatesExpire when the first one does.
	LastBackup         time.Time `json:"lastBackup,omitzero"`
	CertificatesExpire time.Time `json:"certificatesExpire,omitzero"`
	Warnings           []string  `json:"warnings"`
}

// NodeStatus is one node's.
type NodeStatus struct {
	Name        string   `json:"name"`
	Roles       []string `json:"roles"`
	Address     string   `json:"address"`
	MeshAddress string   `json:"meshAddress"`
	Ready       bool     `json:"ready"`
	// Problem says why it is not ready.
	Problem     string `json:"problem,omitempty"`
	Pool        string `json:"pool"`
	Location    string `json:"location,omitempty"`
	Kubelet     string `json:"kubelet,omitempty"`
	WantsReboot bool   `json:"wantsReboot"`
	// Etcd is healthy or unhealthy on a member that answers.
	Etcd string      `json:"etcd,omitempty"`
	Mesh *MeshStatus `json:"mesh,omitempty"`
}

// MeshStatus is a node's wg0.
type MeshStatus struct {
	// Peers counts the other nodes, and Handshakes those that it has had one with in three minutes.
	Peers      int `json:"peers"`
	Handshakes int `json:"handshakes"`
	// Received and Sent are bytes since wg0 came up.
	Received int64 `json:"received"`
	Sent     int64 `json:"sent"`
}

// Status looks at a cluster, and changes nothing. It does without the cloud if it must.
func (m *Manager) Status(ctx context.Context, name string) (Status, error) {
	c, err := m.open(ctx, name, access{})
	if err != nil {
		return Status{}, err
	}
	defer c.close()
	var cloudErr error
	if err := c.observe(ctx, func() error { cloudErr = c.observeClouds(ctx, false); return nil }); err != nil {
		return Status{}, err
	}
	return c.status(cloudErr), nil
}

// status sums up the last observation.
func (c *cluster) status(cloudErr error) Status {
	s := c.state()
	status := Status{
		Name: s.Spec.Name, Healthy: len(s.Nodes) > 0, Kubernetes: s.Versions.Kubernetes, Monthly: s.Monthly(), Balancers: s.Balancers,
		Nodes: []NodeStatus{}, Warnings: append([]string{}, slices.Concat(c.strays(), c.expiries(), c.staleBackup(), c.accessWarnings())...),
	}
	if cloudErr != nil {
		status.Warnings = append(status.Warnings, fmt.Sprintf("the cloud was not looked at: %v", cloudErr))
	}
	if c.seen.HasPolicies {
		status.Warnings = append(status.Warnings, "there are NetworkPolicies, and nothing that hk installed enforces them: run hk cluster addon install kube-network-policies")
	}
	if end := s.Versions.EndOfLife(time.Now()); end != "" {
		status.Warnings = append(status.Warnings, end)
	}
	if first, found := c.firstToExpire(false); found {
		status.CertificatesExpire = first.Expires
	}
	status.LastBackup = c.lastBackup()
	if s.Operation != nil {
		status.Unfinished = string(s.Operation.Kind)
	}
	for _, n := range s.Nodes {
		row := NodeStatus{
			Name: n.Name, Roles: n.RoleNames(), Address: n.Address, MeshAddress: n.Seat.Address.String(), Ready: true,
			Pool: n.Pool, Location: n.Location, WantsReboot: c.has(n.Name, node.WantsReboot),
		}
		if object, registered := c.seen.Nodes[n.Name]; registered {
			row.Kubelet = object.Version()
		}
		if facts := c.facts(n.Name); facts != nil && facts.Mesh != nil {
			row.Mesh = &MeshStatus{facts.Mesh.Nodes, facts.Mesh.Nodes - len(facts.Mesh.Stale), facts.Mesh.Received, facts.Mesh.Sent}
		}
		if c.has(n.Name, node.EtcdHealthy) {
			row.Etcd = "healthy"
		} else if n.HasEtcd() && c.facts(n.Name) != nil {
			row.Etcd = "unhealthy"
		}
		if trouble := c.seen.Trouble(n); trouble != nil {
			row.Ready, row.Problem, status.Healthy = false, trouble.Error(), false
		}
		status.Nodes = append(status.Nodes, row)
	}
	return status
}

// enter opens a cluster for a command that needs only a working master.
func (m *Manager) enter(ctx context.Context, name string) (*cluster, []state.Node, error) {
	c, err := m.open(ctx, name, access{})
	if err != nil {
		return nil, nil, err
	}
	err = c.observeMasters(ctx)
	ready := c.readyMasters()
	if err == nil && len(ready) == 0 {
		err = c.silence("no master of " + name + " has a ready API server")
	}
	if err != nil {
		c.close()
		return nil, nil, err
	}
	return c, ready, nil
}

// MasterAddress returns the name and address of a master that works.
func (m *Manager) MasterAddress(ctx context.Context, name string) (master, address string, err error) {
	c, ready, err := m.enter(ctx, name)
	if err != nil {
		return "", "", err
	}
	defer c.close()
	address, _ = c.host(ready[0]).Resolved()
	return ready[0].Name, address, nil
}
