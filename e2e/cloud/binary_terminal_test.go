//go:build linux

package cloud

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// terminal returns a person's end of one, and the program's.
func (o *operator) terminal() (keyboard, tty *os.File) {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	o.must(err)
	o.t.Cleanup(func() { _ = keyboard.Close() })
	o.must(unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	o.must(err)
	tty, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	o.must(err)
	o.must(unix.IoctlSetWinsize(int(tty.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Col: 160, Row: 40}))
	return keyboard, tty
}

func TestHKGivesTheTerminalBackAfterCtrlC(t *testing.T) {
	o := newOperator(t)
	o.must(o.lab.SlowActions(t.Context(), time.Hour))
	keyboard, tty := o.terminal()
	modes := func() unix.Termios {
		modes, err := unix.IoctlGetTermios(int(keyboard.Fd()), unix.TCGETS)
		o.must(err)
		return *modes
	}
	before := modes()

	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	hk := exec.CommandContext(ctx, binary, strings.Fields(createOne+" --yes")...)
	o.env = append(o.env, "TERM=xterm")
	hk.Dir, hk.Env, hk.Stdin, hk.Stdout, hk.Stderr = o.home, o.env, tty, tty, tty
	hk.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	o.must(hk.Start())
	o.must(tty.Close())

	const enter, leave, showCursor = "\x1b[?1049h", "\x1b[?1049l", "\x1b[?25h"
	var screen bytes.Buffer
	for !strings.Contains(screen.String(), enter) {
		if _, err := io.CopyN(&screen, keyboard, 1); err != nil {
			t.Fatalf("no live view: %v\n%s", err, &screen)
		}
	}
	o.equal("echo during the live view", modes().Lflag&unix.ECHO, 0)
	_, err := keyboard.WriteString("\x03")
	o.must(err)
	_, _ = io.Copy(&screen, keyboard) // it ends with an error, once hk has
	_ = hk.Wait()

	o.equal("exit code", hk.ProcessState.ExitCode(), 130)
	o.equal("the terminal's modes", modes(), before)
	_, after, _ := strings.Cut(screen.String(), leave)
	o.mentions(after, showCursor, "interrupted", "resume: hk cluster apply shop")
}
