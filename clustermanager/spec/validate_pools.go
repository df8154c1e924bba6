package spec

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"

	clouds "github.com/hk/hk/provisioner/cloud/all/config"
)

const (
	maxNodes   = 1000
	maxMembers = 7
)

var (
	errTooManyNodes = errors.New("more nodes than the limit of 1,000")

	cloudNodePattern = regexp.MustCompile(`^(.*)-\d{2,}$`)
)

// Count returns the number of nodes with any of the roles, with autoscaled pools at their max. Without a role, it counts every machine.
func (c Cluster) Count(roles ...Role) int {
	total := 0
	for _, p := range c.Pools {
		if len(roles) == 0 {
			total += clamped(p.Machines())
		} else if slices.ContainsFunc(roles, p.Has) {
			total += clamped(p.Size())
		}
	}
	return total
}

// clamped keeps absurd counts from overflowing a sum.
func clamped(count int) int { return min(max(count, 0), maxNodes+1) }

// etcdCandidates counts the nodes that could hold a member. An autoscaled one may go at any time.
func (c Cluster) etcdCandidates() int {
	c.Pools = slices.DeleteFunc(slices.Clone(c.Pools), func(p Pool) bool { return p.Autoscale != nil })
	return c.Count(Master, Etcd, Worker)
}

func (ps *Problems) topology(c Cluster) {
	switch {
	case c.Count() > maxNodes:
		ps.check("pools", errTooManyNodes)
		return
	case c.Count(Master) == 0:
		ps.addf("pools", "a cluster needs at least one node with the master role")
	}
	if members := c.Count(Etcd); members > maxMembers {
		ps.addf("pools", "%d nodes have the etcd role, and each slows every write: use at most %d", members, maxMembers)
	}
	switch members := c.Etcd.Members; {
	case members != 0 && (members < 0 || members > maxMembers || members%2 == 0):
		ps.addf("etcd.members", "is %d, and a quorum needs an odd number: use 1, 3, 5 or 7", members)
	case members > c.etcdCandidates():
		ps.addf("etcd.members", "is %d, and the cluster has only %d nodes", members, c.etcdCandidates())
	}
}

// Lopsided says why the shape wastes a node and survives no failure that it
// seems to, or returns nil. A cluster may pass through such a shape, as when it
// loses a node, but is not created in one.
func (c Cluster) Lopsided() error {
	switch members := c.Count(Etcd); {
	case c.Etcd.Members != 0:
	case members == 0 && c.Count(Master) == 2:
		return errors.New("with 2 masters only one can hold etcd, and the cluster stops with it: use 1 or 3 masters, or an etcd pool")
	case members > 0 && members%2 == 0:
		return fmt.Errorf("%d nodes have the etcd role, and a quorum needs an odd number: use 1, 3, 5 or 7", members)
	}
	return nil
}

func (ps *Problems) pools(c Cluster) {
	names := unique{}
	for i, p := range c.Pools {
		at := keyPath("pools").index(i)
		ps.check(at.key("name"), cmp.Or(validPoolName(c.Name, p), names.claim(p.Name, at)))
		if len(p.Roles) == 0 {
			ps.addf(at.key("roles"), "is required: list any of master, etcd, worker")
		}
		ps.roles(at.key("roles"), p.Roles)
		ps.provider(at, p)
		ps.autoRepair(at.key("autoRepair"), p)
		ps.autoscale(at, p)
		ps.spares(at.key("spares"), p)
		ps.settings(at, p.Settings)
	}
	ps.hosts(c)
}

func validPoolName(cluster string, p Pool) error {
	if err := validDNSLabel(p.Name, maxNodeName); err != nil {
		return err
	}
	if node := cluster + "-" + p.Name + "-NNNN"; p.Provider() != "" && len(cluster) <= maxName && len(node) > maxNodeName {
		return fmt.Errorf("node names such as %s would be longer than %d characters", quote(node), maxNodeName)
	}
	return nil
}

func (ps *Problems) roles(at keyPath, roles []Role) {
	seen := unique{}
	for i, role := range roles {
		ps.check(at.index(i), cmp.Or(oneOf(role, Master, Etcd, Worker, Bastion), seen.claim(string(role), at.index(i))))
	}
}

func (ps *Problems) provider(at keyPath, p Pool) {
	var named []string
	for name := range p.clouds {
		named = append(named, name)
	}
	if len(p.Hosts) > 0 {
		named = append(named, "hosts")
	}
	switch {
	case len(named) > 1:
		ps.addf(at, "has both %s and %s: a pool has one provider, so make two pools", named[0], named[1])
	case p.Provider() != "":
		if p.Count < 0 {
			ps.addf(at.key("count"), "must not be negative")
		}
	case len(p.Hosts) > 0:
		if p.Count != 0 && p.Autoscale == nil {
			ps.addf(at.key("count"), "is for cloud pools: a pool of hosts has a node for each host")
		}
		if !p.CloudInit.IsZero() {
			ps.addf(at.key("cloudInit"), "is for cloud pools: on your own hosts, use a hook")
		}
	default:
		ps.addf(at, "needs a provider: a count and one of %s (%s: {} takes its defaults), or at least one of hosts", strings.Join(Providers(), ", "), clouds.Default)
	}
}

func (ps *Problems) hosts(c Cluster) {
	cloud := map[string]string{}
	for _, p := range c.Pools {
		if p.Provider() != "" {
			cloud[c.Name+"-"+p.Name] = p.Name
		}
	}
	names, machines, ranges := unique{}, unique{}, c.Network.ranges()
	for i, p := range c.Pools {
		for j, h := range p.Hosts {
			at := keyPath("pools").index(i).key("hosts").index(j)
			ps.check(at.key("name"), cmp.Or(validDNSLabel(h.Name, maxNodeName), names.claim(h.Name, at)))
			if m := cloudNodePattern.FindStringSubmatch(h.Name); m != nil && cloud[m[1]] != "" {
				ps.addf(at.key("name"), "%s is kept for a node of pool %s", quote(h.Name), quote(cloud[m[1]]))
			}
			ps.host(at, h)
			if isHost(h.Address) {
				ps.check(at.key("address"), machines.claim(h.machine(), at))
			}
			for _, r := range ranges {
				if addr, ok := parseIP(h.Address); ok && r.prefix.Contains(addr) {
					ps.addf(at.key("address"), "%s lies in %s (%s): choose another range", addr, r.at, r.prefix)
				}
			}
		}
	}
}

// machine is the same for two hosts that SSH would reach the same way.
func (h Host) machine() string {
	address := strings.ToLower(strings.TrimSuffix(h.Address, "."))
	if addr, ok := parseIP(h.Address); ok {
		address = addr.String()
	}
	id := net.JoinHostPort(address, strconv.Itoa(cmp.Or(h.Port, 22)))
	if host, port, ok := splitHostPort(h.Bastion[strings.LastIndex(h.Bastion, "@")+1:]); ok {
		id += " behind " + net.JoinHostPort(strings.ToLower(host), strconv.Itoa(cmp.Or(port, 22)))
	}
	return id
}

func (ps *Problems) host(at keyPath, h Host) {
	switch {
	case h.Address == "":
		ps.check(at.key("address"), errRequired)
	case strings.Contains(h.Address, "@"):
		ps.addf(at.key("address"), "must be only an address or a name: the user has its own key")
	case !isHost(h.Address):
		ps.addf(at.key("address"), "%s is not an address or a host name, without port or brackets", quote(h.Address))
	}
	if h.User != "" {
		ps.check(at.key("user"), matches(userPattern, h.User, "a user name"))
	}
	if h.Port < 0 || h.Port > 65535 {
		ps.addf(at.key("port"), "%d is not a port from 1 to 65535", h.Port)
	}
	if h.Bastion != "" && !isBastion(h.Bastion) {
		ps.addf(at.key("bastion"), "must be [user@]host[:port], with an IPv6 address in brackets before a port")
	}
	if _, _, ok := splitHostPort(h.Endpoint); h.Endpoint != "" && !ok {
		ps.addf(at.key("endpoint"), "%s is not host[:port], with an IPv6 address in brackets before a port", quote(h.Endpoint))
	}
}

func isBastion(text string) bool {
	at := strings.LastIndex(text, "@")
	_, _, ok := splitHostPort(text[at+1:])
	return ok && (at < 0 || userPattern.MatchString(text[:at]))
}
