package ui

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/charmbracelet/lipgloss"

	"github.com/hk/hk/clustermanager"
	"github.com/hk/hk/clustermanager/events"
	"github.com/hk/hk/clustermanager/graph"
)

// Plan prints what a change would do. Nodes with the same changes share an
// entry. Unless verbose, a new node shows only what it is made from.
func Plan(out io.Writer, p clustermanager.Preview, verbose bool) {
	colours := lipgloss.NewRenderer(out)
	var names []string
	steps := map[string]graph.Graph{}
	for _, step := range p.Steps {
		if steps[step.Node] == nil {
			names = append(names, step.Node)
		}
		steps[step.Node] = append(steps[step.Node], step)
	}
	slices.Sort(names)

	var entries []string
	sharing := map[string][]string{}
	for _, name := range names {
		entry := planEntry(colours, steps[name], verbose)
		if sharing[entry] == nil {
			entries = append(entries, entry)
		}
		sharing[entry] = append(sharing[entry], name)
	}

	var b strings.Builder
	switch {
	case !p.Changed:
		fmt.Fprintf(&b, "%s needs no change.\n", p.Cluster)
	case p.New:
		fmt.Fprintf(&b, "Plan for the new cluster %s, with Kubernetes %s:\n", p.Cluster, p.Kubernetes)
	default:
		fmt.Fprintf(&b, "Plan for %s:\n", p.Cluster)
	}
	for _, entry := range entries {
		if entry != "" {
			fmt.Fprintf(&b, "\n%s\n%s", colours.NewStyle().Bold(true).Render(heading(sharing[entry])), entry)
		}
	}
	if p.Changed {
		b.WriteString("\n")
	}
	if before, after := p.MonthlyBefore, p.MonthlyAfter; before.Cents != after.Cents {
		after.Currency = before.Plus(after).Currency
		fmt.Fprintf(&b, "It will cost %s a month without VAT (%+.2f).\n", after, float64(after.Cents-before.Cents)/100)
	}
	for _, note := range p.Notes {
		fmt.Fprintf(&b, "Note: %s\n", Clean(note))
	}
	_, _ = io.WriteString(out, b.String())
	Warnings(out, p.Warnings)
}

func heading(names []string) string {
	const most = 6
	names = slices.Clone(names)
	if names[0] == "" {
		names[0] = "the cluster"
	}
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most-1], ", "), len(names)-most+1)
	}
	return strings.Join(names, ", ")
}

func planEntry(colours *lipgloss.Renderer, steps graph.Graph, verbose bool) string {
	paint := func(colour, text string) string {
		return colours.NewStyle().Foreground(lipgloss.Color(colour)).Render(text)
	}
	marks := map[graph.Effect]string{
		graph.Create: paint("2", "+ create "), graph.Update: paint("3", "~ change "),
		graph.Restart: paint("5", "! restart"), graph.Destroy: paint("1", "- destroy"),
	}
	var b strings.Builder
	harmless := !steps.Has(graph.Restart) && !steps.Has(graph.Destroy)
	if first := steps[0]; !verbose && harmless && (first.Name == "order server" || first.Name == "connect") {
		return fmt.Sprintf("  %s a node on %s\n", marks[graph.Create], Clean(first.Changes[0].What))
	}
	for _, step := range steps {
		for _, change := range step.Changes {
			what := Clean(change.What)
			if change.Effect == graph.Update {
				what = step.Name + ": " + what
			}
			fmt.Fprintf(&b, "  %s %s\n", marks[change.Effect], what)
			for line := range strings.Lines(events.Printable(change.Diff)) {
				colour := map[byte]string{'+': "2", '-': "1"}[line[0]]
				fmt.Fprintf(&b, "      %s\n", paint(colour, strings.TrimSuffix(line, "\n")))
			}
		}
	}
	return b.String()
}
