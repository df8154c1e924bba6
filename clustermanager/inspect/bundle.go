package inspect

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/doctor"
	"github.com/hk/hk/clustermanager/events"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/scripts"
)

// What a bundle holds of runs and of nodes.
const (
	bundledRuns  = 5
	bundledNodes = 20
)

// writeBundle writes a gzipped tar for a bug report.
func writeBundle(ctx context.Context, c *cluster.Cluster, out io.Writer, report doctor.Report) error {
	s := *c.State()
	redactor := events.NewService()
	defer func() { _ = redactor.Close() }()
	values, err := s.Spec.ReadAll()
	if err != nil {
		return provisioner.Refusef("hk needs the cluster's secrets, to take them out of the logs: %w", err)
	}
	redactor.Hide(values.Secrets()...)

	zipped := gzip.NewWriter(out)
	archive := tar.NewWriter(zipped)
	var problems []error
	add := func(name string, content []byte, unread error) {
		if unread != nil {
			content = fmt.Appendf(content, "\nnot read: %v\n", unread)
		}
		text := redactor.Redact(string(content))
		err := archive.WriteHeader(&tar.Header{Name: s.Spec.Name + "/" + name, Mode: 0o600, Size: int64(len(text)), ModTime: time.Now()})
		if err == nil {
			_, err = io.WriteString(archive, text)
		}
		problems = append(problems, err)
	}

	// The spec is left out, since files and hooks in it are the user's own text.
	s.Spec = spec.Cluster{Name: s.Spec.Name, Network: s.Spec.Network}
	text, err := json.MarshalIndent(struct {
		Version string        `json:"version"`
		Report  doctor.Report `json:"report"`
		State   state.State   `json:"state"`
	}{c.Version, report, s}, "", "  ")
	add("report.json", text, err)

	folder := filepath.Join(c.Store.Folder(s.Spec.Name), "logs")
	runs, _ := os.ReadDir(folder) // a colleague may have none
	for _, run := range runs[max(len(runs)-bundledRuns, 0):] {
		text, err := os.ReadFile(filepath.Join(folder, run.Name()))
		add("runs/"+run.Name(), text, err)
	}
	nodes := s.Where(func(n state.Node) bool {
		return c.Facts(n.Name) != nil && (len(s.Nodes) <= bundledNodes || n.IsControl() || report.Names(n.Name))
	})
	for _, n := range nodes[:min(len(nodes), bundledNodes)] {
		reading, cancel := context.WithTimeout(ctx, time.Minute)
		text, err := c.Machine(n).Run(reading, node.Script{Text: scripts.Logs})
		cancel()
		add("nodes/"+n.Name+".log", text, err)
	}
	return errors.Join(append(problems, archive.Close(), zipped.Close(), ctx.Err())...)
}
