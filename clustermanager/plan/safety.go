package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hk/hk/clustermanager/desired"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/clustermanager/topology"
	"github.com/hk/hk/provisioner/node"
)

// checkSafety refuses a plan that could not be finished without risk. Each
// disruptive step asks again when its turn comes.
func (p *planner) checkSafety() error {
	if _, _, err := desired.Recipients(p.State); err != nil && p.State.Spec.Backups.Schedule != "" {
		return err
	}
	if err := cmp.Or(p.checkAccess(), p.checkAddons(), p.checkClouds(), p.checkDNS()); err != nil {
		return err
	}
	if p.initialising() || p.restoring() {
		return nil
	}
	masters := p.State.Where(func(n state.Node) bool { return n.IsMaster() && n.Member() })
	if !slices.ContainsFunc(masters, func(n state.Node) bool { return !p.Seen.Gone[n.Name] }) {
		return errors.New("every master is gone, and with them the cluster's CAs. hk never starts a fresh cluster in its place: bring it back from a backup (backup restore), or delete it")
	}
	return cmp.Or(p.checkTurns(), p.checkSkew(), p.checkMembership())
}

// checkTurns refuses to begin a round that a silent node could not finish.
func (p *planner) checkTurns() error {
	operation := cmp.Or(p.State.Operation, &state.Operation{})
	for _, n := range p.State.Where(func(n state.Node) bool { return n.Stage == state.Ready && !n.Leaving }) {
		hasTurn := p.State.Upgrade != nil && !p.PassesDeadNodes || p.State.Rotating() || slices.Contains(operation.Pending, n.Name)
		if err := p.Seen.Silent[n.Name]; err != nil && hasTurn {
			return fmt.Errorf("%s is to take its turn and does not answer, so bring it back or remove it first: %w", n.Name, err)
		}
	}
	return nil
}

// checkSkew refuses to upgrade around a master that leaves: it gets no new version, and serves to the end.
func (p *planner) checkSkew() error {
	upgrade := p.State.Upgrade
	if upgrade == nil || upgrade.From.Minor() == p.State.Versions.Minor() {
		return nil
	}
	if serving := where(p.departing, func(t *track) bool { return t.facts.Is[node.APIReady] }); len(serving) > 0 {
		return fmt.Errorf("%s cannot leave during the upgrade to Kubernetes %s, since kubelets would get ahead of its API server: finish one change before the other, or power it off", serving[0].Name, p.State.Versions.Kubernetes)
	}
	return nil
}

// checkMembership plays the changes to etcd through, in the order of the plan.
func (p *planner) checkMembership() error {
	entering := where(p.tracks, p.entering)
	exiting := where(slices.Concat(p.tracks, p.departing), func(t *track) bool { return t.Etcd == state.Exiting })
	if len(entering)+len(exiting) == 0 {
		return nil
	}

	voters := map[string]bool{}
	var silent []string
	for _, n := range p.State.Where(state.Node.HasEtcd) {
		healthy := p.Seen.Has(n.Name, node.EtcdHealthy)
		// One that is on its way and not healthy may be no voter at all.
		if healthy || n.Etcd == state.Voter || n.Etcd == state.Exiting && p.Seen.Facts[n.Name] == nil && n.Member() {
			voters[n.Name] = healthy
		}
		if !n.Leaving && n.Member() && p.Seen.Facts[n.Name] == nil {
			silent = append(silent, n.Name)
		}
		// A member that has only stopped is started first.
		if n.Etcd == state.Voter && p.Seen.Has(n.Name, node.EtcdData) && !p.Seen.Facts[n.Name].Units["etcd.service"].Active {
			voters[n.Name] = true
		}
	}
	healthyExit := slices.ContainsFunc(exiting, func(t *track) bool { return voters[t.Name] })
	if len(silent) > 0 && (len(entering) > 0 || healthyExit) {
		return fmt.Errorf("etcd's members cannot change while %s is down: bring it back, or replace or remove it first", strings.Join(silent, " and "))
	}
	// A healthy member proves a quorum, whoever has left without the state knowing.
	if len(p.State.Where(func(n state.Node) bool { return n.HasEtcd() && p.Seen.Has(n.Name, node.EtcdHealthy) })) > 0 {
		return nil
	}
	for _, t := range slices.Concat(where(exiting, p.exitsFirst), entering) {
		if err := topology.MayRemove(voters, t.Name); err != nil {
			return fmt.Errorf("%w. Once a quorum is lost for good, only a backup brings the cluster back (backup restore)", err)
		}
		delete(voters, t.Name)
	}
	return nil
}
