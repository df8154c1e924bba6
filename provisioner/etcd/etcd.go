// Package etcd reads and changes etcd's membership, by etcdctl on one of its
// members. That needs no port forwarding, and sees the others as they see each other.
package etcd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strconv"

	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/scripts"
)

// SnapshotPath is where the snapshot from before an upgrade is kept.
const SnapshotPath = "/var/lib/hk/snapshots/before-upgrade.db"

// PeerURL is how members know the one at a mesh address.
func PeerURL(address netip.Addr) string { return fmt.Sprintf("https://%s:2380", address) }

// Cluster is etcd as the member on Node sees it.
type Cluster struct{ Node node.Node }

// Member is one member, known by its mesh address.
type Member struct {
	ID      uint64
	Address netip.Addr
	// Name is empty until it has started once.
	Name                     string
	Learner, Healthy, Leader bool
}

// Members returns every member, with its health.
func (c Cluster) Members(ctx context.Context) ([]Member, error) {
	var list struct {
		Members []struct {
			ID        uint64   `json:"ID"`
			Name      string   `json:"name"`
			PeerURLs  []string `json:"peerURLs"`
			IsLearner bool     `json:"isLearner"`
		} `json:"members"`
	}
	var status []struct {
		Status struct {
			Leader uint64 `json:"leader"`
		}
	}
	var health []struct {
		Endpoint string `json:"endpoint"`
		Health   bool   `json:"health"`
	}
	if err := c.ask(ctx, &list, "member", "list"); err != nil {
		return nil, err
	}
	// This one fails if any member is down, and answers all the same.
	if err := errors.Join(c.ask(ctx, &health, "endpoint", "health", "--cluster"), c.ask(ctx, &status, "endpoint", "status")); err != nil {
		return nil, err
	}

	healthy := map[netip.Addr]bool{}
	for _, h := range health {
		healthy[addressOf(h.Endpoint)] = h.Health
	}
	var members []Member
	for _, m := range list.Members {
		if len(m.PeerURLs) == 0 {
			return nil, fmt.Errorf("etcd's member %x has no address", m.ID)
		}
		address := addressOf(m.PeerURLs[0])
		members = append(members, Member{
			ID: m.ID, Address: address, Name: m.Name, Learner: m.IsLearner,
			Healthy: healthy[address], Leader: len(status) > 0 && status[0].Status.Leader == m.ID,
		})
	}
	return members, nil
}

// AddLearner announces a member that does not vote yet.
func (c Cluster) AddLearner(ctx context.Context, name string, address netip.Addr) error {
	return c.do(ctx, "member", "add", name, "--learner", "--peer-urls", PeerURL(address))
}

// Promote gives a learner its vote. It fails until the learner has caught up.
func (c Cluster) Promote(ctx context.Context, id uint64) error {
	return c.do(ctx, "member", "promote", strconv.FormatUint(id, 16))
}

// Remove takes a member out.
func (c Cluster) Remove(ctx context.Context, id uint64) error {
	return c.do(ctx, "member", "remove", strconv.FormatUint(id, 16))
}

// Disconnect resets the connections of Node's member with a dead one. While etcd removes a member, it sends
// nothing to the others until its writes to that one have ended, and those block for seconds once a socket is full.
func (c Cluster) Disconnect(ctx context.Context, dead netip.Addr) error {
	return c.do(ctx, "disconnect", dead.String())
}

// Pause holds back the requests to Node's member, which is at that address, until Resume or for a second.
// Their packets are dropped, so TCP sends them again.
func (c Cluster) Pause(ctx context.Context, own netip.Addr) error { return c.doAt(ctx, own, "pause") }

// Resume ends a pause.
func (c Cluster) Resume(ctx context.Context) error { return c.do(ctx, "resume") }

// MoveLeader hands the lead to another member, even in a pause. Node must be the leader's, which is at that address.
func (c Cluster) MoveLeader(ctx context.Context, own netip.Addr, to uint64) error {
	return c.doAt(ctx, own, "move-leader", strconv.FormatUint(to, 16))
}

// Snapshot saves a verified snapshot at SnapshotPath.
func (c Cluster) Snapshot(ctx context.Context) error {
	return c.Node.Do(ctx, node.Script{Text: scripts.Etcd, Args: []string{"snapshot", SnapshotPath}, Job: "snapshot"})
}

// Wipe stops Node's own member and drops its data. It must have left the cluster.
func (c Cluster) Wipe(ctx context.Context) error { return c.do(ctx, "wipe") }

func (c Cluster) do(ctx context.Context, args ...string) error {
	return c.Node.Do(ctx, node.Script{Text: scripts.Etcd, Args: args})
}

func (c Cluster) doAt(ctx context.Context, own netip.Addr, args ...string) error {
	return c.Node.Do(ctx, node.Script{Text: scripts.Etcd, Args: args, Vars: map[string]string{"address": own.String()}})
}

func (c Cluster) ask(ctx context.Context, answer any, args ...string) error {
	out, err := c.Node.Run(ctx, node.Script{Text: scripts.Etcd, Args: args})
	if unreadable := json.Unmarshal(out, answer); unreadable != nil {
		return fmt.Errorf("etcdctl %s %s: %w", args[0], args[1], errors.Join(err, unreadable))
	}
	return nil
}

func addressOf(endpoint string) netip.Addr {
	u, err := url.Parse(endpoint)
	if err != nil {
		return netip.Addr{}
	}
	address, _ := netip.ParseAddr(u.Hostname())
	return address
}
