//go:build linux

package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hk/hk/e2e/lab/artifacts"
	"github.com/hk/hk/e2e/lab/cache"
	"github.com/hk/hk/e2e/lab/command"
	"github.com/hk/hk/e2e/lab/debian"
	"github.com/hk/hk/e2e/lab/nodeimage"
)

// ServeCommand is the argument with which Up runs this program again. The
// program must then call Serve.
const ServeCommand = "serve"

// Builds overlap so that one downloads while another compiles. More would only
// take memory, since each compile already uses every core.
const parallelBuilds = 3

// Up builds what is missing, starts the lab unless it is running, and returns
// when it is ready.
func Up(ctx context.Context, progress io.Writer) error {
	return exclusively(ctx, func() error {
		pid, err := serverPID()
		if err != nil {
			return err
		}
		if pid != 0 {
			if !sameProgram(pid) {
				_, _ = fmt.Fprintln(progress, "the running lab is another build of hk-lab; to replace it, run hk-lab down first")
			}
			_, err := NewClient().session(ctx)
			return err
		}
		if err := sweep(ctx); err != nil {
			return err
		}
		if err := prepare(ctx, progress); err != nil {
			return err
		}
		return launch(ctx)
	})
}

func sameProgram(pid int) bool {
	theirs, theirErr := os.Stat(fmt.Sprintf("/proc/%d/exe", pid))
	ours, ourErr := os.Stat("/proc/self/exe")
	return theirErr == nil && ourErr == nil && os.SameFile(theirs, ours)
}

func prepare(ctx context.Context, progress io.Writer) error {
	packages := []string{"mmdebstrap", "debian-archive-keyring", "nftables", "iproute2", "tcpdump", "gcc", "libc6-dev", "libseccomp-dev", "pkg-config"}
	// Docker's packages bring a runc, and conflict with Debian's.
	if _, err := exec.LookPath("runc"); err != nil {
		packages = append(packages, "runc")
	}
	if err := debian.Install(ctx, progress, packages...); err != nil {
		return err
	}
	image, err := imageRecipe(nodeimage.Default, false)
	if err != nil {
		return err
	}
	store := newStore(progress)
	catalog := artifacts.NewCatalog(store)
	return buildAll(ctx, store, slices.Concat([]cache.Recipe{image}, catalog.Runtime, catalog.Kubernetes[artifacts.KubernetesVersion].Recipes))
}

func buildAll(ctx context.Context, store cache.Store, recipes []cache.Recipe) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelBuilds)
	for _, recipe := range recipes {
		group.Go(func() error {
			_, err := store.Get(ctx, recipe)
			return err
		})
	}
	return group.Wait()
}

// launch starts the background process and waits until it answers.
func launch(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(runDir, 0o700); err != nil {
		return err
	}
	log, err := os.Create(logFile)
	if err != nil {
		return err
	}
	server := exec.CommandContext(context.WithoutCancel(ctx), self, ServeCommand)
	server.Dir, server.Stdout, server.Stderr = "/", log, log
	// In a mount namespace of its own, its mounts end with it, however it ends.
	server.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Unshareflags: syscall.CLONE_NEWNS}
	if err := errors.Join(server.Start(), log.Close()); err != nil {
		return fmt.Errorf("start the lab: %w", err)
	}
	exited := make(chan error, 1)
	go func() { exited <- server.Wait() }()

	client := NewClient()
	for {
		if _, err := client.session(ctx); err == nil {
			return nil
		}
		select {
		case err := <-exited:
			output, readErr := os.ReadFile(logFile)
			return fmt.Errorf("the lab did not start: %w\n%s", errors.Join(err, readErr), command.Tail(string(output)))
		case <-ctx.Done():
			return errors.Join(ctx.Err(), server.Process.Kill())
		case <-time.After(pollInterval):
		}
	}
}
