// Package inspect has what only reads a cluster: status, doctor, lists and export.
package inspect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/desired"
	"github.com/hk/hk/clustermanager/doctor"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/component"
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
	// Spares are no nodes, and have no part in Healthy.
	Spares    []NodeStatus     `json:"spares,omitempty"`
	Autoscale *AutoscaleStatus `json:"autoscale,omitempty"`
	// LastBackup is the newest that a schedule made, and CertificatesExpire when the first one does.
	LastBackup         time.Time `json:"lastBackup,omitzero"`
	CertificatesExpire time.Time `json:"certificatesExpire,omitzero"`
	// Fingerprint is what restore --trust takes.
	Fingerprint string   `json:"backupFingerprint,omitempty"`
	Warnings    []string `json:"warnings"`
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
	// Stopped is true of a spare that waits turned off.
	Stopped bool `json:"stopped,omitempty"`
	// UnneededSince is set while the autoscaler could do without it.
	UnneededSince time.Time `json:"unneededSince,omitzero"`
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

// ReadStatus looks at a cluster, and changes nothing. It does without the cloud if it must.
func ReadStatus(ctx context.Context, env *cluster.Env, name string) (Status, error) {
	c, err := env.Open(ctx, name, cluster.OpenOptions{})
	if err != nil {
		return Status{}, err
	}
	defer c.Close()
	var cloudErr error
	if err := c.Observe(ctx, func() error { cloudErr = c.ObserveClouds(ctx); return nil }); err != nil {
		return Status{}, err
	}
	status := summariseStatus(c, cloudErr)
	status.checkPodNetwork(ctx, c)
	return status, ctx.Err()
}

// checkPodNetwork tries from each node that seems ready whether its pods reach the cluster.
func (status *Status) checkPodNetwork(ctx context.Context, c *cluster.Cluster) {
	wants := desired.New(c.State(), spec.Values{})
	var checks errgroup.Group
	checks.SetLimit(100)
	for i := range status.Nodes {
		// Where anything else is wrong, such as the node that has CoreDNS, it would blame them all.
		if row, n := &status.Nodes[i], c.State().Node(status.Nodes[i].Name); status.Healthy && row.Ready && n.HasKubelet() {
			checks.Go(func() error {
				ctx, cancel := context.WithTimeout(ctx, time.Minute)
				defer cancel()
				err := c.Machine(*n).Do(ctx, wants.Node(*n, nil).NetworkCheck(8*time.Second, c.Seen.RestrictsDNS))
				if err != nil {
					row.Ready, row.Problem = false, doctor.LastLine(err)
				}
				return err
			})
		}
	}
	if checks.Wait() != nil {
		status.Healthy = false
	}
}

// summariseStatus sums up the last observation.
func summariseStatus(c *cluster.Cluster, cloudErr error) Status {
	s := c.State()
	status := Status{
		Name: s.Spec.Name, Healthy: len(s.Nodes) > 0, Kubernetes: s.Versions.Kubernetes, Monthly: s.Monthly(), Balancers: s.Balancers,
		Nodes: []NodeStatus{}, Warnings: append([]string{}, slices.Concat(c.Strays(), expiries(c), staleBackup(c), accessWarnings(c))...),
	}
	if cloudErr != nil {
		status.Warnings = append(status.Warnings, fmt.Sprintf("the cloud was not looked at: %v", cloudErr))
	}
	if err := c.Seen.APIError; err != nil && s.Phase == state.Established {
		status.Warnings = append(status.Warnings, fmt.Sprintf("the Kubernetes API could not be read: %v", err))
	}
	if err := c.Seen.DNS.Err; err != nil {
		status.Warnings = append(status.Warnings, fmt.Sprintf("the DNS records were not looked at: %v", err))
	}
	if c.Seen.HasPolicies {
		status.Warnings = append(status.Warnings, "there are NetworkPolicies, and nothing that hk installed enforces them: set network.policy to on, or run hk cluster addon install kube-network-policies")
	}
	if end := s.Versions.EndOfLife(time.Now()); end != "" {
		status.Warnings = append(status.Warnings, end)
	}
	if first, found := firstToExpire(c, false); found {
		status.CertificatesExpire = first.Expires
	}
	status.LastBackup, status.Fingerprint = lastBackup(c), s.Fingerprint()
	if s.Operation != nil {
		status.Unfinished = string(s.Operation.Kind)
	}
	status.Autoscale = autoscaleStatus(s, time.Now())
	stopped := s.Where(func(n state.Node) bool { return n.Stopped })
	for _, n := range s.Nodes {
		row := NodeStatus{
			Name: n.Name, Roles: n.RoleNames(), Address: n.Address, MeshAddress: n.Allocation.Address.String(), Ready: true,
			Pool: n.Pool, Location: n.Location, Stopped: n.Stopped, WantsReboot: c.Has(n.Name, node.WantsReboot),
		}
		if object, registered := c.Seen.Nodes[n.Name]; registered {
			row.Kubelet, row.UnneededSince = object.Version(), object.UnneededSince()
		}
		if facts := c.Facts(n.Name); facts != nil && facts.Mesh != nil {
			off := len(slices.DeleteFunc(slices.Clone(stopped), func(spare state.Node) bool { return !slices.Contains(facts.Mesh.Stale, spare.MeshKey) }))
			row.Mesh = &MeshStatus{facts.Mesh.Nodes - off, facts.Mesh.Nodes - len(facts.Mesh.Stale), facts.Mesh.Received, facts.Mesh.Sent}
		}
		if c.Has(n.Name, node.EtcdHealthy) {
			row.Etcd = "healthy"
		} else if n.HasEtcd() && c.Facts(n.Name) != nil {
			row.Etcd = "unhealthy"
		}
		trouble := c.Seen.Trouble(n)
		if faults := component.NetworkFaults(c.Facts(n.Name)); trouble == nil && len(faults) > 0 {
			trouble = errors.New(strings.Join(faults, "; "))
		}
		if trouble != nil {
			// Nodes that the autoscaler is adding or removing are the ordinary course of things.
			row.Ready, row.Problem, status.Healthy = false, trouble.Error(), status.Healthy && (n.Spare || n.Automatic)
		}
		if n.Spare {
			status.Spares = append(status.Spares, row)
		} else {
			status.Nodes = append(status.Nodes, row)
		}
	}
	return status
}

// MasterAddress returns the name and address of a master that works.
func MasterAddress(ctx context.Context, env *cluster.Env, name string) (master, address string, err error) {
	c, ready, err := env.Enter(ctx, name)
	if err != nil {
		return "", "", err
	}
	defer c.Close()
	address, _ = c.Host(ready[0]).Resolved()
	return ready[0].Name, address, nil
}

// accessWarnings names the temporary SSH rules that are open, and tells a machine that is shut out, though its old connections may live on.
func accessWarnings(c *cluster.Cluster) (warnings []string) {
	s := c.State()
	if hint := c.ShutOut(); hint != "" {
		warnings = append(warnings, hint[1:])
	}
	_, enrolled := c.OperatorPeer()
	for _, n := range s.Where(func(n state.Node) bool {
		return (n.IsMaster() || n.IsBastion()) && !n.Hidden() && c.Facts(n.Name) != nil && !c.OpenedSSH()
	}) {
		if err := desired.Admits(n.Access, n.Name, c.Facts(n.Name)); err != nil {
			warnings = append(warnings, err.Error())
			break
		} else if n.Access.Mode == spec.Mesh && !enrolled {
			warnings = append(warnings, "this machine is not on the mesh, so a new connection may fail: run hk cluster connect "+s.Spec.Name)
			break
		}
	}
	for _, n := range s.Where(func(n state.Node) bool { return c.Seen.Open[n.Name] && !n.InMotion() }) {
		warnings = append(warnings, fmt.Sprintf("the cloud lets everyone reach SSH on %s: hk cluster apply %s closes that", n.Name, s.Spec.Name))
	}
	return warnings
}
