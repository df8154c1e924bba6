package clustermanager

import (
	"os"
	"runtime/debug"
)

// SpareMemory has the process collect garbage twice as often, unless GOGC is
// set. hk mostly waits, while it holds a connection to every node.
func SpareMemory() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
}
