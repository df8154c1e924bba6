package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/node"
)

// digest covers secrets too. The cluster's id and its CAs' fingerprint keep a reader of the plan from testing guesses at them.
func (ch *Change) digest() string {
	s := ch.State()
	return node.Sum(fmt.Appendln(nil, s.ID, s.Authority, ch.Before.Spec.Digest(spec.Values{}), s.Spec.Digest(ch.values), ch.finalVersions()))
}

// CheckAgainst refuses unless the preview is the one that was reviewed.
func (p Preview) CheckAgainst(reviewed Preview) error {
	const again = "Make and review a new one with hk cluster plan --save"
	switch was, is := reviewed.Outline(), p.Outline(); {
	case reviewed.Cluster != p.Cluster:
		return provisioner.Refusef("the saved plan is for the cluster %s, not %s", reviewed.Cluster, p.Cluster)
	case was != is:
		return provisioner.Refusef("the plan is no longer the saved one. %s, or give apply the -f and the flags that plan had. It differs in:\n%s", again, strings.TrimSpace(Hunks(was, is)))
	case reviewed.Digest != p.Digest:
		return provisioner.Refusef("the steps are those of the saved plan, but the cluster's settings, its file, or a file or variable that this refers to has changed since. %s", again)
	}
	return nil
}

// Outline has a line for each change, and one for the price. It leaves out WireGuard
// peers, which follow from the nodes and from the machine that hk runs on.
func (p Preview) Outline() string {
	var lines []string
	for _, step := range p.Steps {
		if step.Name == "peers" {
			continue
		}
		for _, change := range step.Changes {
			lines = append(lines, fmt.Sprintf("%s: %s %s\n%s", step.Label(), change.Effect, change.What, change.Diff))
		}
	}
	slices.Sort(lines)
	return fmt.Sprintf("%s%s a month\n", strings.Join(lines, ""), p.MonthlyAfter)
}
