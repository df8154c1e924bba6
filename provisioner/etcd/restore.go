package etcd

import (
	"context"
	"io"
	"strconv"

	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/scripts"
)

// Restoration is how one member starts anew from a snapshot.
type Restoration struct {
	// Programs is the folder of etcd's release.
	Programs      string
	Name, PeerURL string
	// Members is etcd's initial cluster, and Token what tells that from any earlier one.
	Members, Token string
	// Bump is added to the revision.
	Bump int64
}

// Prepare makes the member's next data beside what it has. Nothing stops.
func (c Cluster) Prepare(ctx context.Context, snapshot io.Reader, r Restoration) error {
	staged, err := c.Node.Shell.Stage(ctx, snapshot)
	if err != nil {
		return err
	}
	return c.Node.Do(ctx, node.Script{Text: scripts.Restore, Job: "restore", Args: []string{"prepare"}, Vars: map[string]string{
		"staged": staged, "etcd": r.Programs, "name": r.Name, "url": r.PeerURL,
		"members": r.Members, "token": r.Token, "bump": strconv.FormatInt(r.Bump, 10),
	}})
}

// Swap stops Node's control plane and member, and sets its data aside. A member gets what Prepare made.
func (c Cluster) Swap(ctx context.Context, attempt string, member bool) error {
	script := node.Script{Text: scripts.Restore, Job: "restore", Args: []string{"swap"}, Vars: map[string]string{"attempt": attempt}}
	if member {
		script.Vars["member"] = "yes"
	}
	return c.Node.Do(ctx, script)
}
