package hetzner

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hk/hk/provisioner"
)

const cliSettings = `active_context = "home"

[preferences]
debug = false

[[contexts]]
name = "work"
token = "secret-work"

[[contexts]]
name = "home"
token = "secret-home"
[contexts.preferences]
quiet = true
`

func TestCLIToken(t *testing.T) {
	for name, test := range map[string]struct {
		file, context  string
		elsewhere      bool
		token, problem string
	}{
		"no file":         {},
		"active context":  {file: cliSettings, token: "secret-home"},
		"HCLOUD_CONTEXT":  {file: cliSettings, context: "work", token: "secret-work"},
		"HCLOUD_CONFIG":   {file: cliSettings, elsewhere: true, token: "secret-home"},
		"BOM and CRLF":    {file: "\uFEFF" + strings.ReplaceAll(cliSettings, "\n", "\r\n"), token: "secret-home"},
		"none is active":  {file: strings.Replace(cliSettings, `"home"`, `""`, 1)},
		"unknown context": {file: cliSettings, context: "play", problem: `no hcloud context "play"; it has: home, work`},
		"no token":        {file: strings.Replace(cliSettings, "secret-home", "", 1), problem: "has no token"},
		"broken":          {file: strings.Replace(cliSettings, `"secret-work"`, "secret-work", 1), problem: "cli.toml:8:"},
	} {
		t.Run(name, func(t *testing.T) {
			home := t.TempDir()
			path := filepath.Join(home, ".config", "hcloud", "cli.toml")
			env := map[string]string{"HCLOUD_CONTEXT": test.context}
			if test.elsewhere {
				path = filepath.Join(home, "other.toml")
				env["HCLOUD_CONFIG"] = path
			}
			if test.file != "" {
				if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(test.file), 0o600)); err != nil {
					t.Fatal(err)
				}
			}
			token, source, err := CLIToken(func(key string) string { return env[key] }, home)
			if token != test.token || strings.Contains(source, path) != (token != "") {
				t.Errorf("got %q from %q, want %q", token, source, test.token)
			}
			if test.problem == "" && err == nil {
				return
			}
			if test.problem == "" || !errors.Is(err, provisioner.ErrRefused) ||
				!strings.Contains(err.Error(), test.problem) || strings.Contains(err.Error(), "secret") {
				t.Errorf("got error %v, want %q", err, test.problem)
			}
		})
	}
}
