package ui

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/hk/hk/clustermanager/daemon"
)

// Daemon prints a row for each cluster that a daemon keeps, and then its notices.
func Daemon(out io.Writer, status daemon.Status, now time.Time) error {
	rows := [][]string{{"CLUSTER", "HEALTH", "LOOKED", "DAEMON"}}
	var notices strings.Builder
	for _, r := range status.Clusters {
		rows = append(rows, []string{r.Name, health(r), ago(r.ObservedAt, now), activity(r)})
		for _, notice := range r.Notices {
			fmt.Fprintf(&notices, "%s: %s\n", r.Name, hanging(notice))
		}
	}
	if err := Table(out, rows); err != nil || notices.Len() == 0 {
		return err
	}
	_, err := io.WriteString(out, "\n"+notices.String())
	return err
}

// DaemonEvent returns an event as one line.
func DaemonEvent(e daemon.Event) string {
	return Clean(joinSet(" ", e.Time.Local().Format(time.TimeOnly), e.Cluster, string(e.Kind)+":", e.Node, e.Message))
}

func health(r daemon.Report) string {
	switch {
	case r.Status == nil:
		return "unknown"
	case r.Status.Healthy:
		return "healthy"
	}
	return "NOT healthy"
}

func activity(r daemon.Report) string {
	switch {
	case r.Doing != "":
		return r.Doing
	case r.Paused:
		return "paused"
	}
	return "watching"
}

func ago(then, now time.Time) string {
	if then.IsZero() {
		return "never"
	}
	return roughly(now.Sub(then)) + " ago"
}

// roughly gives a duration in its largest unit.
func roughly(d time.Duration) string {
	switch {
	case d >= 48*time.Hour:
		return fmt.Sprintf("%dd", int(d.Hours()/24))
	case d >= 2*time.Hour:
		return fmt.Sprintf("%dh", int(d.Hours()))
	case d >= 2*time.Minute:
		return fmt.Sprintf("%dm", int(d.Minutes()))
	}
	return fmt.Sprintf("%ds", max(int(d.Seconds()), 0))
}
