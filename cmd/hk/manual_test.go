package main

import (
	"cmp"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"
)

var share = flag.String("share", "", "keep the man pages and completions in this folder, for the packages")

// TestManual makes the packages' man pages and completions. Only a test can
// reach the commands without putting the generator into hk.
func TestManual(t *testing.T) {
	isolate(t)
	folder := cmp.Or(*share, t.TempDir())
	for _, shell := range []string{"bash", "zsh", "fish"} {
		script, _ := hk(t, 0, "completion "+shell)
		if !strings.Contains(script, "__complete") {
			t.Errorf("the script for %s does not ask hk:\n%s", shell, script)
		}
		write(t, filepath.Join(folder, "completions", shell), script)
	}

	root, pages := (&app{}).rootCommand(), filepath.Join(folder, "man")
	root.DisableAutoGenTag = true
	commands := allCommands(root) // before the generator adds its help commands
	if err := os.MkdirAll(pages, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := doc.GenManTree(root, &doc.GenManHeader{Source: "hk", Manual: "hk manual"}, pages); err != nil {
		t.Fatal(err)
	}

	// The generator reads help as Markdown, which can swallow parts of it.
	plain := strings.NewReplacer(`\fB`, "", `\fI`, "", `\fP`, "", `\fR`, "", `\&`, "", `\-`, "-", `\\`, `\`)
	for _, command := range commands {
		page, err := os.ReadFile(filepath.Join(pages, strings.ReplaceAll(command.CommandPath(), " ", "-")+".1"))
		if err != nil && !hidden(command) {
			t.Error(err)
		}
		if err != nil {
			continue
		}
		help := []string{command.UseLine(), command.Short, command.Long, command.Example}
		command.Flags().VisitAll(func(f *pflag.Flag) {
			if !f.Hidden {
				help = append(help, "--"+f.Name, f.Usage)
			}
		})
		text := plain.Replace(string(page))
		for line := range strings.Lines(strings.Join(help, "\n")) {
			if line = strings.TrimSpace(line); !strings.Contains(text, line) {
				t.Errorf("the page of %s lacks %q", command.CommandPath(), line)
			}
		}
	}
}

func hidden(command *cobra.Command) bool {
	return command != nil && (command.Hidden || hidden(command.Parent()))
}
