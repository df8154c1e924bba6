package events

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strings"
)

// writeLog empties q into w until q closes. It goes on emptying it after a
// failed write, so that a full disk does not fill the memory too.
func writeLog(w io.Writer, q *queue) error {
	buffer := bufio.NewWriter(w)
	var err error
	for e, ok := q.pop(); ok; e, ok = q.pop() {
		if err == nil {
			_, err = buffer.WriteString(logLine(e))
		}
		// Flushing whenever there is a pause keeps the log of a killed run whole.
		if err == nil && q.empty() {
			err = buffer.Flush()
		}
	}
	if err != nil {
		return fmt.Errorf("write the log: %w", err)
	}
	return nil
}

// logLine is always one line, so that grep finds all that concerns a node and
// a node's output cannot pose as another event.
func logLine(e Event) string {
	message := e.Message
	if e.Status == Described {
		message = strings.TrimSpace(strings.Join(e.Roles, ",") + " " + e.Address + " " + message)
	}
	line := fmt.Sprintf("%s %-9s %s", e.Time.UTC().Format("2006-01-02T15:04:05.000Z"), e.Status, cmp.Or(e.Node, "cluster"))
	for _, part := range []string{e.Step, message} {
		if part != "" {
			line += ": " + part
		}
	}
	return strings.ReplaceAll(Printable(line), "\n", `\n`) + "\n"
}
