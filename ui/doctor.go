package ui

import (
	"fmt"
	"io"
	"strings"

	"github.com/hk/hk/clustermanager/doctor"
)

// Findings prints each with its remedy, and then the advice.
func Findings(out io.Writer, r doctor.Report) error {
	var b strings.Builder
	write := func(prefix string, findings []doctor.Finding) {
		for _, f := range findings {
			about := prefix + f.Check
			if len(f.Nodes) > 0 {
				about += ", " + strings.Join(f.Nodes, " and ")
			}
			fmt.Fprintf(&b, "%s: %s\n  remedy: %s\n", about, Clean(f.Problem), Clean(f.Remedy))
		}
	}
	write("", r.Findings)
	write("advice on ", r.Advice)
	fmt.Fprintf(&b, "%s: %d nodes and %d pairs checked, findings: %d\n", r.Name, r.Nodes, r.Pairs, len(r.Findings))
	_, err := io.WriteString(out, b.String())
	return err
}
