// Package doctor judges what was seen of a cluster, and says how to repair each fault.
package doctor

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/kube"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/component"
	"github.com/hk/hk/provisioner/etcd"
)

const (
	// mostSkew is what tokens and leases tolerate.
	mostSkew = 10 * time.Second
	// leastDiskMiB is room for an upgrade's files and images.
	leastDiskMiB = 2048
)

// Exam is all that was seen.
type Exam struct {
	State *state.State
	Seen  cluster.Observation
	Nodes map[string]Probe
	// Members is nil if no healthy member listed them.
	Members []etcd.Member
	// Expiries and Backups are warnings that end in their remedy.
	Expiries, Backups []string
	// Unserved is empty if the API could not list it. APIError says why, if it did answer before.
	Unserved kube.Unserved
	APIError error
}

// Finding is one fault.
type Finding struct {
	// Check is node, network, mesh, mtu, etcd, api, balancer, dns, clock, disk, certificates or backups.
	// That of advice is masters, backups, access, network, addons, storage or services.
	Check   string   `json:"check"`
	Nodes   []string `json:"nodes"`
	Problem string   `json:"problem"`
	Remedy  string   `json:"remedy"`
}

// Report is the result of an Exam.
type Report struct {
	Name    string `json:"name"`
	Healthy bool   `json:"healthy"`
	// Nodes answered, and Pairs of them were tried over the mesh.
	Nodes    int       `json:"nodes"`
	Pairs    int       `json:"pairs"`
	Findings []Finding `json:"findings"`
	// Advice has no part in Healthy.
	Advice []Finding `json:"advice"`
}

// Names reports whether a finding is about the node.
func (r Report) Names(node string) bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return slices.Contains(f.Nodes, node) })
}

func (r *Report) add(check, problem, remedy string, nodes ...string) {
	r.Findings = append(r.Findings, Finding{check, append([]string{}, nodes...), problem, remedy})
}

// Report judges the exam.
func (e Exam) Report() Report {
	r := Report{Name: e.State.Spec.Name, Nodes: len(e.Nodes), Findings: []Finding{}, Advice: []Finding{}}
	for _, n := range e.State.Where(func(n state.Node) bool { return !n.Stopped }) {
		e.judgeNode(&r, n)
	}
	e.judgeMesh(&r)
	e.judgeEtcd(&r)
	for i, warnings := range [][]string{e.Expiries, e.Backups} {
		for _, warning := range warnings {
			problem, remedy, _ := strings.Cut(warning, ": run ")
			r.add([]string{"certificates", "backups"}[i], problem, "run "+remedy)
		}
	}
	if e.APIError != nil {
		r.add("api", "it could not list claims and Services: "+e.APIError.Error(), "run "+e.command("doctor")+" again")
	}
	e.advise(&r)
	r.Healthy = len(r.Findings) == 0
	return r
}

func (e Exam) command(words string) string { return "hk cluster " + words + " " + e.State.Spec.Name }

func (e Exam) judgeNode(r *Report, n state.Node) {
	facts, probe := e.Seen.Facts[n.Name], e.Nodes[n.Name]
	if trouble := e.Seen.Trouble(n); facts == nil {
		r.add("node", fmt.Sprint(trouble), "bring it back, or run "+e.command("replace-node")+" "+n.Name, n.Name)
		return
	} else if trouble != nil {
		r.add("node", trouble.Error(), "run "+e.command("apply")+"; if that finds nothing, read its journal with "+e.command("ssh")+" "+n.Name, n.Name)
	}
	if probe.Failed != nil {
		r.add("node", "it could not be examined: "+probe.Failed.Error(), "run "+e.command("doctor")+" again", n.Name)
	}
	for _, fault := range component.NetworkFaults(facts) {
		r.add("network", fault, "run "+e.command("apply")+", and look on the node for what changed that", n.Name)
	}
	if facts.Skew > mostSkew {
		r.add("clock", fmt.Sprintf("its clock is %s off from this machine's", facts.Skew.Round(time.Second)), "turn on NTP on both: timedatectl set-ntp true", n.Name)
	}
	if !facts.KeepsTime() {
		r.add("clock", "nothing keeps its clock in sync", "install and start systemd-timesyncd or chrony there", n.Name)
	}
	if facts.DiskMiB < leastDiskMiB {
		r.add("disk", fmt.Sprintf("it has %d MiB free in /var/lib", facts.DiskMiB), "free some space, or give its pool a larger server type", n.Name)
	}
	if probe.Balancer != "" {
		r.add("balancer", "no API server answers behind its balancer: "+probe.Balancer, "repair the masters and the mesh first, then run "+e.command("apply"), n.Name)
	}
	if probe.DNS != nil {
		r.add("dns", "it fails the test of cluster DNS: "+LastLine(probe.DNS), "repair the network and the mesh first, then look at the coredns and kube-proxy pods in kube-system", n.Name)
	}
}

func (e Exam) judgeEtcd(r *Report) {
	if e.Members == nil {
		r.add("etcd", "no healthy member answers", "bring a majority of its members back; if they are lost, run "+e.command("backup restore"))
		return
	}
	listed := map[string]bool{}
	for _, member := range e.Members {
		nodes := e.State.Where(func(n state.Node) bool { return n.HasEtcd() && n.Allocation.Address == member.Address })
		if len(nodes) == 0 {
			r.add("etcd", fmt.Sprintf("the member %x at %s is on no node of the cluster, and counts towards the quorum", member.ID, member.Address),
				fmt.Sprintf("on an etcd node, run etcdctl member remove %x with the files in /etc/hk/etcd", member.ID))
			continue
		}
		listed[nodes[0].Name] = true
		if member.Learner || !member.Healthy {
			r.add("etcd", "its member does not take part in the quorum", "repair the node and the mesh first, then run "+e.command("apply"), nodes[0].Name)
		}
	}
	for _, n := range e.State.Where(func(n state.Node) bool { return n.Etcd == state.Voter && !listed[n.Name] }) {
		r.add("etcd", "its member was removed from etcd", "run "+e.command("replace-node")+" "+n.Name, n.Name)
	}
}

// LastLine is where a script says why it failed.
func LastLine(err error) string {
	text := strings.TrimSpace(err.Error())
	return strings.TrimSpace(text[strings.LastIndexByte(text, '\n')+1:])
}
