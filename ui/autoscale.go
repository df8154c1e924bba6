package ui

import (
	"fmt"
	"time"

	"github.com/hk/hk/clustermanager/inspect"
)

// shownDecisions is how many of the autoscaler's a status prints. Its JSON has more.
const shownDecisions = 5

func spareState(n inspect.NodeStatus) string {
	switch {
	case !n.Ready:
		return "spare, NOT READY"
	case n.Stopped:
		return "spare, stopped"
	}
	return "spare"
}

// poolLines has one for each pool that the autoscaler looks after, and one for each thing that it does not try for now.
func poolLines(status *inspect.AutoscaleStatus) (lines []string) {
	if status == nil {
		return nil
	}
	for _, p := range status.Pools {
		lines = append(lines, fmt.Sprintf("Pool %s has %s of %d to %d, and %s.", Clean(p.Name), counted(p.Nodes, "node"), p.Min, p.Max, counted(p.Spares, "spare")))
	}
	for _, b := range status.Backoffs {
		lines = append(lines, Clean(fmt.Sprintf("The autoscaler leaves %s alone until %s: %s.", joinSet(" ", "pool", b.Pool, b.Type, b.Location, b.Node), b.Until.Local().Format(time.TimeOnly), b.Cause)))
	}
	return lines
}

func decisionLines(status *inspect.AutoscaleStatus) (lines []string) {
	if status == nil {
		return nil
	}
	for _, d := range status.Decisions[max(len(status.Decisions)-shownDecisions, 0):] {
		lines = append(lines, d.Time.Local().Format(time.DateTime)+" "+Clean(d.Message))
	}
	return lines
}
