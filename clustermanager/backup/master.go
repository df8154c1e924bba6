package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"

	"github.com/hk/hk/provisioner/component"
	"github.com/hk/hk/provisioner/node"
)

// OnMaster is the Store that a master's timer fills when there is no bucket.
type OnMaster struct {
	Name string
	Node node.Node
}

// Path implements Store.
func (m OnMaster) Path(name string) string { return m.Name + ":" + name }

// Put implements Store, by refusing.
func (m OnMaster) Put(context.Context, string, io.Reader) error {
	return errors.New("only its own timer puts backups on a master")
}

// Get implements Store. Its errors show at the first read.
func (m OnMaster) Get(ctx context.Context, name string) (io.ReadCloser, error) {
	return io.NopCloser(m.Node.Open(ctx, path.Join(component.KeptBackups, name))), nil
}

// List implements Store.
func (m OnMaster) List(ctx context.Context, cluster string) ([]Entry, error) {
	sizes, err := m.Node.Sizes(ctx, component.KeptBackups)
	if err != nil {
		return nil, fmt.Errorf("list the backups on %s: %w", m.Name, err)
	}
	var entries []Entry
	for _, name := range slices.Sorted(maps.Keys(sizes)) {
		if made, ours := TimeOf(cluster, name); ours {
			entries = append(entries, Entry{name, made, sizes[name]})
		}
	}
	return entries, nil
}
