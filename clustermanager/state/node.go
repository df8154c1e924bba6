package state

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/remote"
	"github.com/hk/hk/wireguard"
)

// Stage is how far a node has come.
type Stage string

// The stages, in order.
const (
	// Planned is intent. A server may or may not have been ordered.
	Planned Stage = "planned"
	// Claimed has answered, and passed preflight.
	Claimed Stage = "claimed"
	// Warm has all that it needs to join. Only a spare waits in this stage.
	Warm Stage = "warm"
	// Joined has been given to Kubernetes or etcd.
	Joined Stage = "joined"
	// Ready has been seen to work.
	Ready Stage = "ready"
	// Retired has left Kubernetes and etcd. Only its machine remains.
	Retired Stage = "retired"
)

// Membership is a node's place in etcd.
type Membership string

// A node that has nothing to do with etcd has the empty Membership.
const (
	// Entering is to become a voter, and may be a learner already.
	Entering Membership = "entering"
	Voter    Membership = "voter"
	// Exiting is to leave, and may have.
	Exiting Membership = "exiting"
)

// Node is one machine of the cluster.
type Node struct {
	Name string `json:"name"`
	Pool string `json:"pool"`
	// Roles are its pool's. Etcd says whether it really holds a member.
	Roles      []spec.Role          `json:"roles"`
	Etcd       Membership           `json:"etcd,omitempty"`
	Stage      Stage                `json:"stage"`
	Allocation wireguard.Allocation `json:"seat"`
	// Leaving is set from the moment that its removal was asked for.
	Leaving bool `json:"leaving,omitempty"`
	// Renew is set until it runs with new certificates and the current root secrets.
	Renew bool `json:"renew,omitempty"`
	// Replaces names the node whose place it takes.
	Replaces string `json:"replaces,omitempty"`

	// Spare is set until it is to join.
	Spare bool `json:"spare,omitempty"`
	// Stopped says that a Warm one is off, and Prepared is the digest of what it had by then.
	Stopped  bool   `json:"stopped,omitempty"`
	Prepared string `json:"prepared,omitempty"`
	// Returning says that it leaves only Kubernetes, and stays as a spare.
	Returning bool `json:"returning,omitempty"`
	// Automatic is set while it comes or goes by hk's own decision, which hk may therefore take back unasked.
	Automatic bool `json:"automatic,omitempty"`

	// Host is set for the user's own machine, else Provider is, and Server once that exists.
	// A server of external infrastructure has all three.
	Host     *spec.Host `json:"host,omitempty"`
	Provider string     `json:"provider,omitempty"`
	Server   *Server    `json:"server,omitempty"`
	// Location, before there is a Server, is where it must be.
	Location string `json:"location,omitempty"`
	Arch     string `json:"arch,omitempty"`
	// Choice, before there is a Server, is the one that the autoscaler has counted on.
	Choice *Choice `json:"choice,omitempty"`
	// Size is what it is expected to have, in a cluster that uses the autoscaler.
	Size provisioner.Size `json:"size,omitzero"`

	// Address is how hk reaches it, and Endpoint how other nodes do.
	Address  string         `json:"address,omitempty"`
	Endpoint netip.AddrPort `json:"endpoint,omitzero"`
	// IPv6 is its public address of that family, in a cluster that has IPv6.
	IPv6 netip.Addr `json:"ipv6,omitzero"`
	// Private is its address in its cloud's private network, with the length of that.
	Private  netip.Prefix `json:"private,omitzero"`
	HostKeys []remote.Pin `json:"hostKeys,omitempty"`
	// OwnHostKey is true once the key from the server's user data is replaced.
	OwnHostKey bool   `json:"ownHostKey,omitempty"`
	MeshKey    string `json:"meshKey,omitempty"`
	// Access is the spec's, once hk has proved that it still gets in under that. SSHPort is where it does.
	Access  spec.Access `json:"access,omitzero"`
	SSHPort int         `json:"sshPort,omitempty"`
}

// Server is a node's machine in a cloud.
type Server struct {
	ID         string            `json:"id"`
	ProviderID string            `json:"providerID,omitempty"`
	Type       string            `json:"type"`
	Image      string            `json:"image"`
	Monthly    provisioner.Price `json:"monthly"`
	Created    time.Time         `json:"created,omitzero"`
	// Interruptible is true if the cloud may take it back.
	Interruptible bool `json:"interruptible,omitempty"`
}

// Choice is a type of server, at its price.
type Choice struct {
	Type    string            `json:"type"`
	Monthly provisioner.Price `json:"monthly"`
}

// Billed returns its server's type and price, else its Choice, else nothing.
func (n Node) Billed() Choice {
	if n.Server != nil {
		return Choice{n.Server.Type, n.Server.Monthly}
	}
	return *cmp.Or(n.Choice, &Choice{})
}

// Waiting reports whether it is a spare that is finished.
func (n Node) Waiting() bool { return n.Spare && n.Stage == Warm && !n.Leaving }

// IsMaster reports whether it runs the control plane.
func (n Node) IsMaster() bool { return slices.Contains(n.Roles, spec.Master) }

// IsWorker reports whether it is meant for the user's pods.
func (n Node) IsWorker() bool { return slices.Contains(n.Roles, spec.Worker) }

// IsBastion reports whether it is only the way in and out for others.
func (n Node) IsBastion() bool { return slices.Contains(n.Roles, spec.Bastion) }

// Hidden reports whether it is a server without a public address.
func (n Node) Hidden() bool { return n.Private.IsValid() && !n.Endpoint.IsValid() }

// IPv6Only reports whether it is a server whose only public address is an IPv6 one.
func (n Node) IPv6Only() bool { return n.Host == nil && n.Endpoint.Addr().Is6() }

// HasKubelet reports whether it is a Kubernetes node.
func (n Node) HasKubelet() bool { return n.IsMaster() || n.IsWorker() }

// HasEtcd reports whether it has, or is about to have, an etcd member.
func (n Node) HasEtcd() bool { return n.Etcd != "" }

// KeepsEtcd reports whether it has an etcd member when all is done.
func (n Node) KeepsEtcd() bool { return n.Etcd == Entering || n.Etcd == Voter }

// IsControl reports whether the cluster cannot do without nodes like it.
func (n Node) IsControl() bool { return n.IsMaster() || n.HasEtcd() }

// Member reports whether it is part of the running cluster.
func (n Node) Member() bool { return n.Stage == Joined || n.Stage == Ready }

// InMotion reports whether it is being added or removed, or its etcd member is.
func (n Node) InMotion() bool {
	return n.Leaving || n.Stage != Ready && !n.Waiting() || n.Etcd == Entering || n.Etcd == Exiting
}

// Autoscaling reports whether it is being added or removed by hk's own decision.
func (n Node) Autoscaling() bool { return n.Automatic && n.InMotion() }

// ActualRoles returns its roles, with etcd where it really is.
func (n Node) ActualRoles() []spec.Role {
	if n.IsBastion() {
		return n.Roles
	}
	roles := []spec.Role{}
	if n.IsMaster() {
		roles = append(roles, spec.Master)
	}
	if n.HasEtcd() || !n.HasKubelet() {
		roles = append(roles, spec.Etcd)
	}
	if n.IsWorker() {
		roles = append(roles, spec.Worker)
	}
	return roles
}

// RoleNames returns ActualRoles as text.
func (n Node) RoleNames() []string {
	var names []string
	for _, role := range n.ActualRoles() {
		names = append(names, string(role))
	}
	return names
}

// Servers returns those of a pool, in the order of its nodes.
func (s *State) Servers(pool string) []*Server {
	var servers []*Server
	for i := range s.Nodes {
		if n := &s.Nodes[i]; n.Server != nil && n.Pool == pool {
			servers = append(servers, n.Server)
		}
	}
	return servers
}

// CheapestType returns the type of the server that costs least, or "". A pool that
// got a dearer one in a shortage so goes back to its usual type.
func CheapestType(servers []*Server) string {
	if len(servers) == 0 {
		return ""
	}
	return slices.MinFunc(servers, func(a, b *Server) int { return cmp.Compare(a.Monthly.Cents, b.Monthly.Cents) }).Type
}
