//go:build lab

package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hk/hk/e2e/lab/hetznerapi"
)

func TestMain(m *testing.M) {
	if os.Getenv("HK_LAB_GATEWAY") == "" {
		fmt.Fprintln(os.Stderr, "these tests run inside the lab: use make test, or hk-lab exec")
		os.Exit(1)
	}
	// Most scenarios are about something else, and the cores are few. withDefaultAddons undoes this.
	if err := errors.Join(os.Setenv("HK_STORAGE_LOCAL", "off"), os.Setenv("HK_METRICS_SERVER", "off")); err != nil {
		panic(err)
	}
	code := m.Run()
	fmt.Print(closing)
	os.Exit(code)
}

// closing is printed last, after package testing's own lines.
var closing string

// T is a test or a benchmark.
type T = testing.TB

// An operator has a home folder of their own, and works on one cluster.
type operator struct {
	T
	name, home string
	env        []string
	// become, if set, changes who runs a command.
	become func(*exec.Cmd)
}

// newOperator starts with nothing but the lab's environment. The machines whose
// names start with the cluster's are removed when the test ends.
func newOperator(t T, name string) *operator {
	home, err := os.MkdirTemp("", "hk-e2e-"+name+"-")
	labCheck(t, err)
	o := &operator{T: t, name: name, home: home}
	t.Cleanup(func() {
		if t.Failed() && os.Getenv("HK_E2E_KEEP") != "" {
			t.Logf("kept: HOME=%s", home)
			return
		}
		labCheck(t, faults().Reset(context.Background()))
		for _, m := range o.machines() {
			// What a scenario leaves in a cloud would fail later ones, so an error must not end this.
			if out, code := labRun(t, "", "machine", "destroy", m.Name); code != 0 {
				t.Errorf("clean up: %s", out)
			}
		}
		if _, err := os.Stat(o.hkHome() + "/clusters/" + name); err == nil {
			if r := o.hk("cluster", "delete", name, "--yes", "--force"); r.code != 0 {
				t.Errorf("clean up: %s", r.stderr)
			}
		}
		labCheck(t, os.RemoveAll(home))
	})
	return o
}

// withDefaultAddons gives the operator's new clusters the storage and the metrics that a user's get.
func (o *operator) withDefaultAddons() *operator {
	o.env = append(o.env, "HK_STORAGE_LOCAL=", "HK_METRICS_SERVER=")
	return o
}

// in returns the operator within a subtest.
func (o *operator) in(t T) *operator {
	sub := *o
	sub.T = t
	return &sub
}

// step runs a part of a scenario, which ends with the first part that fails.
func (o *operator) step(name string, part func(o *operator)) {
	o.Helper()
	if !o.T.(*testing.T).Run(name, func(t *testing.T) { part(o.in(t)) }) {
		o.FailNow()
	}
}

// colleague has the SSH key and the token, and an empty home folder.
func (o *operator) colleague() *operator {
	return &operator{T: o.T, name: o.name, home: o.TempDir(), env: append(slices.Clone(o.env), "HK_SSH_PRIVATE_KEY="+o.keyPath())}
}

func (o *operator) hkHome() string  { return filepath.Join(o.home, ".config", "hk") }
func (o *operator) keyPath() string { return filepath.Join(o.hkHome(), "ssh", "id_ed25519") }

func (o *operator) node(pool string, number int) string {
	return fmt.Sprintf("%s-%s-%02d", o.name, pool, number)
}

// commandLimit ends a command that hangs. A create on emulated VMs may take half of it.
const commandLimit = 40 * time.Minute

type result struct {
	stdout, stderr string
	code           int
}

func (o *operator) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = slices.Concat(os.Environ(), []string{"HOME=" + o.home, "HK_HOME=", "XDG_CONFIG_HOME=", "SSH_AUTH_SOCK=", "KUBECONFIG="}, o.env)
	cmd.Dir, cmd.WaitDelay = o.home, time.Second
	if o.become != nil {
		o.become(cmd)
	}
	return cmd
}

func (o *operator) run(stdin, program string, args ...string) result {
	o.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), commandLimit)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := o.command(ctx, program, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		o.Fatalf("%s %q: %v", program, args, err)
	}
	return result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func (o *operator) hk(args ...string) result {
	o.Helper()
	return o.run("", "hk", args...)
}

// exits runs hk cluster ARGS, checks its exit code, and returns all that it printed.
func (o *operator) exits(code int, args ...string) string {
	o.Helper()
	began := time.Now()
	r := o.hk(append([]string{"cluster"}, args...)...)
	if r.code != code {
		o.Fatalf("hk cluster %q exited %d, want %d:\n%s\n%s", args, r.code, code, tail(r.stdout, 60), tail(r.stderr, 60))
	}
	if took := time.Since(began); took > 5*time.Second {
		o.Logf("hk cluster %s: %.0f s", strings.Join(args, " "), took.Seconds())
	}
	return r.stdout + r.stderr
}

func (o *operator) must(args ...string) string {
	o.Helper()
	return o.exits(0, args...)
}

// killAt runs hk cluster ARGS, and sends it the signal once a step of that name has started.
func (o *operator) killAt(signal os.Signal, node, step string, args ...string) (code int) {
	o.Helper()
	return o.strikeAt(event{node, step, "started"}, func(hk *os.Process) {
		time.Sleep(300 * time.Millisecond) // into the step, not before it
		labCheck(o.T, hk.Signal(signal))
	}, args...)
}

type event struct{ Node, Step, Status string }

// strikeAt runs hk cluster ARGS to its end, and calls strike at the first such event of a node whose name has when.Node in it.
func (o *operator) strikeAt(when event, strike func(hk *os.Process), args ...string) (code int) {
	o.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), commandLimit)
	defer cancel()
	var stderr bytes.Buffer
	cmd := o.command(ctx, "hk", slices.Concat([]string{"cluster"}, args, []string{"-o", "json"})...)
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	labCheck(o.T, err)
	labCheck(o.T, cmd.Start())
	struck := false
	for events := json.NewDecoder(stdout); ; {
		var e event
		if events.Decode(&e) != nil {
			break
		}
		if !struck && e.Step == when.Step && e.Status == when.Status && strings.Contains(e.Node, when.Node) {
			strike(cmd.Process)
			struck = true
		}
	}
	_ = cmd.Wait()
	if !struck {
		o.Fatalf("hk cluster %q ended before %v:\n%s", args, when, tail(stderr.String(), 40))
	}
	return cmd.ProcessState.ExitCode()
}

type nodeStatus struct {
	Name, Address, MeshAddress, Location, Kubelet string
	Roles                                         []string
	Ready, WantsReboot                            bool
}

type status struct {
	Name    string
	Healthy bool
	Nodes   []nodeStatus
	// printed is the whole answer, since a second one may differ.
	printed string
}

func (o *operator) status() (status, int) {
	o.Helper()
	r := o.hk("cluster", "status", o.name, "-o", "json")
	s := status{printed: r.stdout}
	if err := json.Unmarshal([]byte(r.stdout), &s); err != nil || r.code != 0 && r.code != 3 {
		o.Fatalf("status: %v\n%s", err, r.stderr)
	}
	return s, r.code
}

func (s status) node(name string) nodeStatus {
	if i := slices.IndexFunc(s.Nodes, func(n nodeStatus) bool { return n.Name == name }); i >= 0 {
		return s.Nodes[i]
	}
	return nodeStatus{}
}

func (s status) with(role string) []string {
	var names []string
	for _, n := range s.Nodes {
		if slices.Contains(n.Roles, role) {
			names = append(names, n.Name)
		}
	}
	return names
}

// settled checks that the cluster is healthy, has that shape, and needs no change.
func (o *operator) settled(masters, etcd, workers int) status {
	o.Helper()
	s, code := o.status()
	if code != 0 || !s.Healthy || len(s.with("master")) != masters || len(s.with("etcd")) != etcd || len(s.with("worker")) != workers {
		o.Fatalf("want a healthy cluster of %d masters, %d etcd members and %d workers:\n%s", masters, etcd, workers, s.printed)
	}
	o.must("plan", o.name, "--exit-code")
	health := o.on(s.with("etcd")[0], etcdctl+" endpoint health --cluster 2>&1; "+etcdctl+" member list")
	if strings.Count(health, "is healthy") != etcd || strings.Count(health, ", started, ") != etcd || strings.Count(health, "\n") != 2*etcd-1 {
		o.Fatalf("want exactly %d healthy etcd members:\n%s", etcd, health)
	}
	return s
}

const etcdctl = "etcdctl --endpoints https://127.0.0.1:2379 --cacert /etc/hk/etcd/ca.crt --cert /etc/hk/etcd/member.crt --key /etc/hk/etcd/member.key"

// on runs a script on a machine's console, which needs no SSH.
func (o *operator) on(machine, script string) string {
	o.Helper()
	r := o.run("", "hk-lab", "machine", "exec", machine, "--", "bash", "-euo", "pipefail", "-c", script)
	if r.code != 0 {
		o.Fatalf("on %s, %q exited %d:\n%s%s", machine, script, r.code, tail(r.stdout, 20), tail(r.stderr, 20))
	}
	return strings.TrimSpace(r.stdout)
}

func (o *operator) machine(verb string, names ...string) {
	o.Helper()
	for _, name := range names {
		labMust(o.T, "machine", verb, name)
	}
}

type machine struct {
	Name, Address, IPv6 string
	Running             bool
}

// machines returns those whose name starts with the cluster's.
func (o *operator) machines() []machine {
	o.Helper()
	var all []machine
	labCheck(o.T, json.Unmarshal([]byte(labMust(o.T, "machine", "list", "-o", "json")), &all))
	return slices.DeleteFunc(all, func(m machine) bool { return !strings.HasPrefix(m.Name, o.name+"-") })
}

func (o *operator) write(name, content string) {
	o.Helper()
	path := filepath.Join(o.home, name)
	labCheck(o.T, os.MkdirAll(filepath.Dir(path), 0o700))
	labCheck(o.T, os.WriteFile(path, []byte(content), 0o600))
}

func (o *operator) contains(text string, wanted ...string) {
	o.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			o.Fatalf("want %q in:\n%s", want, tail(text, 80))
		}
	}
}

func (o *operator) equal(what, got, want string) {
	o.Helper()
	if got != want {
		o.Fatalf("%s: got %q, want %q", what, got, want)
	}
}

// eventually repeats check until it returns no error.
func (o *operator) eventually(what string, check func() error) {
	o.Helper()
	for deadline := time.Now().Add(3 * time.Minute); ; time.Sleep(time.Second) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			o.Fatalf("waiting for %s: %v", what, err)
		}
	}
}

func (r result) err() error {
	if r.code != 0 {
		return fmt.Errorf("exit code %d: %s%s", r.code, r.stdout, r.stderr)
	}
	return nil
}

func (o *operator) awaitHealthy() {
	o.Helper()
	o.eventually("a healthy cluster", func() error { return o.hk("cluster", "status", o.name).err() })
}

func tail(text string, lines int) string {
	all := strings.SplitAfter(text, "\n")
	return strings.Join(all[max(len(all)-lines, 0):], "")
}

func cloud() *hcloud.Client {
	return hcloud.NewClient(hcloud.WithEndpoint(os.Getenv("HCLOUD_ENDPOINT")), hcloud.WithToken(os.Getenv("HCLOUD_TOKEN")))
}

func faults() *hetznerapi.Client { return hetznerapi.NewClient(os.Getenv("HCLOUD_ENDPOINT")) }
