package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

// isolate gives hk an empty home, and a cloud and a mirror that must not be asked.
func isolate(t *testing.T) (home string) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "HK_") || strings.HasPrefix(name, "HCLOUD_") {
			t.Setenv(name, "")
		}
	}
	outside := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("hk sent %s %s", r.Method, r.URL)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	t.Cleanup(outside.Close)
	home = t.TempDir()
	for name, value := range map[string]string{
		"HOME": t.TempDir(), "HK_HOME": home, "XDG_CONFIG_HOME": "", "SSH_AUTH_SOCK": "",
		"HCLOUD_TOKEN": "token", "HCLOUD_ENDPOINT": outside.URL, "HK_MIRRORS_FILES": outside.URL,
	} {
		t.Setenv(name, value)
	}
	return home
}

// hk runs a command line, checks its exit code, and returns what it printed.
func hk(t *testing.T, code int, line string) (out, errOut string) {
	t.Helper()
	var stdout, stderr strings.Builder
	if got := run(t.Context(), &app{in: strings.NewReader(""), out: &stdout, errOut: &stderr}, append([]string{}, strings.Fields(line)...)); got != code {
		t.Errorf("hk %s exits with %d, want %d:\n%s%s", line, got, code, &stdout, &stderr)
	}
	return stdout.String(), stderr.String()
}

func refused(t *testing.T, line, want string) {
	t.Helper()
	if out, errOut := hk(t, exitRefused, line); out != "" || !strings.Contains(errOut, want) {
		t.Errorf("hk %s printed %q, and on stderr %q, want only %q there", line, out, errOut, want)
	}
}

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func allCommands(command *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{command}
	for _, below := range command.Commands() {
		all = append(all, allCommands(below)...)
	}
	return all
}

func TestEveryCommandHasHelpWithAnExample(t *testing.T) {
	isolate(t)
	for _, command := range allCommands((&app{}).rootCommand()) {
		path := command.CommandPath()
		out, _ := hk(t, 0, strings.TrimPrefix(path, "hk")+" --help")
		if _, examples, _ := strings.Cut(out, "Examples:\n"); command.Short == "" || command.Example == "" || !strings.Contains(examples, path) {
			t.Errorf("the help of %s lacks a summary or an example of it:\n%s", path, out)
		}
	}
}

func TestBadInputIsRefusedBeforeTheCloudIsAsked(t *testing.T) {
	for line, want := range map[string]string{
		"cluster create shop --ha --isolated-etcd -e 4":           "odd number",
		"cluster create shop --isolated-etcd -e 9":                "at most 7",
		"cluster create shop -m 2":                                "use 1 or 3 masters",
		"cluster create shop -m 0":                                "at least 1 master",
		"cluster create shop -w -1":                               "at least 1 master",
		"cluster create shop -w 1000":                             "limit of 1,000",
		"cluster create shop -w many":                             "--worker-count",
		"cluster create shop --ha -m 1":                           "--ha needs",
		"cluster create shop -e 3":                                "need --isolated-etcd",
		"cluster create Shop_1":                                   "Shop_1",
		"cluster create ../shop":                                  "../shop",
		"cluster create shop blog":                                "at most 1 arg",
		"cluster create shop --pod-cidr 10.240.0.0/14":            "overlaps",
		"cluster create shop --mesh-cidr 10.96.0.0/16":            "overlaps",
		"cluster create shop --service-cidr nonsense":             "network.services",
		"cluster create shop --kubernetes-version 1.20":           "too old",
		"cluster create shop --kubernetes-version 1.99.0":         "--allow-untested-version",
		"cluster create shop --kubernetes-version latest":         "not a version",
		"cluster create shop --workers 2":                         "unknown flag",
		"cluster create -f absent.yaml":                           "absent.yaml",
		"cluster create -f absent.yaml --ha":                      "[file ha]",
		"cluster create shop -o yaml":                             "text or json",
		"cluster craete":                                          "Did you mean create?",
		"cluster status":                                          "no cluster here yet",
		"cluster delete":                                          "1 arg",
		"cluster delete ../shop --yes":                            "../shop",
		"cluster plan --file=":                                    "--file is empty",
		"cluster reboot shop --trace -":                           "standard output",
		"cluster doctor shop --bundle -":                          "standard output",
		"cluster backup create shop --out -":                      "standard output",
		"cluster scale shop --pool worker":                        "count",
		"cluster reboot shop --max-unavailable 0":                 "above zero",
		"cluster kubeconfig shop --user a --group system:masters": "system:",
	} {
		t.Run(line, func(t *testing.T) {
			home := isolate(t)
			refused(t, line, want)
			if _, err := os.Stat(filepath.Join(home, "clusters")); err == nil {
				t.Error("it left a cluster behind")
			}
		})
	}
}

func TestReportsAreOneJSONDocument(t *testing.T) {
	home := isolate(t)
	for line, start := range map[string]string{"version": "{", "schema": "{", "cluster list": "[]", "context list": "[]"} {
		if out, _ := hk(t, 0, line+" -o json"); !json.Valid([]byte(out)) || !strings.HasPrefix(out, start) {
			t.Errorf("hk %s printed %q", line, out)
		}
	}

	write(t, filepath.Join(home, "clusters", "shop", "state.json"), "{")
	var list []struct{ Name, State string }
	out, _ := hk(t, 0, "cluster list -o json")
	if err := json.Unmarshal([]byte(out), &list); err != nil || len(list) != 1 || list[0].Name != "shop" || list[0].State != "unreadable" {
		t.Errorf("got %s (%v)", out, err)
	}
	refused(t, "cluster create shop", "exists already")
}

func TestACommandWithoutItsGroupIsSuggested(t *testing.T) {
	isolate(t)
	refused(t, "create", "Did you mean hk cluster create?")
	refused(t, "cluster restore", "Did you mean hk cluster backup restore?")
}
