package daemon

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hk/hk/clustermanager/atomicfile"
)

// everyCluster is a name that no cluster can have.
const everyCluster = "_all"

// pausePath is a file, so that a pause outlasts a restart.
func (d *Daemon) pausePath(name string) string {
	return filepath.Join(d.manager.Store.Home, "daemon", "paused", cmp.Or(name, everyCluster))
}

func (d *Daemon) paused(name string) bool {
	_, all := os.Stat(d.pausePath(""))
	_, one := os.Stat(d.pausePath(name))
	return !errors.Is(all, fs.ErrNotExist) || !errors.Is(one, fs.ErrNotExist)
}

// pause has the daemon begin no change to a cluster or, for no name, to any.
func (d *Daemon) pause(name string) error {
	if err := atomicfile.Write(d.pausePath(name), nil, 0o600); err != nil {
		return err
	}
	for _, k := range d.kept(name) {
		k.tell(Paused, "no change begins until hk daemon resume")
	}
	return nil
}

func (d *Daemon) resume(name string) error {
	path := d.pausePath(name)
	if name == "" {
		path = filepath.Dir(path)
	} else if d.paused("") {
		return fmt.Errorf("the whole daemon is paused, not only %s: resume it without a name", name)
	}
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	for _, k := range d.kept(name) {
		k.tell(Resumed, "changes may begin again")
		k.wake()
	}
	return nil
}
