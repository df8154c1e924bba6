package ui

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/charmbracelet/lipgloss"

	"github.com/hk/hk/clustermanager/events"
	"github.com/hk/hk/clustermanager/graph"
)

// planEntry is the changes that some nodes have in common.
type planEntry struct {
	nodes   []string
	changes []graph.Change
}

func planEntries(steps graph.Graph, verbose bool) (entries []*planEntry) {
	nodes, known := byNode(steps), map[string]*planEntry{}
	for _, name := range slices.Sorted(maps.Keys(nodes)) {
		own := nodes[name]
		changes := changesOf(own)
		if !verbose && isNew(own) && !slices.ContainsFunc(changes, graph.Change.Disrupts) {
			changes = []graph.Change{{Effect: graph.Create, What: "a node on " + changes[0].What}}
		}
		var key strings.Builder
		for _, change := range changes {
			fmt.Fprintf(&key, "%s %q %q\n", change.Effect, change.What, edits(change.Diff))
		}
		if entry := known[key.String()]; entry != nil {
			entry.share(name, changes)
		} else if len(changes) > 0 {
			known[key.String()] = &planEntry{[]string{name}, changes}
			entries = append(entries, known[key.String()])
		}
	}
	return entries
}

// edits returns a diff without its context and line numbers, which differ from node to node.
func edits(diff string) string {
	return keepLines(diff, func(line string) bool { return line[0] != ' ' && line[0] != '@' })
}

// share adds a node with the same edits, and keeps only the context that it has too.
func (e *planEntry) share(name string, changes []graph.Change) {
	e.nodes = append(e.nodes, name)
	for i, theirs := range changes {
		e.changes[i].Diff = keepLines(e.changes[i].Diff, func(line string) bool { return line[0] != ' ' || strings.Contains(theirs.Diff, "\n"+line) })
	}
}

func keepLines(text string, keep func(string) bool) string {
	return strings.Join(slices.DeleteFunc(slices.Collect(strings.Lines(text)), func(line string) bool { return !keep(line) }), "")
}

// render prints a diff only once. shown has the heading under which each one was.
func (e *planEntry) render(colours *lipgloss.Renderer, shown map[string]string) string {
	paint := func(colour, text string) string {
		return colours.NewStyle().Foreground(lipgloss.Color(colour)).Render(text)
	}
	marks := map[graph.Effect]string{
		graph.Create: paint("2", "+ create "), graph.Update: paint("3", "~ change "),
		graph.Restart: paint("5", "! restart"), graph.Destroy: paint("1", "- destroy"),
	}
	var b strings.Builder
	fmt.Fprintf(&b, "\n%s\n", colours.NewStyle().Bold(true).Render(heading(e.nodes)))
	for _, change := range e.changes {
		fmt.Fprintf(&b, "  %s %s\n", marks[change.Effect], Clean(change.What))
		key := change.What + "\n" + edits(change.Diff)
		if above := shown[key]; above != "" && strings.HasPrefix(change.Diff, "@@") {
			fmt.Fprintf(&b, "      as on %s\n", above)
			continue
		}
		shown[key] = e.nodes[0]
		for line := range strings.Lines(events.Printable(change.Diff)) {
			colour := map[byte]string{'+': "2", '-': "1"}[line[0]]
			fmt.Fprintf(&b, "      %s\n", paint(colour, strings.TrimSuffix(line, "\n")))
		}
	}
	return b.String()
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
