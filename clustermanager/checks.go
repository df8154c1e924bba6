package clustermanager

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/hk/hk/clustermanager/plan"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/component"
	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/provisioner/release"
)

// checkOpen refuses a cluster that this run has no business changing.
func (ch *Change) checkOpen() error {
	s := ch.state()
	if s.Operation != nil && s.Operation.Kind == state.Delete {
		return refusef("%s is half deleted: finish that with hk cluster delete %[1]s", s.Spec.Name)
	}
	if s.Phase == state.Initialising && ch.command != state.Create && ch.command != state.Apply {
		return refusef("%s has never worked yet: finish it first with hk cluster apply %[1]s", s.Spec.Name)
	}
	if r := s.Restore; r != nil && ch.command != state.RestoreBackup && (!r.Swapped || ch.command != state.Apply) {
		return refusef("%s is half restored: finish that with %s", s.Spec.Name, resumption(s))
	}
	if o := s.Operation; ch.Daemon && o != nil && !o.Unattended {
		return refusef("someone's hk cluster %s has not finished", o.Kind)
	}
	if len(ch.seen.Facts) == 0 && s.HasMaster() && ch.command != state.RestoreBackup && ch.shutOut() != "" && !ch.mayRescue() {
		return provisioner.Refuse(ch.silence("no node of " + s.Spec.Name + " answers"))
	}
	return ch.checkWriter()
}

// mayRescue reports whether the run could get to the masters through a bastion that it orders.
func (ch *Change) mayRescue() bool {
	return ch.seen.Stranded(ch.state()) || ch.command == state.ReplaceNode && slices.ContainsFunc(ch.state().Nodes, state.Node.Hidden)
}

// checkWriter refuses an older hk than the one that last changed the cluster.
func (ch *Change) checkWriter() error {
	s := ch.state()
	ours, err := version.ParseSemantic(ch.Version)
	theirs, theirErr := version.ParseSemantic(s.WrittenBy)
	if err == nil && theirErr == nil && ours.LessThan(theirs) && !ch.options.OlderHK {
		return refusef("hk %s last changed %s, and this older hk %s could undo its work: get the newer one, or pass --allow-older-hk", s.WrittenBy, s.Spec.Name, ch.Version)
	}
	return nil
}

// preflight reports every problem on every new host of the user's, before anything changes.
func (ch *Change) preflight(context.Context) error {
	var problems []string
	for _, n := range ch.state().Where(func(n state.Node) bool {
		return n.Host != nil && n.Stage == state.Planned && !n.Leaving && !ch.seen.Off[n.Name]
	}) {
		if err := ch.seen.Silent[n.Name]; err != nil {
			problems = append(problems, fmt.Sprintf("%s: %v", n.Name, err))
			continue
		}
		needs := ch.needs(n)
		if n.Provider != "" && ch.state().Spec.Network.MTU == 0 {
			needs.MTU = 0 // the mesh makes room for a cloud
		}
		for _, problem := range ch.facts(n.Name).Preflight(needs) {
			problems = append(problems, n.Name+": "+problem)
		}
	}
	if len(problems) > 0 {
		return refusef("preflight failed, and nothing was changed:\n  %s", strings.Join(problems, "\n  "))
	}
	return nil
}

// checkCgroups stops an upgrade, or a change of settings, after which a node's kubelet would not start.
func (ch *Change) checkCgroups(context.Context) error {
	var problems []string
	for _, n := range ch.state().Where(func(n state.Node) bool { return ch.whole() && !n.Leaving && ch.facts(n.Name) != nil }) {
		switch needs := ch.needs(n); {
		case !ch.facts(n.Name).HasOutdatedCgroups(needs):
		case needs.CgroupV1:
			ch.warnings = append(ch.warnings, cgroupWarning(n))
		default:
			problems = append(problems, n.Name+": "+node.CgroupV1Problem(needs.KubernetesMinor))
		}
	}
	if len(problems) > 0 {
		return refusef("%s", strings.Join(problems, "\n"))
	}
	return nil
}

func cgroupWarning(n state.Node) string {
	return n.Name + " uses cgroup v1, as failCgroupV1: false allows. Kubernetes has deprecated that, and will remove it"
}

func (ch *Change) needs(n state.Node) node.Needs {
	s := ch.state()
	ranges, kubelet := s.Spec.Ranges(), s.Spec.SettingsFor(n.Pool, n.ActualRoles()).Kubelet
	return node.Needs{
		ClusterID: s.ID, KubernetesMinor: ch.finalVersions().Minor(), MTU: s.MTU,
		CgroupV1: component.Node{KubeletSettings: kubelet}.AllowsCgroupV1(), OwnResolver: kubelet["resolvConf"] != nil,
		Master: n.IsMaster(), Etcd: n.HasEtcd(), Kubelet: n.HasKubelet(),
		Ranges: []netip.Prefix{ranges.Mesh, ranges.Pods, ranges.Services},
	}
}

// pinChecksums fetches the sums that the state lacks, which also shows that the
// versions exist before money is spent. One that hk cannot reach from here is
// left for a node to fetch.
func (ch *Change) pinChecksums(ctx context.Context) error {
	s := ch.state()
	wants := plan.NewWants(s, ch.values)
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
				_, _ = ch.pinChecksum(file, sums) // the step that needs it says why not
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
		return refusef("%s", strings.Join(problems, "\n"))
	}
	return nil
}

// pinChecksum keeps a file's sum in the state. The first one stays.
func (c *cluster) pinChecksum(file release.File, sums []byte) (string, error) {
	sum, err := file.Sum(sums)
	if err != nil {
		return "", err
	}
	err = c.live.Update(func(s *state.State) {
		if s.Checksums[file.URL] == "" {
			s.Checksums[file.URL] = sum
		}
	})
	return c.state().Checksums[file.URL], err
}
