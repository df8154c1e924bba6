// Package noquery keeps bubbletea from asking the terminal for its colours
// before main begins. That question stalls every command for five seconds on a
// terminal that does not answer, and can swallow what was typed ahead.
//
// Only an init function runs early enough. This one runs before bubbletea's
// because the package imports nothing but os.
package noquery

import "os"

var term, wasSet = os.LookupEnv("TERM")

func init() { _ = os.Setenv("TERM", "dumb") }

// Restore sets TERM back. It must be called before anything reads it.
func Restore() {
	if wasSet {
		_ = os.Setenv("TERM", term)
	} else {
		_ = os.Unsetenv("TERM")
	}
}
