package ui

import (
	"fmt"
	"io"
	"time"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/inspect"
)

// Backups prints a row for each.
func Backups(out io.Writer, backups []cluster.Backup) error {
	rows := [][]string{{"MADE (UTC)", "SIZE", "BACKUP"}}
	for _, b := range backups {
		rows = append(rows, []string{b.Time.UTC().Format(time.DateTime), fmt.Sprintf("%.1f MiB", float64(b.Size)/(1<<20)), b.Place})
	}
	return Table(out, rows)
}

// Certificates prints a row for each.
func Certificates(out io.Writer, certificates []inspect.Certificate) error {
	rows := [][]string{{"NODE", "FILE", "SUBJECT", "EXPIRES", "LEFT"}}
	for _, c := range certificates {
		left := "expired"
		if time.Now().Before(c.Expires) {
			left = fmt.Sprintf("%dd", time.Until(c.Expires)/(24*time.Hour))
		}
		rows = append(rows, []string{c.Node, c.Path, c.Subject, c.Expires.Format(time.DateOnly), left})
	}
	return Table(out, rows)
}
