package state

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"golang.zx2c4.com/wireguard/wgctrl/wgtypes"

	"github.com/hk/hk/clustermanager/atomicfile"
	"github.com/hk/hk/wireguard"

	"k8s.io/apimachinery/pkg/util/wait"
)

func (s Store) seedPath() string { return filepath.Join(s.Home, "mesh", "seed") }

// Seed reads the machine's mesh secret. Its error is fs.ErrNotExist if there is none yet.
func (s Store) Seed() (wireguard.Seed, error) {
	text, err := os.ReadFile(s.seedPath())
	if err != nil {
		return wireguard.Seed{}, err
	}
	key, err := wgtypes.ParseKey(strings.TrimSpace(string(text)))
	if err != nil {
		return wireguard.Seed{}, fmt.Errorf("%s is damaged: move it away, and run hk cluster connect", s.seedPath())
	}
	return wireguard.Seed(key), nil
}

// MakeSeed is Seed, and makes one if there is none.
func (s Store) MakeSeed() (wireguard.Seed, error) {
	if err := os.MkdirAll(filepath.Dir(s.seedPath()), 0o700); err != nil {
		return wireguard.Seed{}, err
	}
	lock := flock.New(s.seedPath() + ".lock")
	if err := lock.Lock(); err != nil {
		return wireguard.Seed{}, err
	}
	defer func() { _ = lock.Unlock() }()
	if seed, err := s.Seed(); !errors.Is(err, fs.ErrNotExist) {
		return seed, err
	}
	key, err := wgtypes.GenerateKey()
	if err != nil {
		return wireguard.Seed{}, err
	}
	return wireguard.Seed(key), atomicfile.Write(s.seedPath(), []byte(key.String()+"\n"), 0o600)
}

// TakeKey returns the number of an operator peer's key that no other process on this
// machine is using in the cluster, until release is called or the process ends.
func (s Store) TakeKey(ctx context.Context, name string) (n int, release func(), err error) {
	err = wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(context.Context) (bool, error) {
		for n = wireguard.VPNKey + 1; n < wireguard.OperatorKeys; n++ {
			// Readable, so that one made under sudo can still be locked without.
			lock := flock.New(filepath.Join(s.Home, "mesh", fmt.Sprintf("%s.%d.lock", name, n)), flock.SetPermissions(0o644))
			if locked, err := lock.TryLock(); locked || err != nil {
				release = func() { _ = lock.Unlock() }
				return locked, err
			}
		}
		return false, nil
	})
	if wait.Interrupted(err) {
		return 0, nil, fmt.Errorf("other hk processes on this machine are using all %d of its mesh keys for %s", wireguard.OperatorKeys-1, name)
	}
	return n, release, err
}
