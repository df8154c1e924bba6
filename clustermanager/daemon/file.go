package daemon

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/hk/hk/clustermanager/atomicfile"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/node"
)

func (k *keeper) readFile() (*spec.Cluster, error) {
	if k.File == "" {
		return nil, nil
	}
	file, err := spec.Load(k.File, strings.NewReader(""))
	if err != nil {
		return nil, err
	} else if file.Name != k.name {
		return nil, fmt.Errorf("it now describes %s, and the daemon was started for %s", file.Name, k.name)
	}
	return &file, nil
}

// edited returns the file's digest if it asks for a change. One that differs only
// because someone has changed the cluster since must not undo that, so the
// digest of the last file that agreed with the cluster is kept.
func (k *keeper) edited(file spec.Cluster, s *state.State) (string, error) {
	text, _ := json.Marshal(file)
	digest, path := node.Sum(append(text, s.ID...)), filepath.Join(k.manager.Store.Home, "daemon", "agreed", k.name)
	agreed, _ := os.ReadFile(path)
	switch differs, same := k.manager.Differs(s, file), string(agreed) == digest; {
	case differs && same:
		return "", errors.New("someone has changed the cluster since, so bring the file up to date")
	case differs:
		return digest, nil
	case same || k.DryRun:
		return "", nil
	}
	return "", atomicfile.Write(path, []byte(digest), 0o600)
}
