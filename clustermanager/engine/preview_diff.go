package engine

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/desired"
	"github.com/hk/hk/clustermanager/events"
	"github.com/hk/hk/clustermanager/graph"
	"github.com/hk/hk/provisioner/node"
)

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

	ctx, cancel := context.WithTimeout(ctx, cluster.ProbeTimeout)
	defer cancel()
	wants := desired.New(ch.State(), ch.values)
	var reads sync.WaitGroup
	for name, changes := range byNode {
		reads.Go(func() {
			n, facts := *ch.State().Node(name), ch.Facts(name)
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
			contents, err := ch.Machine(n).Read(ctx, paths)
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
	return Hunks(string(old), string(want.Content))
}

// Hunks returns a unified diff without its two file names.
func Hunks(old, next string) string {
	unified := udiff.Unified("", "", old, next)
	return unified[max(strings.Index(unified, "@@"), 0):]
}

func fingerprint(data []byte) string {
	if data == nil {
		return "(no file)"
	}
	return "sha256:" + node.Sum(data)[:12]
}
