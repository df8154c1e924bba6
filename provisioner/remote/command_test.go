//go:build linux

package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hk/hk/scripts/transport"
)

// bothWays runs a test for a plain command and for a job.
func bothWays(t *testing.T, test func(t *testing.T, job string)) {
	t.Helper()
	t.Run("plain", func(t *testing.T) { test(t, "") })
	t.Run("job", func(t *testing.T) { test(t, "a job/../$(name)") })
}

func TestRunIsOneExecAndLeavesNoTrace(t *testing.T) {
	t.Parallel()
	s := &server{}
	out := must(node(t, s).Run(t.Context(), Command{Script: "printf hello"}))(t)
	equal(t, "stdout", string(out), "hello")
	equal(t, "commands", s.noted(&s.commands), "bash -p -s")
	equal(t, "files left", exists(s.root+"/run") || exists(s.root+"/var"), false)
}

func TestEveryLoginGivesTheSameResult(t *testing.T) {
	t.Parallel()
	for name, s := range map[string]*server{
		"root":   {},
		"sudo":   {user: "ops", sudo: `echo "sudo: unable to resolve host x" >&2; shift; exec "$@"`},
		"chatty": {rc: `printf 'Welcome\036 begin\nno newline'; echo motd >&2; trap 'echo bye; echo bye >&2' EXIT`},
		"odd":    {rc: `umask 077; cd /usr; export SHELLOPTS=xtrace:allexport LC_ALL=POSIX HOME=/nowhere TMPDIR=/nowhere secret=old`},
	} {
		t.Run(name, func(t *testing.T) {
			h := node(t, s)
			bothWays(t, func(t *testing.T, job string) {
				var stderr []string
				out := must(h.Run(t.Context(), Command{
					Job:    job,
					Vars:   map[string]string{"secret": "hunter2"},
					Output: func(line string) { stderr = append(stderr, line) },
					Script: `echo "$(umask) $PWD $HOME $LC_ALL $(readlink /proc/self/fd/0) $#"
						[[ -o errexit && -o nounset && -o pipefail && $PATH == */usr/sbin:* ]]
						cat /proc/self/environ /proc/$$/cmdline | grep -c "$secret" || true
						printf 'one\r\n\ntwo' >&2`,
				}))(t)
				equal(t, "stdout", string(out), "0022 / /root C /dev/null 0\n0\n")
				equal(t, "stderr", strings.Join(stderr, "|"), "one||two")
			})
		})
	}
}

func TestValuesArriveVerbatim(t *testing.T) {
	t.Parallel()
	var everyByte []byte
	for b := 1; b < 256; b++ {
		everyByte = append(everyByte, byte(b))
	}
	values := []string{"", " ", "\n\n", "-n", `'"\`, "$(echo x) `echo y` ${z} *", "}\nexit 7\n", "naïve 日本", "\x01", "\x7f", "\x01\x7f\x01", "%s",
		string(everyByte), strings.Repeat(string(everyByte), 1024)}
	c := Command{Script: `printf '%s\0' "$@"`, Args: values, Vars: map[string]string{}}
	for i, value := range values {
		c.Vars[fmt.Sprint("v", i)] = value
		c.Script += fmt.Sprintf(` "$v%d"`, i)
	}
	want := strings.Repeat(strings.Join(values, "\x00")+"\x00", 2)
	h := node(t, &server{})
	bothWays(t, func(t *testing.T, job string) {
		c.Job = job
		equal(t, "values", string(must(h.Run(t.Context(), c))(t)), want)
	})
}

func TestBadValuesAreRefusedByName(t *testing.T) {
	t.Parallel()
	s := &server{}
	h := node(t, s)
	for phrase, c := range map[string]Command{
		"value of token": {Vars: map[string]string{"token": "hunter2\x00"}},
		"argument 2":     {Args: []string{"", "hunter2\x00"}},
		"script":         {Script: "\x00"},
		`"a[1]"`:         {Vars: map[string]string{"a[1]": ""}},
		"PATH":           {Vars: map[string]string{"PATH": ""}},
		"__hk_script":    {Vars: map[string]string{"__hk_script": ""}},
		"too long":       {Job: strings.Repeat("x", 300)},
	} {
		_, err := h.Run(t.Context(), c)
		failed(t, err, nil, phrase)
		equal(t, "secret in error", strings.Contains(err.Error(), "hunter2"), false)
	}
	equal(t, "connections", s.connections.Load(), 0)
}

func TestFailingScripts(t *testing.T) {
	t.Parallel()
	h := node(t, &server{})
	bothWays(t, func(t *testing.T, job string) {
		for script, code := range map[string]int{
			"exit 255":               255,
			"false; echo on":         1,
			"false | true; echo on":  1,
			"echo $nothing; echo on": 1,
			"if then":                2,
			"exec sh -c 'exit 9'":    9,
			"kill -KILL $BASHPID":    137,
		} {
			out, err := h.Run(t.Context(), Command{Job: job, Script: "echo before; seq 100 >&2\n" + script})
			exit, ok := errors.AsType[*ExitError](err)
			if !ok {
				t.Fatalf("%s: got %v", script, err)
			}
			equal(t, script, exit.Code, code)
			equal(t, "stdout", string(out), "before\n")
			equal(t, "lines kept", strings.Count(exit.Stderr, "\n")+1, tailLines)
			failed(t, err, nil, "99\n100")
		}
	})
}

func TestLoginsThatCannotRunAnything(t *testing.T) {
	t.Parallel()
	for _, complaint := range []string{"sudo: a password is required", "sudo-rs: interactive authentication is required", "sh: 1: sudo: not found"} {
		_, err := node(t, &server{user: "ops", sudo: "echo '" + complaint + "' >&2; exit 1"}).Run(t.Context(), Command{})
		failed(t, err, ErrSudo, complaint, "NOPASSWD")
	}
	_, err := node(t, &server{rc: `echo 'Please login as "debian"'; exit 0`}).Run(t.Context(), Command{})
	failed(t, err, nil, "forced command", `Please login as "debian"`)
}

func TestCutOutputIsNeverAResult(t *testing.T) {
	t.Parallel()
	h := node(t, &server{cutStdoutAt: 100})
	bothWays(t, func(t *testing.T, job string) {
		out, err := h.Run(t.Context(), Command{Job: job, Script: "seq 1000"})
		failed(t, err, errCut)
		equal(t, "stdout", len(out), 0)
	})
}

func TestCutInputNeverExecutes(t *testing.T) {
	t.Parallel()
	ran := filepath.Join(t.TempDir(), "ran")
	r := request{mode: modeRun, Command: Command{Script: ": >" + ran + "\n:", Vars: map[string]string{"a": "b"}, Args: []string{"last"}}}
	input := r.encode("token")
	for size := 0; size <= len(input); size++ {
		if size < len(transport.Runner())-20 && size%97 != 0 {
			continue
		}
		bash := exec.Command("bash", "-p", "-s")
		bash.Stdin = bytes.NewReader(input[:size])
		_ = bash.Run()
		equal(t, fmt.Sprintf("ran with %d of %d bytes", size, len(input)), exists(ran), size == len(input))
	}
}

func TestFrameTakesAnyChunking(t *testing.T) {
	t.Parallel()
	const body = "a\036\036TOKE\n\036TOKEN\036"
	stream := "noise\036TOKEN begin\n" + body + "\036TOKEN exit 3\nmore"
	for size := 1; size <= len(stream); size++ {
		var got []byte
		f := newFrame("TOKEN", func(p []byte) { got = append(got, p...) })
		for at := 0; at < len(stream); at += size {
			f.write([]byte(stream[at:min(at+size, len(stream))]))
		}
		equal(t, "parts", [3]string{f.noise(), string(got), f.verdict}, [3]string{"noise", body, "exit 3"})
	}
}

func TestBackgroundChildHoldsNothingUp(t *testing.T) {
	t.Parallel()
	h := node(t, &server{})
	bothWays(t, func(t *testing.T, job string) {
		child := newHeld(t)
		c := child.command(job, nil)
		c.Script = "{ " + c.Script + "\n} 3>&1 4>&2 &>/dev/null &"
		must(h.Run(t.Context(), c))(t)
		// With the job's lock inherited, this would wait for the child.
		must(h.Run(t.Context(), Command{Job: job}))(t)
		eventually(t, "the child starts", func() bool { return exists(child.dir + "/log") })
		equal(t, "child ended", strings.Contains(child.log(), "end"), false)
		child.finish()
	})
}

func TestFewSessionsAreShared(t *testing.T) {
	t.Parallel()
	for _, limit := range []int32{1, 2, 10} {
		s := &server{maxSessions: limit}
		h := node(t, s)
		var group errgroup.Group
		for i := range 15 {
			group.Go(func() error {
				path, err := h.Stage(t.Context(), strings.NewReader(fmt.Sprint(i)))
				if err != nil {
					return err
				}
				out, err := h.Run(t.Context(), Command{Script: `cat "$1"`, Args: []string{path}})
				equal(t, "content", string(out), fmt.Sprint(i))
				return err
			})
		}
		check(t, group.Wait())
		equal(t, "connections", s.connections.Load(), 1)
	}
}

func TestPlainCommandRedialsOnce(t *testing.T) {
	t.Parallel()
	s := &server{}
	h := node(t, s)
	check(t, h.Connect(t.Context()))
	s.drop()
	equal(t, "stdout", string(must(h.Run(t.Context(), Command{Script: "echo back"}))(t)), "back\n")

	script := newHeld(t)
	_, err := h.Run(t.Context(), script.command("", on("started", s.drop)))
	failed(t, err, errDropped)
	equal(t, "runs", script.log(), "start start")
}

func TestCancelReturnsFromASilentPeer(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, job string) {
		s := &server{}
		h := node(t, s)
		h.dialer.timing.keepalive = time.Hour
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		_, err := h.Run(ctx, newHeld(t).command(job, on("started", func() {
			s.silent.Store(true)
			cancel()
		})))
		failed(t, err, context.Canceled)

		for _, call := range []func(context.Context) error{
			func(ctx context.Context) error { _, err := h.Run(ctx, Command{Job: job}); return err },
			func(ctx context.Context) error { _, err := h.Stage(ctx, strings.NewReader("")); return err },
			func(ctx context.Context) error { _, err := h.DialContext(ctx, "tcp", s.address()); return err },
			func(ctx context.Context) error { _, err := h.Shell(ctx, "true", nil, nil, nil); return err },
		} {
			ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
			failed(t, call(ctx), context.DeadlineExceeded)
			cancel()
		}
	})
}

func TestKeepaliveFindsASilentPeer(t *testing.T) {
	t.Parallel()
	s := &server{}
	h := node(t, s)
	h.dialer.timing.keepalive = 50 * time.Millisecond
	l := must(h.connect(t.Context()))(t)
	s.silent.Store(true)
	_, err := l.exchange(t.Context(), &request{mode: modeRun})
	failed(t, err, errDropped)
}
