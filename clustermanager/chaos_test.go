package clustermanager

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hk/hk/clustermanager/cluster"
	"github.com/hk/hk/clustermanager/ops"
	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/pki"
	"github.com/hk/hk/provisioner/remote"
	"github.com/hk/hk/scripts"
)

var (
	chaosRounds = flag.Int("chaos-rounds", 200, "how many rounds TestChaos has")
	chaosSeed   = flag.Int("chaos-seed", 1, "the first of its seeds")
)

// roundsASeed is how long one cluster lives. A failure is repeated with -run 'Chaos/seed_N$'.
const roundsASeed = 10

// chaos is a cluster that gets an operation and a fault in each round.
type chaos struct {
	*sim
	random *rand.Rand
}

func chaosFile() *spec.Cluster {
	c := withDNS(sized(3, 0, 1))
	c.Pools[1].Autoscale, c.Pools[1].Spares = &spec.Autoscale{Max: 4}, stoppedSpare
	second, _ := spec.NewPool("digitalocean")
	second.Name, second.Roles, second.Count = secondCloudPool, []spec.Role{spec.Worker}, 1
	c.Pools = append(c.Pools, second)
	return c
}

// TestChaos disturbs one operation after another. The model's rules must hold throughout, and apply must settle the cluster after each.
func TestChaos(t *testing.T) {
	seeds := *chaosRounds / roundsASeed
	if testing.Short() {
		seeds = 1
	}
	start := created(t, chaosFile())
	for seed := *chaosSeed; seed < *chaosSeed+seeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			simulate(t, newHome(t), start, func(s *sim) {
				c := chaos{s, rand.New(rand.NewPCG(uint64(seed), 0))}
				for round := 1; round <= roundsASeed && !s.t.Failed(); round++ {
					s.journal = nil
					c.round(round)
				}
			})
		})
	}
}

func pick[T any](c chaos, all map[string]T) (string, T) {
	name := slices.Sorted(maps.Keys(all))[c.random.IntN(len(all))]
	return name, all[name]
}

// anyNode returns the short name of one that works.
func (c chaos) anyNode(match func(state.Node) bool) string {
	nodes := c.state().Where(func(n state.Node) bool { return n.Member() && match(n) })
	if len(nodes) == 0 {
		return "none"
	}
	return strings.TrimPrefix(nodes[c.random.IntN(len(nodes))].Name, shop+"-")
}

// operations chooses their arguments by the cluster as it is now. Some are then refused.
func (c chaos) operations() map[string]func(*sim) error {
	load, minor := c.random.IntN(5), c.state().Versions.Minor()
	return map[string]func(*sim) error{
		"scale":            scaling("worker", c.random.IntN(4)),
		"scale elsewhere":  scaling(secondCloudPool, 1+c.random.IntN(2)),
		"remove a worker":  removing(c.anyNode(func(n state.Node) bool { return n.Pool == "worker" }), ""),
		"replace a worker": replacing(c.anyNode(state.Node.IsWorker)),
		"replace a master": replacing(c.anyNode(state.Node.IsMaster)),
		"upgrade":          upgrading(fmt.Sprint("1.", minor+1)),
		"reboot":           rolling(ops.Reboot),
		"rotate":           rotating([]pki.Secret{pki.EncryptionKey, pki.ServiceAccountKey, pki.CAs}[c.random.IntN(3)]),
		"autoscale": func(s *sim) error {
			s.load = load
			defer func() { s.load = 0 }()
			return autoscaling(s)
		},
	}
}

func (c chaos) round(number int) {
	name, operation := pick(c, c.operations())
	if number == roundsASeed {
		name, operation = "delete", deleting
	} else if c.random.IntN(roundsASeed) == 0 { // not among the operations, since a second operator has no backup
		backedUp(c.sim)
		c.restored = seed{}
		name, operation = "restore", restoring(false)
	}
	faultName, fault := pick(c, map[string]func(func(*sim) error){
		"SIGKILL": c.kill, "a second operator": c.secondOperator, "a probe that fails": c.failProbe, "a full disk": c.fillDisk, "power loss": c.cutPower,
		"dropped SSH": c.dropSSH, "a partition": c.partition, "a cloud's lost reply": c.loseReply,
	})
	c.t.Logf("round %d: %s, with %s", number, name, faultName)
	fault(operation)
	c.intercept, c.lostReply, c.watch = nil, nil, func() {}
	c.load = 0 // a SIGKILL leaves it, and a pending pod would take the spare in any later command
	time.Sleep(cluster.LeaseTerm)

	if name == "delete" {
		if names, _ := c.hk.Store.Names(); len(names) > 0 {
			c.must(deleting(c.sim))
		}
		c.checkDeleted()
		return
	}
	if needsBackup(c.state()) {
		c.must(c.agreed(operation))
	}
	// A pool gets no spare while it backs off.
	for _, backoff := range c.state().Scaling.Backoffs {
		time.Sleep(time.Until(backoff.Until))
	}
	// Each apply finishes one operation, and a second operator's may have set the first aside.
	for range 2 {
		c.must(c.agreed(applying(nil)))
	}
	c.checkSettled()
}

// attempt runs a command that may fail or be refused.
func (c chaos) attempt(command func(*sim) error) error {
	c.journal = append(c.journal, fmt.Sprintf("the command has ended: %v", command(c.sim)))
	return nil
}

// kill leaves things as they were at a random moment of the command.
func (c chaos) kill(command func(*sim) error) {
	moments := c.record(func(*sim) error { return c.attempt(command) })
	if len(moments) > 0 {
		killed := moments[c.random.IntN(len(moments))]
		c.world, c.journal = killed.world, append(c.journal, "back to "+killed.name)
		c.must(killed.restore(c.hk))
	}
}

// secondOperator runs another command from another machine, once the first has been killed.
func (c chaos) secondOperator(command func(*sim) error) {
	name, second := pick(c, c.operations())
	c.kill(command)
	time.Sleep(cluster.LeaseTerm)
	own := c.hk
	c.hk, c.journal = c.operator(colleague, newHome(c.t)), append(c.journal, "a colleague runs "+name)
	_ = c.attempt(second)
	c.hk = own
}

// strikeAt calls strike before a random one of the first scripts that match.
func (c chaos) strikeAt(match func(*machine, remote.Command) bool, most int, strike func(*machine) error) {
	left := c.random.IntN(most)
	c.intercept = func(m *machine, command remote.Command) error {
		if !match(m, command) {
			return nil
		} else if left--; left != -1 {
			return nil
		}
		return strike(m)
	}
}

func (c chaos) failProbe(command func(*sim) error) {
	c.strikeAt(func(_ *machine, c remote.Command) bool { return isProbe(c) }, 20, func(m *machine) error {
		c.journal = append(c.journal, "a probe of "+m.Node+" times out")
		c.pass(cluster.ProbeTimeout)
		return errNoAnswer
	})
	_ = c.attempt(command)
}

// fillDisk has all further writes fail on one node.
func (c chaos) fillDisk(command func(*sim) error) {
	writes := func(_ *machine, c remote.Command) bool { return !isProbe(c) && c.Script != scripts.Lease }
	c.strikeAt(writes, 30, func(full *machine) error {
		c.journal = append(c.journal, "the disk of "+full.Node+" is full")
		c.intercept = func(m *machine, command remote.Command) error {
			if m == full && writes(m, command) {
				return errors.New("no space left on device")
			}
			return nil
		}
		return errors.New("no space left on device")
	})
	_ = c.attempt(command)
}

// cutPower reboots the node that hk is about to work on, or any other. hk cannot know that a second master will fail while it has one stopped.
func (c chaos) cutPower(command func(*sim) error) {
	bystander, aimed := full(c.anyNode(state.Node.HasKubelet)), c.random.IntN(2) == 0
	c.strikeAt(anyScript, 60, func(m *machine) error {
		victim := c.named(bystander)
		if aimed || victim == nil {
			victim = m
		}
		c.outage, c.journal = c.outage || victim.etcdID != 0 || victim.api != nil, append(c.journal, victim.Node+" loses its power")
		if victim.boot(); victim == m {
			return errNoAnswer
		}
		return nil
	})
	_ = c.attempt(command)
}

// dropSSH fails the next script of every node.
func (c chaos) dropSSH(command func(*sim) error) {
	c.strikeAt(anyScript, 60, func(first *machine) error {
		c.journal = append(c.journal, "every connection is dropped")
		dropped := map[*machine]bool{first: true}
		c.intercept = func(m *machine, _ remote.Command) error {
			if dropped[m] {
				return nil
			}
			dropped[m] = true
			return errNoAnswer
		}
		return errNoAnswer
	})
	_ = c.attempt(command)
}

// partition keeps hk from one node for 5 to 30 s. The node goes on working.
func (c chaos) partition(command func(*sim) error) {
	lasts := time.Duration(5+c.random.IntN(26)) * time.Second
	c.strikeAt(anyScript, 60, func(cut *machine) error {
		c.journal = append(c.journal, "hk is cut off from "+cut.Node)
		until := time.Now().Add(lasts)
		c.intercept = func(m *machine, _ remote.Command) error {
			if m == cut && time.Now().Before(until) {
				return errNoAnswer
			}
			return nil
		}
		return errNoAnswer
	})
	_ = c.attempt(command)
}

// loseReply has the cloud order, delete or switch a server, and then answer with an error.
func (c chaos) loseReply(command func(*sim) error) {
	c.lostReply = errors.New("the cloud's reply was lost")
	_ = c.attempt(command)
}

func anyScript(*machine, remote.Command) bool { return true }
