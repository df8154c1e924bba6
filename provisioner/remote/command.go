package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hk/hk/scripts/transport"
)

// Command is a script to run on a node, and its data.
type Command struct {
	// Script is bash. It runs as root in /, under set -euo pipefail, umask 022
	// and LC_ALL=C, with root's PATH and HOME and no stdin.
	Script string
	// Library is bash that runs first. Thousands of commands in flight share one copy of it.
	Library string
	// Vars become unexported shell variables, and Args become "$@". Values may
	// hold any byte but NUL, and reach no command line or environment.
	Vars map[string]string
	Args []string
	// Job, when set, names a script that survives a dropped connection and a
	// killed hk. One Run never starts it twice, and runs of one name take turns.
	// Its stdout and stderr are files: write >&2, not >/dev/stderr.
	//
	// Without Job the script must be idempotent, as a drop starts it again.
	Job string
	// Output, which may be nil, gets each line of stderr as it comes. It is
	// called on the goroutine that called Run.
	Output func(line string)
}

// ExitError says that the script ran and failed. After any other error from
// Run, what the script did is unknown.
type ExitError struct {
	Code int
	// Stderr holds the last lines.
	Stderr string
}

func (e *ExitError) Error() string {
	return withDetail(fmt.Sprintf("exit status %d", e.Code), e.Stderr)
}

func withDetail(message, detail string) string {
	if detail == "" {
		return message
	}
	return message + ": " + detail
}

// Run runs c and returns its stdout, also along with an *ExitError. It connects
// if need be. When ctx ends Run returns, but the script is not stopped.
func (h *Host) Run(ctx context.Context, c Command) (stdout []byte, err error) {
	if err := c.validate(); err != nil {
		return nil, err
	}
	if c.Job != "" {
		return h.runJob(ctx, c)
	}
	return withLink(ctx, h, func(l *link) ([]byte, error) {
		return l.exchange(ctx, &request{Command: c, mode: modeRun})
	})
}

var (
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	// reservedName matches what the runner sets, and what bash gives a meaning.
	reservedName = regexp.MustCompile(`^(__hk_.*|_|BASH.*|LC_.*|LANG|PATH|HOME|PWD|OLDPWD|IFS|CDPATH|GLOBIGNORE|POSIXLY_CORRECT|SHELLOPTS|SHLVL|TMOUT|E?UID|PPID|GROUPS|S?RANDOM|SECONDS|EPOCH(SECONDS|REALTIME)|LINENO|OPTIND|FUNCNAME|FUNCNEST|PIPESTATUS|PS4)$`)
)

// validate names what is wrong and never quotes a value, which may be secret.
func (c Command) validate() error {
	if strings.ContainsRune(c.Library, 0) || strings.ContainsRune(c.Script, 0) {
		return errors.New("the script holds a NUL byte, which bash cannot take")
	}
	for _, name := range slices.Sorted(maps.Keys(c.Vars)) {
		switch {
		case !variableName.MatchString(name):
			return fmt.Errorf("%q is not a name for a shell variable", name)
		case reservedName.MatchString(name):
			return fmt.Errorf("the variable name %s is reserved", name)
		case strings.ContainsRune(c.Vars[name], 0):
			return fmt.Errorf("the value of %s holds a NUL byte, which bash cannot take", name)
		}
	}
	for i, arg := range c.Args {
		if strings.ContainsRune(arg, 0) {
			return fmt.Errorf("argument %d holds a NUL byte, which bash cannot take", i+1)
		}
	}
	if len(url.QueryEscape(c.Job)) > maxJobName {
		return fmt.Errorf("the job name %q is too long", c.Job)
	}
	return nil
}

// The runner's modes.
const (
	modeRun    = "run"
	modeFeed   = "feed"   // like run, with the rest of the input as stdin
	modeStart  = "start"  // a job that has certainly not started
	modeResume = "resume" // a job that may have
)

// request is a command as the runner takes it, and how far it has come.
type request struct {
	Command
	mode  string
	runID string
	feed  io.Reader

	// begun says that the runner got all of the latest attempt.
	begun  bool
	stderr lines
}

// encode returns the runner and its input.
func (r *request) encode(token string) []byte {
	input := bytes.NewBufferString(transport.Runner())
	fields := []string{token, r.mode, url.QueryEscape(r.Job), r.runID, r.Library + r.Script, strconv.Itoa(len(r.Vars))}
	for _, name := range slices.Sorted(maps.Keys(r.Vars)) {
		fields = append(fields, name, r.Vars[name])
	}
	fields = append(fields, strconv.Itoa(len(r.Args)))
	for _, field := range append(fields, r.Args...) {
		input.WriteString(strconv.Itoa(len(field)))
		input.WriteByte(0)
		input.WriteString(field)
	}
	return input.Bytes()
}
