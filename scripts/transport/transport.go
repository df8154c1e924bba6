// Package transport holds the shell that the SSH transport itself runs on a node.
package transport

import (
	_ "embed"
	"strings"
)

var (
	//go:embed runner.sh
	runner string
	//go:embed stage.sh
	stage string
)

// Runner returns the program that reads one command from stdin and runs it.
// Comments and indentation are left out, as bash reads a pipe a byte at a time.
func Runner() string {
	var program strings.Builder
	for line := range strings.Lines(runner) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			program.WriteString(line)
			program.WriteByte('\n')
		}
	}
	return program.String()
}

// Stage returns the script that makes the staging folder and prints its path.
// Given a name, it also writes stdin to a new file of that name there.
func Stage() string { return stage }
