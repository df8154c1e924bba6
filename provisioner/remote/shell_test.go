//go:build linux

package remote

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestShellPassesStreamsAndExitCode(t *testing.T) {
	t.Parallel()
	s := &server{user: "ops"}
	h := node(t, s)
	var out, errOut strings.Builder
	equal(t, "code", must(h.Shell(t.Context(), "cat; echo oops >&2; exit 4", strings.NewReader("typed"), &out, &errOut))(t), 4)
	equal(t, "output", out.String()+"|"+errOut.String(), "typed|oops\n")
	equal(t, "code of the login shell", must(h.Shell(t.Context(), "", strings.NewReader("exit 5\n"), &out, &out))(t), 5)
	equal(t, "terminals", s.noted(&s.sizes), "")
	equal(t, "sudo", strings.Contains(s.noted(&s.commands), "sudo"), false)
}

func TestShellRestoresTheTerminal(t *testing.T) {
	t.Parallel()
	master := must(os.OpenFile("/dev/ptmx", os.O_RDWR, 0))(t)
	defer func() { _ = master.Close() }()
	check(t, unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0))
	number := must(unix.IoctlGetInt(int(master.Fd()), unix.TIOCGPTN))(t)
	tty := must(os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0))(t)
	defer func() { _ = tty.Close() }()
	fd := int(tty.Fd())
	modes := func() unix.Termios { return *must(unix.IoctlGetTermios(fd, unix.TCGETS))(t) }
	before := modes()
	check(t, unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Col: 100, Row: 30}))

	s := &server{}
	h := node(t, s)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ended := make(chan error, 1)
	go func() {
		_, err := h.Shell(ctx, "cat", tty, io.Discard, io.Discard)
		ended <- err
	}()
	eventually(t, "the terminal is raw", func() bool { return modes().Lflag&unix.ICANON == 0 })
	check(t, unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Col: 120, Row: 40}))
	eventually(t, "the node knows both sizes", func() bool { return s.noted(&s.sizes) == "100x30;120x40" })
	cancel()
	failed(t, <-ended, context.Canceled)
	equal(t, "modes", modes(), before)
}
