package clustermanager

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/hk/hk/clustermanager/events"
	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/clustermanager/plan"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/clustermanager/topology"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/node"
)

// Preview is a Change as the user reviews it.
type Preview struct {
	Cluster string `json:"cluster"`
	// New says that the cluster does not exist yet.
	New        bool   `json:"new"`
	Kubernetes string `json:"kubernetes"`
	Changed    bool   `json:"changed"`
	// Steps are those that would run, in an order in which they could.
	Steps graph.Graph `json:"steps"`
	// MonthlyBefore and MonthlyAfter are the prices of servers and load balancers, without VAT.
	MonthlyBefore provisioner.Price `json:"monthlyBefore"`
	MonthlyAfter  provisioner.Price `json:"monthlyAfter"`
	Notes         []string          `json:"notes"`
	Warnings      []string          `json:"warnings"`
}

// Preview describes the change. It reads the files that would be rewritten, to show how.
func (ch *Change) Preview(ctx context.Context) Preview {
	s := ch.state()
	p := Preview{
		Cluster: s.Spec.Name, New: len(ch.before.Nodes) == 0, Kubernetes: ch.finalVersions().Kubernetes,
		Steps: append(graph.Graph{}, ch.plan.Graph.Work()...), MonthlyBefore: ch.before.Monthly(),
		Notes: append([]string{}, ch.takeNotes()...), Warnings: ch.allWarnings(),
	}
	for _, provider := range s.Providers {
		if slices.ContainsFunc(s.Nodes, func(n state.Node) bool {
			quote, ordered := ch.quotes[n.Name]
			return ordered && n.Provider == provider && quote.Monthly.Currency == ""
		}) {
			p.Notes = append(p.Notes, provider+" has no price list, so what it bills is in no price here")
		}
	}
	ch.addDiffs(ctx, p.Steps)

	if protect := s.Spec.DeletionProtection; protect != ch.before.Spec.DeletionProtection {
		p.Steps = append(p.Steps, &graph.Step{Name: "settings", Changes: []graph.Change{{Effect: graph.Update, What: fmt.Sprint("deletionProtection to ", protect)}}})
	}
	p.Steps = append(p.Steps, ch.laterSteps()...)
	if ch.dismisses() {
		p.Notes = append(p.Notes, "an operator whose kubeconfig loses its rights gets a new one with hk cluster kubeconfig "+s.Spec.Name)
	}
	if s.Upgrade != nil && ch.whole() && s.Upgrade.From.Kubernetes != s.Versions.Kubernetes {
		path := []string{s.Versions.Kubernetes}
		for _, later := range ch.laterUpgrades() {
			path = append(path, later.Kubernetes)
		}
		p.Notes = append(p.Notes, fmt.Sprintf("this upgrades Kubernetes from %s to %s", s.Upgrade.From.Kubernetes, strings.Join(path, ", then to ")))
	}
	p.Changed = len(p.Steps) > 0

	poolPrice := map[string]provisioner.Price{}
	for _, n := range s.Nodes {
		if quote, ordered := ch.quotes[n.Name]; ordered {
			poolPrice[n.Pool] = quote.Monthly
		}
	}
	for _, cloud := range ch.seen.Clouds {
		p.MonthlyAfter = p.MonthlyAfter.Plus(cloud.BalancersMonthly)
	}
	outdated := topology.Outdated(s.Spec, s.Nodes)
	for _, n := range s.Where(func(n state.Node) bool { return !n.Leaving }) {
		price, quoted := poolPrice[n.Pool]
		if quote, ordered := ch.quotes[n.Name]; ordered {
			price = quote.Monthly
		} else if n.Server != nil && (!quoted || !slices.Contains(outdated, n.Name)) {
			price = n.Server.Monthly
		}
		p.MonthlyAfter = p.MonthlyAfter.Plus(price)
	}
	if s.Spec.IsExternal() { // nothing that hk does changes the bill
		p.MonthlyBefore, p.MonthlyAfter = s.Monthly(), s.Monthly()
	}
	return p
}

func (ch *Change) allWarnings() []string {
	s := ch.state()
	warnings := slices.Concat([]string{}, ch.warnings, ch.plan.Warnings, ch.strays())
	if err := s.Spec.Lopsided(); err != nil {
		warnings = append(warnings, err.Error())
	}
	if end := ch.finalVersions().EndOfLife(time.Now()); end != "" && ch.whole() {
		warnings = append(warnings, end)
	}
	if ch.seen.APIError != nil && s.Phase == state.Established {
		warnings = append(warnings, fmt.Sprintf("labels, taints and addons were not checked: %v", ch.seen.APIError))
	}
	return append([]string{}, warnings...)
}

// addDiffs reads each node's files in one command.
func (ch *Change) addDiffs(ctx context.Context, steps graph.Graph) {
	byNode := map[string][]*graph.Change{}
	for _, step := range steps {
		for i := range step.Changes {
			if step.Changes[i].Path != "" {
				byNode[step.Node] = append(byNode[step.Node], &step.Changes[i])
			}
		}
	}
	redactor := events.NewService()
	redactor.Hide(ch.values.Secrets()...)
	defer func() { _ = redactor.Close() }()

	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	wants := plan.NewWants(ch.state(), ch.values)
	var reads sync.WaitGroup
	for name, changes := range byNode {
		reads.Go(func() {
			n, facts := *ch.state().Node(name), ch.facts(name)
			wanted := map[string]node.File{}
			for _, c := range wants.Node(n, facts).Components() {
				for _, file := range c.Files {
					wanted[file.Path] = file
				}
			}
			var paths []string
			for _, change := range changes {
				paths = append(paths, change.Path)
			}
			contents, err := ch.machine(n).Read(ctx, paths)
			for i, change := range changes {
				if err == nil {
					change.Diff = redactor.Redact(diff(contents[i], facts.Files[change.Path], wanted[change.Path]))
				}
			}
		})
	}
	reads.Wait()
}

// diff shows how a file changes. What is secret, or was kept from other users
// and may have been, shows only as a fingerprint, like what is no text.
func diff(old []byte, had node.FileFact, want node.File) string {
	isText := func(data []byte) bool { return len(data) <= 64<<10 && utf8.Valid(data) && !bytes.ContainsRune(data, 0) }
	private := had.Sum != "" && had.Mode&0o044 == 0 || had.Sum == "" && old != nil
	switch {
	case old != nil && bytes.Equal(old, want.Content):
		return "its mode\n"
	case want.Secret || private || !isText(old) || !isText(want.Content):
		return fmt.Sprintf("-%s\n+%s\n", fingerprint(old), fingerprint(append([]byte{}, want.Content...)))
	}
	unified := []byte(udiff.Unified("", "", string(old), string(want.Content)))
	return string(unified[max(bytes.Index(unified, []byte("@@")), 0):])
}

func fingerprint(data []byte) string {
	if data == nil {
		return "(no file)"
	}
	return "sha256:" + node.Sum(data)[:12]
}
