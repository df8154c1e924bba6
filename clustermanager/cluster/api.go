package cluster

import (
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/hk/hk/clustermanager/kube"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/component"
	"github.com/hk/hk/provisioner/remote"
)

// API returns the client for the cluster's API.
func (c *Cluster) API(ctx context.Context) (*kube.Client, error) {
	authority, err := c.ReadAuthority(ctx)
	if err != nil {
		return nil, err
	}
	c.secrets.Lock()
	defer c.secrets.Unlock()
	// A daemon outlives the client's credential.
	if c.api == nil || time.Now().Round(0).Sub(c.apiMade) > 24*time.Hour {
		c.apiMade = time.Now().Round(0)
		if c.api, err = kube.New(authority.Kubernetes, c.dialAPI); err != nil {
			c.api = nil
		}
	}
	return c.api, err
}

// dialAPI reaches an API server through a master's SSH connection: by its
// balancer, which knows best which are ready, else the master's own.
func (c *Cluster) dialAPI(ctx context.Context) (net.Conn, error) {
	masters := c.State().Where(func(n state.Node) bool { return n.IsMaster() && n.Member() && c.Facts(n.Name) != nil })
	slices.SortStableFunc(masters, func(a, b state.Node) int { return Rank(a) - Rank(b) })
	err := errors.New("no master answers")
	for _, n := range masters {
		for _, address := range []string{component.BalancerAddress, APIAddress("127.0.0.1")} {
			var conn net.Conn
			conn, err = c.DialMaster(ctx, n, address)
			if err == nil {
				return conn, nil
			}
		}
	}
	return nil, err
}

// DialMaster connects to an address on the master itself or, where its sshd forwards nothing, to its API server.
func (c *Cluster) DialMaster(ctx context.Context, n state.Node, address string) (net.Conn, error) {
	conn, err := c.Host(n).DialContext(ctx, "tcp", address)
	if !errors.Is(err, remote.ErrNoForwarding) {
		return conn, err
	}
	if n.Access.Mode == spec.Mesh {
		return c.dialMesh(ctx, n, component.APIPort)
	}
	host, _ := c.Host(n).Resolved()
	return (&net.Dialer{Timeout: 5 * time.Second}).DialContext(ctx, "tcp", APIAddress(host))
}

// Rank puts the masters that are sure to stay and to work first.
func Rank(n state.Node) int {
	if n.InMotion() {
		return 1
	}
	return 0
}

// APIAddress adds the port of the Kubernetes API to a host.
func APIAddress(host string) string { return net.JoinHostPort(host, strconv.Itoa(component.APIPort)) }
