//go:build lab

package e2e

import (
	"debug/buildinfo"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// TestPackages runs hk as users get it, in a home folder outside the checkout.
func TestPackages(t *testing.T) {
	t.Run("deb", func(t *testing.T) {
		o := newOperator(t, "deb")
		o.livesOnce(o.installDeb())
	})
	t.Run("go install", func(t *testing.T) {
		program := packaged(t, "go-install/hk")
		info, err := buildinfo.ReadFile(program)
		labCheck(t, err)
		if info.Main.Sum == "" {
			t.Fatalf("%s was built in a checkout, not from a module", program)
		}
		newOperator(t, "gobin").livesOnce(program, info.Main.Version)
	})
}

// packaged finds a file that make has put beside the lab's program.
func packaged(t T, pattern string) string {
	t.Helper()
	lab, err := exec.LookPath("hk-lab")
	labCheck(t, err)
	found, err := filepath.Glob(filepath.Join(filepath.Dir(lab), "packages", pattern))
	if err != nil || len(found) != 1 {
		t.Fatalf("want one %s, got %q (%v): run make bin/packages", pattern, found, err)
	}
	return found[0]
}

// installDeb has dpkg install the package on an empty system.
func (o *operator) installDeb() (program, version string) {
	o.Helper()
	deb, root := packaged(o.T, "*.deb"), filepath.Join(o.home, "system")
	o.write("system/var/lib/dpkg/status", "")
	labCheck(o.T, o.run("", "dpkg", "--root", root, "--log", os.DevNull, "--install", deb).err())
	for path, want := range map[string]string{
		"usr/lib/systemd/system/hk-daemon.service":    "ExecStart=hk daemon",
		"usr/share/bash-completion/completions/hk":    "bash completion",
		"usr/share/fish/vendor_completions.d/hk.fish": "fish completion",
		"usr/share/man/man1/hk-cluster-create.1.gz":   "--isolated-etcd",
		"usr/share/zsh/vendor-completions/_hk":        "#compdef hk",
	} {
		o.contains(o.run("", "gzip", "-cdf", filepath.Join(root, path)).stdout, want)
	}
	// Debian writes a prerelease with a tilde.
	version = strings.TrimSpace(o.run("", "dpkg-deb", "--field", deb, "Version").stdout)
	return filepath.Join(root, "usr/bin/hk"), "v" + strings.Replace(version, "~", "-", 1)
}

// livesOnce creates and deletes a cluster of one node, with program in place of the checkout's hk.
func (o *operator) livesOnce(program, version string) {
	o.Helper()
	o.become = func(cmd *exec.Cmd) {
		if cmd.Args[0] == "hk" {
			cmd.Path = program
		}
	}
	o.equal("hk version", o.hk("version").stdout, "hk "+version+" linux/"+runtime.GOARCH+"\n")

	master := o.node("master", 1)
	o.must("create", o.name, "-w", "0")
	o.settled(1, 1, 0)
	o.podsTalk(master)
	var state struct{ WrittenBy string }
	labCheck(o.T, json.Unmarshal([]byte(o.on(master, "cat /var/lib/hk/state.json")), &state))
	o.equal("the hk that made the cluster", state.WrittenBy, version)

	o.must("delete", o.name, "--yes")
	if machines := o.machines(); len(machines) != 0 {
		o.Fatalf("delete left %v", machines)
	}
}
