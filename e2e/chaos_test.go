//go:build lab

package e2e

import (
	"bytes"
	"cmp"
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

	"github.com/anishathalye/porcupine"

	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/e2e/lab/knot"
)

var (
	seed   = flag.Uint64("seed", 1, "decides the operations, faults, victims and moments of TestChaos")
	rounds = flag.Int("rounds", 3, "how many rounds TestChaos has")
	onVM   = flag.Bool("vm", false, "gives TestChaos an etcd member on a VM, whose loss of power is every round's fault")
)

// chaos is a cluster that gets an operation and a fault in each round.
type chaos struct {
	*operator
	random *rand.Rand
	// identity is the id of the first kube-system namespace.
	identity string
	ledger   *ledger
	names    *nameServer
}

// TestChaos disturbs each operation at a random step. Then apply must converge,
// with no acknowledged write lost, no server leaked and no second cluster.
func TestChaos(t *testing.T) {
	o := newOperator(t, "chaos")
	o.smallHome()
	o.makeKey()
	names := o.startKnot()
	cards, members := chaosFaults(), ""
	if *onVM {
		vm := o.host("vm", "--vm")
		cards = map[string]chaosFault{"power loss on the VM": {silences: true, victim: vm.Name, strike: outage("stop", "start")}}
		members = fmt.Sprintf(`
  - {name: etcd, roles: [etcd], count: 2, hetzner: {}}
  - {name: rack, roles: [etcd], hosts: [{name: %s, address: %s}]}
ssh: {privateKey: %q}`, vm.Name, vm.Address, o.keyPath())
	}
	o.clusterFile(`kubernetes: {version: 1.33.4}
api: {hostname: api.%[1]s}
dns: {zone: %[1]s, ttl: %[4]d, resolver: "%[2]s", rfc2136: {server: "%[2]s", keyName: %[3]s, secret: {fromEnv: TSIG_SECRET}}}
pools:
  - {name: master, roles: [master], count: 3, hetzner: {}}
  - {name: worker, roles: [worker], count: 1, autoscale: {min: 1, max: 4, idle: 24h}, spares: {count: 1, state: stopped}, digitalocean: {}}%[5]s`,
		knot.Zone, names.address, knot.KeyName, int(recordTTL.Seconds()), members)
	older := *o
	older.env = append(slices.Clone(o.env), "HK_COMPONENTS_ETCD=3.6.17")
	older.must("create", "-f", "cluster.yaml")
	c := chaos{operator: o, ledger: o.startLedger(), names: names}
	c.identity = c.identityOn(o.node("master", 1))

	// Decks, not dice, so that a short run still has one of each.
	dealer := rand.New(rand.NewPCG(*seed, 0))
	nextOperation, nextFault := deck(dealer, chaosOperations()), deck(dealer, cards)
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

	faultName, fault := nextFault()
	o.step("delete, "+faultName, func(o *operator) {
		c.operator, c.random = o, dealer
		s, _ := o.status()
		c.disturb(s, []string{"delete", o.name, "--yes"}, fault)
		if strings.Contains(o.must("list"), o.name) {
			o.must("delete", o.name, "--yes")
		}
		if *onVM {
			o.machine("destroy", fault.victim)
		}
		o.equal("what is left, and the API's name", fmt.Sprint(o.held("digitalocean"), names.answer("api")), "[machine "+o.name+"-ns]")
	})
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
		"autoscale": func(c chaos, s status) []string {
			if len(s.with("worker")) > 1 || time.Now().Before(c.backoffEnd()) {
				return nil
			}
			// Only the nodes resolve the API's name.
			master := s.with("master")[0]
			c.askOn(master, "apply -f - <<'END'\n"+deployment("load", 2, sleeper("cpu: 1200m", ""))+"\nEND")
			c.eventually("a pending pod", func() error {
				return same(fmt.Sprint(strings.Contains(c.askOn(master, "get pods -o jsonpath={..reason}"), "Unschedulable")), "true")
			})
			return []string{"autoscale", c.name}
		},
		"remove": func(c chaos, s status) []string {
			return when(len(s.with("worker")) > 1, "remove-node", c.name, c.oneOf(s.with("worker")))
		},
		"replace a worker": func(c chaos, s status) []string { return []string{"replace-node", c.name, c.oneOf(s.with("worker"))} },
		"replace a master": func(c chaos, s status) []string { return []string{"replace-node", c.name, c.oneOf(s.with("master"))} },
		"replace a member": func(c chaos, s status) []string {
			ordered := slices.DeleteFunc(s.with("etcd"), func(name string) bool { return !strings.Contains(name, "-etcd-") })
			if len(ordered) == 0 {
				return nil
			}
			return []string{"replace-node", c.name, c.oneOf(ordered)}
		},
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

	quorum, history := c.watchQuorum(), c.recordHistory()
	overlapped := c.disturb(s, args, fault)
	if args[0] == "autoscale" { // a pod that stayed pending would take the spare in any later command
		c.askOn(s.with("master")[0], "delete deployment load --ignore-not-found")
	}
	began := time.Now()
	c.converge(args)
	// The end of a backoff must not come between that and the checks.
	if end := c.backoffEnd(); end.After(began) && time.Until(end) < time.Minute {
		time.Sleep(time.Until(end))
		c.converge(args)
	}
	// A restore stops every member, and hk cannot know that a member will fail while it has another stopped.
	if lost := quorum(); lost > 10*time.Second && !restores && !overlapped {
		c.Errorf("etcd had no quorum for %s", lost)
	}
	// A restore takes back writes on purpose.
	if seen := history(); restores {
		c.ledger.forget(kept)
	} else if result := linearizable(seen); result != porcupine.Ok || len(seen) == 0 {
		c.Errorf("the history of %d reads and writes is %s: %v", len(seen), result, seen)
	} else {
		c.Logf("%d reads and writes are linearizable", len(seen))
	}
	c.checkInvariants()
}

// disturb runs hk with the fault, which begins a moment after a random step does.
// It reports whether that took out a member of etcd while hk was at work on another.
func (c chaos) disturb(s status, args []string, fault chaosFault) (overlapped bool) {
	names := slices.Concat(s.with("master"), s.with("worker"))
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

	member := func(name string) bool {
		return name != "" && !strings.Contains(name, "-worker-") && (!*onVM || !strings.Contains(name, "-master-"))
	}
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
			if aimed && c.exists(e.Node) {
				victim = e.Node
			}
			if started < planned && !fault.atOnce {
				time.Sleep(time.Duration(delay) * time.Millisecond)
			}
			if victim = cmp.Or(fault.victim, victim); fault.needsEtcd {
				victim = c.runningEtcd(victim)
			}
			c.Logf("at step %d of %d (%s: %s), on %s", started, planned, e.Node, e.Step, victim)
			undo = fault.strike(c, victim, cmd.Process)
			for node, steps := range running {
				overlapped = overlapped || fault.silences && steps > 0 && node != victim && member(node) && member(victim)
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

// runningEtcd returns that machine if etcd runs on it, and else one on which it does. A restore may have stopped them all.
func (c chaos) runningEtcd(preferred string) string {
	for _, m := range slices.Concat([]machine{{Name: preferred}}, c.masters()) {
		if c.try(m.Name, "pgrep -x etcd").code == 0 {
			return m.Name
		}
	}
	return c.masters()[0].Name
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

	workers := len(s.with("worker"))
	spares := len(c.servers("worker")) - workers
	if len(c.servers("master")) != 3 || spares != 1 && (spares != 0 || time.Now().After(c.backoffEnd())) {
		c.Errorf("3 masters, %d workers and a spare have these servers: %v", workers, c.machines())
	}
	var addresses []string
	for _, master := range s.with("master") {
		addresses = append(addresses, s.node(master).Address)
	}
	c.equal("the API's name", c.names.answer("api"), strings.Join(slices.Sorted(slices.Values(addresses)), " "))
	for _, master := range s.with("master") {
		c.equal("the cluster that "+master+" serves", c.identityOn(master), c.identity)
	}
	written := c.ledger.written()
	stored := strings.Fields(c.askOn(s.with("master")[0], "get secrets -o name"))
	if lost := slices.DeleteFunc(written, func(name string) bool { return slices.Contains(stored, "secret/"+name) }); len(lost) > 0 {
		c.Errorf("%d acknowledged writes are lost, from %s on", len(lost), lost[0])
	}
}

// backoffEnd returns when the pool gets new nodes and spares again, after the autoscaler has given one up.
func (c chaos) backoffEnd() (end time.Time) {
	saved, err := state.Store{Home: c.hkHome()}.Load(c.name)
	labCheck(c.T, err)
	for _, backoff := range saved.Scaling.Backoffs {
		if backoff.Until.After(end) {
			end = backoff.Until
		}
	}
	return end
}

func (c chaos) identityOn(master string) string {
	return c.askOn(master, "get namespace kube-system -o jsonpath={.metadata.uid}")
}

// askOn runs kubectl against that master's own API server, which fails one request on each connection to a member that has lost its power.
func (c chaos) askOn(master, args string) string {
	var r result
	c.eventually("an answer from "+master, func() error {
		r = c.try(master, "kubectl --kubeconfig /etc/kubernetes/admin.conf --server https://127.0.0.1:6443 --tls-server-name kubernetes "+args)
		return r.err()
	})
	return strings.TrimSpace(r.stdout)
}
