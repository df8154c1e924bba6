//go:build lab

package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
)

// besideLab returns the path of something that make has put in bin.
func besideLab(t T, parts ...string) string {
	lab, err := exec.LookPath("hk-lab")
	labCheck(t, err)
	return filepath.Join(slices.Concat([]string{filepath.Dir(lab)}, parts)...)
}

// module has hk write its HCL, and returns that.
func (o *operator) module() string {
	o.Helper()
	o.must("plan", "-f", "cluster.yaml", "--target", "terraform", "--out", "infra")
	text, err := os.ReadFile(filepath.Join(o.home, "infra", "hk.tf"))
	labCheck(o.T, err)
	return string(text)
}

// tofu runs OpenTofu on the module, and returns what it printed.
func (o *operator) tofu(args ...string) string {
	o.Helper()
	r := o.run("", "env", slices.Concat([]string{"CHECKPOINT_DISABLE=1", "TF_CLI_CONFIG_FILE=/dev/null", "TF_INPUT=0", "TF_CLI_ARGS=-no-color", besideLab(o.T, "tofu", "bin", "tofu"), "-chdir=infra"}, args)...)
	if r.code != 0 {
		o.Fatalf("tofu %q exited %d:\n%s%s", args, r.code, tail(r.stdout, 80), tail(r.stderr, 80))
	}
	return r.stdout
}

func (o *operator) applyOnce() {
	o.Helper()
	o.tofu("init", "-plugin-dir", besideLab(o.T, "providers"))
	o.Log(summary.FindString(o.tofu("apply", "-auto-approve")))
}

// applyModule applies it twice, and the second time must change nothing.
func (o *operator) applyModule() {
	o.Helper()
	o.applyOnce()
	o.contains(o.tofu("apply", "-auto-approve"), "0 added, 0 changed, 0 destroyed")
}

// destroyAtEnd removes what the module has made when the test ends.
func (o *operator) destroyAtEnd() {
	o.Cleanup(func() { o.Log(summary.FindString(o.tofu("destroy", "-auto-approve"))) })
}

var summary = regexp.MustCompile(`\w+ complete! .*`)

// planned returns the addresses of the resources for which the module's plan has the action.
func (o *operator) planned(action string) (addresses []string) {
	o.Helper()
	o.tofu("plan", "-out", "plan")
	var plan struct {
		Changes []struct {
			Address string
			Change  struct{ Actions []string }
		} `json:"resource_changes"`
	}
	labCheck(o.T, json.Unmarshal([]byte(o.tofu("show", "-json", "plan")), &plan))
	for _, c := range plan.Changes {
		if slices.Contains(c.Change.Actions, action) {
			addresses = append(addresses, c.Address)
		}
	}
	return addresses
}

// awaitServers returns hk's plan, once the module's servers have started.
func (o *operator) awaitServers() string {
	o.Helper()
	o.eventually("the servers", func() error { return o.hk("cluster", "plan", "-f", "cluster.yaml").err() })
	return o.must("plan", "-f", "cluster.yaml")
}
