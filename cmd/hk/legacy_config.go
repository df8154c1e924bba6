package main

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/hk/hk/clustermanager/contexts"
	"github.com/hk/hk/clustermanager/hetznerkube"
	"github.com/hk/hk/ui"
)

// oldConfig is what hetzner-kube left behind.
type oldConfig struct {
	hetznerkube.Config
	// folder, below hk's home, has the contexts and keys that lie over the file's.
	folder string
	// damage says why the file was passed over.
	damage error
	warned sync.Once
}

// readOldConfig reads hetzner-kube's file: the one that --config names if it
// is such a file, else the usual one. It returns --config if that is hk's own settings.
func (a *app) readOldConfig(named, userHome string) (settings string, err error) {
	usual := hetznerkube.Path(userHome)
	if !hetznerkube.Is(named) {
		a.old.Config, a.old.damage = hetznerkube.Read(usual)
		return named, nil
	}
	if named, err = filepath.Abs(named); err != nil {
		return "", err
	}
	// Another file stands for other projects, so hk's active context must not outrank its own.
	if named != usual {
		a.old.folder = filepath.Join("hetzner-kube", fmt.Sprintf("%.8x", sha256.Sum256([]byte(named))))
	}
	a.old.Config, err = hetznerkube.Read(named)
	return "", err
}

// contexts returns hk's contexts and keys, with hetzner-kube's beneath them.
func (a *app) contexts() contexts.Store {
	if a.old.damage != nil {
		a.old.warned.Do(func() { ui.Warnings(a.errOut, []string{a.old.damage.Error()}) })
	}
	return contexts.Open(filepath.Join(a.manager.Store.Home, a.old.folder)).Inheriting(a.old.Inherited)
}
