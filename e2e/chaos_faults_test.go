//go:build lab

package e2e

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/e2e/lab/hetznerapi"
)

// A chaosFault begins with strike, and has ended when the result returns.
type chaosFault struct {
	strike func(c chaos, victim string, hk *os.Process) (undo func())
	// silences says that the victim is out for a while.
	silences bool
	// needsEtcd says that the victim must run a member.
	needsEtcd bool
	// atOnce has it begin with the step, since a short command may have ended a moment later.
	atOnce bool
	// victim is set where it is always the same.
	victim string
}

func chaosFaults() map[string]chaosFault {
	return map[string]chaosFault{
		"SIGKILL": {strike: func(_ chaos, _ string, hk *os.Process) func() {
			_ = hk.Kill()
			return func() {}
		}},
		"dropped SSH": {strike: func(c chaos, _ string, _ *os.Process) func() {
			for _, m := range c.machines() {
				c.try(m.Name, "pkill -KILL -x sshd-session")
			}
			return func() {}
		}},
		"power loss": {silences: true, strike: outage("stop", "start")},
		"partition":  {silences: true, strike: outage("cut", "mend")},
		"cloud errors": {strike: func(c chaos, _ string, _ *os.Process) func() {
			for _, fault := range []hetznerapi.Fault{
				{Request: "POST /servers", Times: 1, Lose: true},
				{Request: "DELETE /servers/*", Times: 1, Lose: true},
				{Request: "PUT /servers/*", Times: 1, Lose: true},
				{Times: 1 + c.random.IntN(8), Code: c.oneOf([]string{"unavailable", "rate_limit_exceeded", "server_error"})},
			} {
				labCheck(c.T, faults().Inject(c.Context(), fault))
			}
			return func() { labCheck(c.T, faults().Reset(c.Context())) }
		}},
		"full disk at hk": {strike: func(c chaos, _ string, _ *os.Process) func() {
			filler := c.hkHome() + "/filler"
			c.run("", "dd", "if=/dev/zero", "of="+filler, "bs=4k")
			return func() { labCheck(c.T, os.Remove(filler)) }
		}},
		"a second operator": {atOnce: true, strike: func(c chaos, victim string, hk *os.Process) func() {
			// The first is paused, so that it cannot end meanwhile.
			_ = hk.Signal(syscall.SIGSTOP)
			defer func() { _ = hk.Signal(syscall.SIGCONT) }()
			r := c.colleague().hk("cluster", "restart", c.name, "-l", "name="+victim, "--yes")
			unfinished := c.unfinished()
			if c.Logf("the second operator's restart exited %d, with the first unfinished: %t\n%s", r.code, unfinished, tail(r.stderr, 2)); r.code != 2 && unfinished {
				c.Errorf("it was not refused, though the first command is still at work:\n%s", tail(r.stdout, 20))
			}
			return func() {}
		}},
		"a probe that fails": {strike: func(c chaos, victim string, _ *os.Process) func() {
			c.try(victim, "ln -s /bin/false /usr/local/sbin/ss")
			return c.after(func() { c.try(victim, "rm -f /usr/local/sbin/ss") }, func() {})
		}},
		// etcd sets aside room for its log, so a disk that fills would take minutes to stop it. A limit on its files' size does at once.
		"full disk under etcd": {silences: true, needsEtcd: true, strike: func(c chaos, victim string, _ *os.Process) func() {
			const limit = "/run/systemd/system/etcd.service.d/full.conf"
			c.unlessDeleted(victim, `printf '[Service]\nLimitFSIZE=4096\n' | install -D /dev/stdin `+limit+`; systemctl daemon-reload; for pid in $(pgrep -x etcd); do prlimit --pid "$pid" --fsize=4096; done`)
			return c.after(func() {
				c.try(victim, `rm `+limit+`; systemctl daemon-reload; prlimit --pid "$(pgrep -x etcd)" --fsize=unlimited`)
			}, func() {})
		}},
		// Nodes share the machine's disk, so only where hk writes can be full. /run has the jobs.
		"full disk on a node": {strike: func(c chaos, victim string, _ *os.Process) func() {
			c.try(victim, `folder=$(mktemp -d); mount -t tmpfs -o size=64m,mode=711 full "$folder"; cp -a /var/lib/hk/. "$folder"
				mount --bind "$folder" /var/lib/hk; umount "$folder"; mount -o remount,size=64m /run
				for place in /var/lib/hk /run; do dd if=/dev/zero of=$place/filler bs=4k || true; done`)
			return c.after(func() {
				c.try(victim, `rm -f /var/lib/hk/filler /run/filler; mount -o remount,size=50% /run`)
			}, func() {
				c.try(victim, `for lock in /run/hk/jobs/*.lock; do flock "$lock" true; done
					mountpoint /var/lib/hk; cp -a /var/lib/hk /var/lib/hk.whole; umount -l /var/lib/hk; rm -r /var/lib/hk; mv /var/lib/hk.whole /var/lib/hk`)
			})
		}},
	}
}

// outage takes a machine out and brings it back, unless hk has deleted it.
func outage(begin, end string) func(chaos, string, *os.Process) func() {
	return func(c chaos, victim string, _ *os.Process) func() {
		c.run("", "hk-lab", "machine", begin, victim)
		return c.after(func() { c.run("", "hk-lab", "machine", end, victim) }, func() {
			c.try(victim, "timeout 300 systemctl is-system-running --wait")
		})
	}
}

// after has repair run in 5 to 30 s, or once hk has ended. The result waits for that, and then tidies up.
func (c chaos) after(repair, tidy func()) func() {
	once := sync.OnceFunc(repair)
	timer := time.AfterFunc(time.Duration(5+c.random.IntN(26))*time.Second, once)
	return func() { timer.Stop(); once(); tidy() }
}

// try runs a script on a machine that may be off or gone.
func (o *operator) try(machine, script string) result {
	return o.run("", "hk-lab", "machine", "exec", machine, "--", "bash", "-ec", script)
}

func (c chaos) exists(name string) bool {
	return slices.ContainsFunc(c.machines(), func(m machine) bool { return m.Name == name })
}

// unlessDeleted runs a script that may fail only because hk is deleting the machine.
func (c chaos) unlessDeleted(name, script string) {
	c.Helper()
	if err := c.try(name, script).err(); err != nil {
		c.eventually("the deletion of "+name+", on which the fault failed", func() error {
			if c.exists(name) {
				return err
			}
			return nil
		})
		c.Logf("hk deleted %s before the fault", name)
	}
}

// smallHome puts hk's folder on a disk that can be filled.
func (o *operator) smallHome() {
	labCheck(o.T, os.MkdirAll(o.hkHome(), 0o700))
	labCheck(o.T, o.run("", "mount", "-t", "tmpfs", "-o", "size=128m,mode=700", "home", o.hkHome()).err())
	o.Cleanup(func() {
		labCheck(o.T, o.run("", "sh", "-ec", fmt.Sprintf("cp -a %[1]s %[1]s.kept; umount %[1]s; rmdir %[1]s; mv %[1]s.kept %[1]s", ".config/hk")).err())
	})
}

// unfinished reports whether the saved state has an operation. hk clears that before it gives up its lease, and exits later still.
func (c chaos) unfinished() bool {
	saved, err := state.Store{Home: c.hkHome()}.Load(c.name)
	if errors.Is(err, state.ErrNoCluster) {
		return false
	}
	labCheck(c.T, err)
	return saved.Operation != nil
}
