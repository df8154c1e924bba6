package clustermanager

import (
	"context"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"
	"golang.zx2c4.com/wireguard/wgctrl/wgtypes"

	"github.com/hk/hk/clustermanager/plan"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/component"
	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/provisioner/release"
	"github.com/hk/hk/scripts"
)

// pingAll is the size of cluster up to which a new node checks its path to every other.
const pingAll = 32

// peersInFlight bounds the memory that lists of peers take, which would else
// grow with the square of the cluster. Up to 316 nodes, none has to wait.
const peersInFlight = 100_000

func (t task) packages(ctx context.Context) error {
	// A hook may have installed a package that one of hk's would replace.
	if len(t.view().Hooks) > 0 {
		if _, err := t.refresh(ctx, t.n); err != nil {
			return err
		}
	}
	view := t.view()
	install, remove := view.Facts.ComparePackages(component.AllPackages(view.Components()))
	return t.here().Packages(ctx, install, remove, len(view.Packages) > 0 || view.AutomaticUpdates != nil)
}

func (t task) download(ctx context.Context) error {
	view := t.view()
	downloads, ctx := errgroup.WithContext(ctx)
	downloads.SetLimit(4)
	for _, file := range plan.MissingDownloads(t.state(), view.Components(), view.Facts) {
		downloads.Go(func() error {
			sum, err := t.checksum(ctx, file)
			if err != nil {
				return err
			}
			return t.here().Download(ctx, file, t.state().Spec.Mirrors.Files, sum)
		})
	}
	return downloads.Wait()
}

// checksum returns a file's pinned sum. If hk could not fetch it, the node does.
func (t task) checksum(ctx context.Context, file release.File) (string, error) {
	t.sums.Lock()
	defer t.sums.Unlock()
	if sum := t.state().Checksums[file.URL]; sum != "" {
		return sum, nil
	}
	url := release.Mirrored(t.state().Spec.Mirrors.Files, file.SumURL)
	sums, err := t.here().Run(ctx, node.Script{Text: scripts.Fetch, Args: []string{url}})
	if err != nil {
		return "", fmt.Errorf("neither hk nor the node can fetch %s: %w", url, err)
	}
	return t.pinChecksum(file, sums)
}

func (t task) apply(ctx context.Context) error {
	key := [2]string{t.n.Name, t.step.Of}
	t.mu.Lock()
	again := t.applied[key]
	t.applied[key] = true
	t.mu.Unlock()
	if again {
		if _, err := t.refresh(ctx, t.n); err != nil {
			return err
		}
	}
	view := t.view()
	c := view.Component(t.step.Of)
	return t.here().Apply(ctx, c, c.Compare(view.Facts))
}

func (t task) images(ctx context.Context) error {
	return t.here().PullImages(ctx, t.view().Images(), []string{t.state().Versions.CoreDNSImage()}, t.state().Spec.Mirrors.Images, t.n.Arch)
}

func (t task) meshKey(ctx context.Context) error {
	out, err := t.here().Run(ctx, node.Script{Text: scripts.MeshKey})
	if err != nil {
		return err
	}
	key, err := wgtypes.ParseKey(strings.TrimSpace(string(out)))
	if err != nil {
		return err
	}
	return t.updateNode(func(n *state.Node) { n.MeshKey = key.String() })
}

// peers sends a node only what changed, if it is known what the node has.
func (t task) peers(ctx context.Context) error {
	t.mu.Lock()
	had := t.rosters[t.n.Name]
	t.mu.Unlock()
	roster := t.roster.Of(t.state())
	script := node.Script{Text: scripts.Peers, Job: "peers", Args: roster.Since(had, t.n.MeshKey)}
	if had == nil {
		script.Vars = map[string]string{"whole": "yes"}
	}
	if had == nil || len(script.Args) > 0 {
		if err := t.sending.Acquire(ctx, int64(len(script.Args))); err != nil {
			return err
		}
		defer t.sending.Release(int64(len(script.Args)))
		if err := t.here().Do(ctx, script); err != nil {
			return err
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.rosters[t.n.Name] = roster
	return nil
}

// checkMesh pings the nodes that came before this one, so that of a pair that
// cannot talk, it is the newcomer that fails.
func (t task) checkMesh(ctx context.Context) error {
	s := t.state()
	var targets []string
	earlier := true
	t.mu.Lock()
	for _, other := range s.Nodes {
		earlier = earlier && other.Name != t.n.Name
		if len(s.Nodes) > pingAll && !other.IsControl() {
			continue
		}
		senior := other.Member() || other.IsControl() && !t.n.IsControl() || earlier && other.IsControl() == t.n.IsControl()
		theirs := t.rosters[other.Name]
		if senior && other.Name != t.n.Name && !other.Leaving && theirs.Has(t.n.MeshKey) && t.rosters[t.n.Name].Has(other.MeshKey) {
			targets = append(targets, other.Name+" "+other.Seat.Address.String())
		}
	}
	t.mu.Unlock()
	return t.here().Do(ctx, node.Script{Text: scripts.Ping, Args: targets, Vars: map[string]string{"self": t.n.Name}})
}
