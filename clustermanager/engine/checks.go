package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/hk/hk/clustermanager/desired"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/component"
	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/provisioner/release"
)

// checkOpen refuses a cluster that this run has no business changing.
func (ch *Change) checkOpen() error {
	s := ch.State()
	if s.Operation.Traits().Final {
		return provisioner.Refusef("%s is half deleted: finish that with %s", s.Spec.Name, resumption(s))
	}
	if s.Phase == state.Initialising && !ch.traits.Creates && !ch.traits.Reconciles {
		return provisioner.Refusef("%s has never worked yet: finish it first with hk cluster apply %[1]s", s.Spec.Name)
	}
	if r := s.Restore; r != nil && !ch.traits.ReplacesData && (r.NeedsBackup() || !ch.traits.Reconciles) {
		return provisioner.Refusef("%s is half restored: finish that with %s", s.Spec.Name, resumption(s))
	}
	if o := s.Outstanding(s.Operation); ch.options.Abandon && o != nil && len(o.Pending) == 0 {
		return provisioner.Refusef("an upgrade or a rotation cannot be abandoned: finish it with hk cluster apply %s", s.Spec.Name)
	}
	if o := s.Operation; ch.Daemon && o != nil && !o.Unattended && (!ch.traits.Autoscales || !s.AwaitsTurns()) {
		return provisioner.Refusef("someone's hk cluster %s has not finished", o.Kind)
	}
	if len(ch.Seen.Facts) == 0 && s.HasMaster() && !ch.traits.ReplacesData && ch.ShutOut() != "" && !ch.mayRescue() {
		return provisioner.Refuse(ch.Silence("no node of " + s.Spec.Name + " answers"))
	}
	return ch.checkWriter()
}

// mayRescue reports whether the run could get to the masters through a bastion that it orders.
func (ch *Change) mayRescue() bool {
	return ch.Seen.Stranded(ch.State()) || ch.traits.ReplacesNode && slices.ContainsFunc(ch.State().Nodes, state.Node.Hidden)
}

// checkWriter refuses an older hk than the one that last changed the cluster.
func (ch *Change) checkWriter() error {
	s := ch.State()
	ours, err := version.ParseSemantic(ch.Version)
	theirs, theirErr := version.ParseSemantic(s.WrittenBy)
	if err == nil && theirErr == nil && ours.LessThan(theirs) && !ch.options.OlderHK {
		return provisioner.Refusef("hk %s last changed %s, and this older hk %s could undo its work: get the newer one, or pass --allow-older-hk", s.WrittenBy, s.Spec.Name, ch.Version)
	}
	return nil
}

// preflight reports every problem on every new host of the user's, before anything changes.
func (ch *Change) preflight(context.Context) error {
	var problems []string
	for _, n := range ch.State().Where(func(n state.Node) bool {
		return n.Host != nil && n.Stage == state.Planned && !n.Leaving && !ch.Seen.Off[n.Name]
	}) {
		if err := ch.Seen.Silent[n.Name]; err != nil {
			problems = append(problems, fmt.Sprintf("%s: %v", n.Name, err))
			continue
		}
		needs := desired.HostNeeds(ch.State(), n, ch.finalVersions().Minor())
		if n.Provider != "" && ch.State().Spec.Network.MTU == 0 {
			needs.MTU = 0 // the mesh makes room for a cloud
		}
		for _, problem := range ch.Facts(n.Name).Preflight(needs) {
			problems = append(problems, n.Name+": "+problem)
		}
		for _, other := range ch.State().Nodes {
			// Of two new hosts, the later name is told.
			if (other.Name < n.Name || other.Stage != state.Planned) && ch.Facts(n.Name).SameMachine(ch.Facts(other.Name)) {
				problems = append(problems, fmt.Sprintf("%s: it is the same machine as %s: list it once, and to rename a host, remove it first", n.Name, other.Name))
			}
		}
		ch.warnings = append(ch.warnings, desired.HostWarnings(n, ch.Facts(n.Name), needs)...)
	}
	if len(problems) > 0 {
		return provisioner.Refusef("preflight failed, and nothing was changed:\n  %s", strings.Join(problems, "\n  "))
	}
	return nil
}

// checkCgroups stops an upgrade, or a change of settings, after which a node's kubelet would not start.
func (ch *Change) checkCgroups(context.Context) error {
	var problems []string
	for _, n := range ch.State().Where(func(n state.Node) bool { return ch.whole() && !n.Leaving && ch.Facts(n.Name) != nil }) {
		switch needs := desired.HostNeeds(ch.State(), n, ch.finalVersions().Minor()); {
		case !ch.Facts(n.Name).HasOutdatedCgroups(needs):
		case needs.CgroupV1:
			ch.warnings = append(ch.warnings, desired.CgroupWarning(n))
		default:
			problems = append(problems, n.Name+": "+node.CgroupV1Problem(needs.KubernetesMinor))
		}
	}
	if len(problems) > 0 {
		return provisioner.Refusef("%s", strings.Join(problems, "\n"))
	}
	return nil
}

// checkQueues stops a change that would have NetworkPolicy enforced on a node whose kernel cannot do that.
func (ch *Change) checkQueues(context.Context) error {
	if !ch.changesAddons() || !ch.State().FailsClosed() {
		return nil
	}
	var problems []string
	for _, n := range ch.State().Where(func(n state.Node) bool { return n.HasKubelet() && !n.Leaving && ch.Facts(n.Name) != nil }) {
		if !ch.Has(n.Name, node.QueuesPackets) {
			problems = append(problems, n.Name+": "+node.QueueProblem)
		}
	}
	if len(problems) > 0 {
		return provisioner.Refusef("%s", strings.Join(problems, "\n"))
	}
	return nil
}

// pinChecksums fetches the sums that the state lacks, which also shows that the
// versions exist before money is spent. One that hk cannot reach from here is
// left for a node to fetch.
func (ch *Change) pinChecksums(ctx context.Context) error {
	s := ch.State()
	wants := desired.New(s, ch.values)
	files := map[string]release.File{}
	for _, wants.Versions = range append(ch.laterUpgrades(), s.Versions) {
		for _, n := range s.Where(func(n state.Node) bool { return n.Arch != "" && !n.Leaving }) {
			for _, file := range component.AllDownloads(wants.Node(n, nil).Components()) {
				if s.Checksums[file.URL] == "" {
					files[file.URL] = file
				}
			}
		}
	}
	var fetches sync.WaitGroup
	missing := make(chan string, len(files))
	for _, file := range files {
		fetches.Go(func() {
			sums, err := file.FetchSums(ctx, s.Spec.Mirrors.Files)
			if errors.Is(err, release.ErrMissing) {
				missing <- fmt.Sprintf("%s %s cannot be had: %v", file.Name, file.Version, err)
			} else if err == nil {
				_, _ = ch.PinChecksum(file, sums) // the step that needs it says why not
			}
		})
	}
	fetches.Wait()
	close(missing)
	var problems []string
	for problem := range missing {
		problems = append(problems, problem)
	}
	if slices.Sort(problems); len(problems) > 0 {
		return provisioner.Refusef("%s", strings.Join(problems, "\n"))
	}
	return nil
}
