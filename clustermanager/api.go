package clustermanager

import (
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/hk/hk/clustermanager/kube"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/component"
	"github.com/hk/hk/provisioner/remote"
)

// kube returns the client for the cluster's API.
func (c *cluster) kube(ctx context.Context) (*kube.Client, error) {
	authority, err := c.readAuthority(ctx)
	if err != nil {
		return nil, err
	}
	c.secrets.Lock()
	defer c.secrets.Unlock()
	if c.api == nil {
		if c.api, err = kube.New(authority.Kubernetes, c.dialAPI); err != nil {
			c.api = nil
		}
	}
	return c.api, err
}

// dialAPI reaches an API server through a master's SSH connection: by its
// balancer, which knows best which are ready, else the master's own.
func (c *cluster) dialAPI(ctx context.Context) (net.Conn, error) {
	masters := c.state().Where(func(n state.Node) bool { return n.IsMaster() && n.Member() && c.facts(n.Name) != nil })
	slices.SortStableFunc(masters, func(a, b state.Node) int { return rank(a) - rank(b) })
	err := errors.New("no master answers")
	for _, n := range masters {
		for _, address := range []string{component.BalancerAddress, apiAddress("127.0.0.1")} {
			var conn net.Conn
			conn, err = c.host(n).DialContext(ctx, "tcp", address)
			if errors.Is(err, remote.ErrNoForwarding) {
				host, _ := c.host(n).Resolved()
				conn, err = (&net.Dialer{Timeout: 5 * time.Second}).DialContext(ctx, "tcp", apiAddress(host))
			}
			if err == nil {
				return conn, nil
			}
		}
	}
	return nil, err
}

// rank puts the masters that are sure to stay and to work first.
func rank(n state.Node) int {
	if n.InMotion() {
		return 1
	}
	return 0
}

func apiAddress(host string) string { return net.JoinHostPort(host, strconv.Itoa(component.APIPort)) }
