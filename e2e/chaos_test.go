//go:build lab

package e2e

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
)

var (
	seed   = flag.Uint64("seed", 1, "decides the operations, faults, victims and moments of TestChaos")
	rounds = flag.Int("rounds", 3, "how many rounds TestChaos has")
)

// chaos is a cluster that gets an operation and a fault in each round.
type chaos struct {
	*operator
	random *rand.Rand
	// identity is the id of the first kube-system namespace.
	identity string
	ledger   *ledger
}

// TestChaos disturbs each operation at a random step. Then apply must converge,
// with no acknowledged write lost, no server leaked and no second cluster.
func TestChaos(t *testing.T) {
	o := newOperator(t, "chaos")
	o.smallHome()
	o.env = []string{"HK_COMPONENTS_ETCD=3.6.17"}
	o.must("create", o.name, "--ha", "--kubernetes-version", "1.33.4")
	o.env = nil
	c := chaos{operator: o, ledger: o.startLedger()}
	c.identity = c.identityOn(o.node("master", 1))

	// Decks, not dice, so that a short run still has one of each.
	dealer := rand.New(rand.NewPCG(*seed, 0))
	nextOperation, nextFault := deck(dealer, chaosOperations()), deck(dealer, chaosFaults())
	for round := 1; round <= *rounds; round++ {
		c.random = rand.New(rand.NewPCG(*seed, uint64(round)))
		s, _ := o.status()
		var name string
		var args []string
		for args == nil {
			var pick chaosOperation
			name, pick = nextOperation()
			args = pick(c, s)
		}
		faultName, fault := nextFault()
		converged := false
		t.Run(fmt.Sprintf("%d %s, %s", round, name, faultName), func(t *testing.T) {
			c := c
			c.operator = o.in(t)
			c.round(s, args, fault)
			converged = true
		})
		if !converged {
			t.FailNow()
		}
	}
	t.Logf("%d rounds with seed %d; %d acknowledged writes were checked", *rounds, *seed, len(c.ledger.written()))
}

// deck deals the cards in a random order, and shuffles again when they run out.
func deck[Card any](random *rand.Rand, cards map[string]Card) func() (string, Card) {
	var left []string
	return func() (string, Card) {
		if len(left) == 0 {
			left = slices.Sorted(maps.Keys(cards))
			random.Shuffle(len(left), func(i, j int) { left[i], left[j] = left[j], left[i] })
		}
		name := left[0]
		left = left[1:]
		return name, cards[name]
	}
}

// A chaosOperation returns the arguments of hk cluster, or nil where it does not apply.
type chaosOperation func(c chaos, s status) []string

func chaosOperations() map[string]chaosOperation {
	when := func(applies bool, args ...string) []string {
		if applies {
			return args
		}
		return nil
	}
	return map[string]chaosOperation{
		"add": func(_ chaos, s status) []string { return when(len(s.with("worker")) < 2, "add-worker") },
		"remove": func(c chaos, s status) []string {
			return when(len(s.with("worker")) > 1, "remove-node", c.name, c.oneOf(s.with("worker")))
		},
		"replace a worker": func(c chaos, s status) []string { return []string{"replace-node", c.name, c.oneOf(s.with("worker"))} },
		"replace a master": func(c chaos, s status) []string { return []string{"replace-node", c.name, c.oneOf(s.with("master"))} },
		// The lab has one newer etcd, and one newer Kubernetes.
		"upgrade": func(c chaos, s status) []string {
			if strings.Contains(c.on(s.with("etcd")[0], "etcd --version"), "3.6.17") {
				return []string{"upgrade", "--kubernetes-version", "1.33.4"}
			}
			return when(s.Nodes[0].Kubelet == "v1.33.4", "upgrade", "--kubernetes-version", "1.34.3")
		},
		"rotate": func(c chaos, _ status) []string {
			return []string{"rotate", c.oneOf([]string{"ca", "encryption-key", "service-account-key"}), c.name}
		},
		"restore": func(c chaos, _ status) []string {
			return []string{"backup", "restore", c.name, "--from", "chaos.hkbackup"}
		},
	}
}

func (c chaos) oneOf(names []string) string { return names[c.random.IntN(len(names))] }

func (c chaos) round(s status, args []string, fault chaosFault) {
	args = append(args, "--yes")
	restores, kept := args[0] == "backup", len(c.ledger.written())
	if restores {
		labCheck(c.T, os.RemoveAll(c.home+"/chaos.hkbackup"))
		c.must("backup", "create", "--out", "chaos.hkbackup")
	}

	quorum := c.watchQuorum()
	overlapped := c.disturb(s, args, fault)
	c.converge(args)
	// A restore stops every member, and hk cannot know that a member will fail while it has another stopped.
	if lost := quorum(); lost > 10*time.Second && !restores && !overlapped {
		c.Errorf("etcd had no quorum for %s", lost)
	}
	if restores {
		c.ledger.forget(kept)
	}
	c.checkInvariants()
}

// disturb runs hk with the fault, which begins a moment after a random step does.
// It reports whether that took out a master while hk was at work on another.
func (c chaos) disturb(s status, args []string, fault chaosFault) (overlapped bool) {
	var names []string
	for _, n := range s.Nodes {
		names = append(names, n.Name)
	}
	// Half of the faults hit the node of that step, and the others any.
	position, delay, aimed, bystander := c.random.Float64(), c.random.IntN(1000), c.random.IntN(2) == 0, c.oneOf(names)
	// A rotation makes at least four plans in turn, and a restore two.
	plansToCome := 1 + c.random.IntN(max(1, map[string]int{"rotate": 4, "backup": 2}[args[0]]))

	var stderr bytes.Buffer
	cmd := c.command(c.Context(), "hk", slices.Concat([]string{"cluster"}, args, []string{"-o", "json"})...)
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	labCheck(c.T, err)
	labCheck(c.T, cmd.Start())
	hang := time.AfterFunc(15*time.Minute, func() { _ = cmd.Process.Kill() })

	var undo func()
	planned, started, running := 0, 0, map[string]int{}
	for events := json.NewDecoder(stdout); ; {
		var e struct{ Node, Step, Status string }
		if events.Decode(&e) != nil {
			break
		}
		switch e.Status {
		case "planned":
			if planned == 0 || started > 0 {
				plansToCome, planned, started = plansToCome-1, 0, 0
			}
			planned++
		case "done", "failed":
			running[e.Node]--
		case "started":
			running[e.Node]++
			if started++; undo != nil || plansToCome > 0 || started <= int(position*float64(planned)) {
				continue
			}
			victim := bystander
			if aimed && slices.ContainsFunc(c.machines(), func(m machine) bool { return m.Name == e.Node }) {
				victim = e.Node
			}
			if started < planned {
				time.Sleep(time.Duration(delay) * time.Millisecond)
			}
			c.Logf("at step %d of %d (%s: %s), on %s", started, planned, e.Node, e.Step, victim)
			undo = fault.strike(c, victim, cmd.Process)
			for node, steps := range running {
				overlapped = overlapped || fault.silences && steps > 0 && node != victim && strings.Contains(node, "master") && strings.Contains(victim, "master")
			}
		}
	}
	_ = cmd.Wait()
	if !hang.Stop() || undo == nil {
		c.Fatalf("hk cluster %q hung, or ended before the fault:\n%s", args, tail(stderr.String(), 30))
	}
	undo()
	code := cmd.ProcessState.ExitCode()
	if c.Logf("hk cluster %s exited %d", strings.Join(args, " "), code); code > 0 {
		c.Log(tail(stderr.String(), 8))
	}
	return overlapped
}

// converge wants the first apply to succeed. Later ones only let the other rounds go on.
func (c chaos) converge(args []string) {
	apply := []string{"cluster", "apply", c.name, "--yes", "--allow-destroy"}
	for try := 1; ; try++ {
		r := c.hk(apply...)
		// Until the data is swapped, only the command that names the backup can go on.
		if r.code == 2 && strings.Contains(r.stderr, "hk cluster backup restore "+c.name) && args[0] == "backup" {
			r = c.hk(append([]string{"cluster"}, args...)...)
		}
		if r.code == 0 {
			return
		}
		if c.Errorf("apply %d exited %d:\n%s", try, r.code, tail(r.stderr, 25)); try == 3 {
			c.FailNow()
		}
		time.Sleep(20 * time.Second)
	}
}

func (c chaos) checkInvariants() {
	c.awaitHealthy()
	s, _ := c.status()
	c.settled(3, 3, len(s.with("worker")))

	servers, err := cloud().Server.AllWithOpts(c.Context(), hcloud.ServerListOpts{ListOpts: hcloud.ListOpts{LabelSelector: "hk/cluster=" + c.name}})
	labCheck(c.T, err)
	if machines := c.machines(); len(servers) != len(s.Nodes) || len(machines) != len(s.Nodes) {
		c.Errorf("%d nodes have %d servers: %v", len(s.Nodes), len(servers), machines)
	}
	for _, master := range s.with("master") {
		c.equal("the cluster that "+master+" serves", c.identityOn(master), c.identity)
	}
	written := c.ledger.written()
	stored := strings.Fields(c.askOn(s.with("master")[0], "get secrets -o name"))
	if lost := slices.DeleteFunc(written, func(name string) bool { return slices.Contains(stored, "secret/"+name) }); len(lost) > 0 {
		c.Errorf("%d acknowledged writes are lost, from %s on", len(lost), lost[0])
	}
}

func (c chaos) identityOn(master string) string {
	return c.askOn(master, "get namespace kube-system -o jsonpath={.metadata.uid}")
}

// askOn runs kubectl against that master's own API server.
func (c chaos) askOn(master, args string) string {
	return c.on(master, "kubectl --kubeconfig /etc/kubernetes/admin.conf --server https://127.0.0.1:6443 --tls-server-name kubernetes "+args)
}
