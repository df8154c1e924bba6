package spec

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/component"
)

// Ingress is how the world reaches workloads.
type Ingress struct {
	LoadBalancer *IngressBalancer `json:"loadBalancer,omitempty"`
	Hostnames    []string         `json:"hostnames,omitempty"`
}

// Balancer is a cloud's load balancer.
type Balancer struct {
	Type     string `json:"type,omitempty"`
	Location string `json:"location,omitempty"`
}

// IngressBalancer is the one in front of the workers.
type IngressBalancer struct {
	Balancer
	Listeners     []Listener `json:"listeners,omitempty"`
	ProxyProtocol bool       `json:"proxyProtocol,omitempty"`
	Keep          bool       `json:"keep,omitempty"`
}

// Listener passes a balancer's TCP port to one on the nodes.
type Listener struct {
	Port     int `json:"port"`
	NodePort int `json:"nodePort"`
}

// Home returns the cloud location of the first pool that runs workloads, or "".
func (c Cluster) Home() string { return c.homeOf(c.podRole()) }

func (c Cluster) homeOf(role Role) string {
	for _, p := range c.Pools {
		if home := c.Traits(p.Provider()).Home; home != "" && p.Has(role) {
			return append(slices.Clip(p.Servers().Locations), home)[0]
		}
	}
	return ""
}

// front begins the order of a balancer for the role. It is in the cloud of the first pool with such servers, and reaches only those there.
func (c Cluster) front(purpose provisioner.Purpose, b Balancer, role Role) provisioner.BalancerOrder {
	order := provisioner.BalancerOrder{Purpose: purpose, Type: b.Type, Location: b.Location}
	for _, p := range c.Pools {
		// Outside a private network, a balancer talks to its targets over IPv4.
		reachable := p.Provider() != "" && (!p.Servers().IPv6Only || c.Traits(p.Provider()).PrivateNetwork)
		if reachable && p.Has(role) && p.Size() > 0 && cmp.Or(order.Provider, p.Provider()) == p.Provider() {
			order.Provider, order.Pools = p.Provider(), append(order.Pools, p.Name)
		}
	}
	if c.Traits(order.Provider).Home != "" {
		order.Location = cmp.Or(b.Location, c.homeOf(role))
	}
	return order
}

// podRole is that of the nodes that run workloads.
func (c Cluster) podRole() Role {
	if c.Count(Worker) == 0 {
		return Master
	}
	return Worker
}

// mayLackWorkers reports whether the cluster has workers only while pods need them. Its masters then serve ingress too.
func (c Cluster) mayLackWorkers() bool {
	return c.Autoscales() && !slices.ContainsFunc(c.Pools, func(p Pool) bool {
		return p.Has(Worker) && (p.Autoscale == nil && p.Size() > 0 || p.Autoscale != nil && p.Autoscale.Min > 0)
	})
}

// Balancers returns those that the cluster wants.
func (c Cluster) Balancers() []provisioner.BalancerOrder {
	var orders []provisioner.BalancerOrder
	if b := c.API.LoadBalancer; b != nil {
		order := c.front(provisioner.ForAPI, *b, Master)
		order.Listeners = []provisioner.Listener{{Port: component.APIPort, Target: component.APIPort, ReadyPath: "/readyz"}}
		orders = append(orders, order)
	}
	if b := c.Ingress.LoadBalancer; b != nil {
		order := c.front(provisioner.ForIngress, b.Balancer, c.podRole())
		order.Keep = b.Keep
		if masters := c.front("", b.Balancer, Master); c.mayLackWorkers() && masters.Provider == order.Provider {
			order.Pools = append(order.Pools, masters.Pools...)
		}
		listeners := b.Listeners
		if len(listeners) == 0 {
			listeners = []Listener{{80, 30080}, {443, 30443}}
		}
		for _, l := range listeners {
			order.Listeners = append(order.Listeners, provisioner.Listener{Port: l.Port, Target: l.NodePort, ProxyProtocol: b.ProxyProtocol})
		}
		orders = append(orders, order)
	}
	return orders
}

// BalancersAt returns those of Balancers that are in one cloud.
func (c Cluster) BalancersAt(provider string) []provisioner.BalancerOrder {
	return slices.DeleteFunc(c.Balancers(), func(order provisioner.BalancerOrder) bool { return order.Provider != provider })
}

// givenLocation returns that of one of Balancers, if the user wrote it.
func (c Cluster) givenLocation(purpose provisioner.Purpose) string {
	if purpose == provisioner.ForAPI {
		return c.API.LoadBalancer.Location
	}
	return c.Ingress.LoadBalancer.Location
}

func (ps *Problems) balancers(c Cluster) {
	if b := c.API.LoadBalancer; b != nil {
		ps.balancer("api.loadBalancer", *b, c, Master)
		if !slices.Equal(c.Access.APISources(), Access{}.APISources()) {
			ps.addf("api.loadBalancer", "has no firewall, so it would open the API that access closes: api.hostname with dns gives one name for all masters, and keeps access")
		}
	}
	if b := c.Ingress.LoadBalancer; b != nil {
		ps.balancer("ingress.loadBalancer", b.Balancer, c, c.podRole())
		ports := unique{}
		for i, l := range b.Listeners {
			at := keyPath("ingress.loadBalancer.listeners").index(i)
			ps.check(at.key("port"), cmp.Or(validPort(l.Port), ports.claim(fmt.Sprint(l.Port), at)))
			ps.check(at.key("nodePort"), validPort(l.NodePort))
		}
	}
}

func (ps *Problems) balancer(at keyPath, b Balancer, c Cluster, role Role) {
	if c.front("", b, role).Provider == "" {
		ps.addf(at, "reaches only cloud servers that have an IPv4 address, and none has the %s role", role)
	}
}

func validPort(port int) error {
	if port < 1 || port > 65535 {
		return fmt.Errorf("%d is not a port from 1 to 65535", port)
	}
	return nil
}
