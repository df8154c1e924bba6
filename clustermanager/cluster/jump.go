package cluster

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"

	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/remote"
)

// jump reaches the sshd of a node that has no public IPv4 address through a public server of its cloud: a bastion that stays, if one answers.
func (c *Cluster) jump(ctx context.Context, n state.Node) (net.Conn, error) {
	rank := func(via state.Node) int {
		return slices.Index([]bool{via.IsBastion() && !via.Leaving, !via.Leaving, true}, true)
	}
	// One that is still booting may refuse logins, and then shut this machine out.
	public := c.State().Where(func(via state.Node) bool {
		return via.Provider == n.Provider && !via.Spare && !via.Stopped && via.Endpoint.Addr().Is4() && via.Stage != state.Planned && via.Stage != state.Retired && !c.Seen.Gone[via.Name]
	})
	slices.SortStableFunc(public, func(a, b state.Node) int { return cmp.Compare(rank(a), rank(b)) })
	var ways []remote.Way
	for _, via := range public[:min(len(public), relays)] {
		ways = append(ways, func(ctx context.Context) (net.Conn, error) {
			conn, err := c.Host(via).DialContext(ctx, "tcp", net.JoinHostPort(n.Address, "22"))
			if err == nil {
				c.jumped.Store([2]string{n.Name, via.Name}, true)
			}
			return conn, err
		})
	}
	if len(ways) == 0 {
		return nil, errors.New("it has no public IPv4 address, and no bastion or other server leads to it")
	}
	return remote.Race(ctx, ways[0], ways[1:]...)
}

// LeaveJump closes the connections that lead through a node, which would else hang when it goes.
func (c *Cluster) LeaveJump(via state.Node) {
	c.Dialer.Retain(func(name string) bool {
		_, through := c.jumped.LoadAndDelete([2]string{name, via.Name})
		return !through
	})
}
