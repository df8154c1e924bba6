package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/hk/hk/clustermanager"
	"github.com/hk/hk/clustermanager/contexts"
)

// managerFor returns the Manager that a cluster command gets with these flags.
func managerFor(t *testing.T, flags ...string) *clustermanager.Manager {
	t.Helper()
	a := &app{out: io.Discard, errOut: t.Output()}
	if code := run(t.Context(), a, append([]string{"cluster", "list"}, flags...)); code != 0 {
		t.Fatalf("exit code %d", code)
	}
	return a.manager
}

func equal(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAFlagOutranksTheEnvironmentAndThatTheFile(t *testing.T) {
	home := isolate(t)
	write(t, filepath.Join(home, "settings.yaml"), "ssh: {private-key: ~/file}\nkubernetes: {version: '1.34'}")
	equal(t, managerFor(t).Keys.Path, "~/file")
	t.Setenv("HK_SSH_PRIVATE_KEY", "~/environment")
	equal(t, managerFor(t).Keys.Path, "~/environment")
	m := managerFor(t, "--ssh-private-key", "~/flag")
	equal(t, m.Keys.Path, "~/flag")
	equal(t, m.Defaults.Versions.Kubernetes, "1.34")

	other := filepath.Join(home, "other.yaml")
	write(t, other, "kubernetes: {version: '1.35'}")
	equal(t, managerFor(t, "--config", other).Defaults.Versions.Kubernetes, "1.35")
}

func TestAFlagsDefaultDoesNotOutrankASetting(t *testing.T) {
	write(t, filepath.Join(isolate(t), "settings.yaml"), "output: json")
	out, _ := hk(t, 0, "cluster list")
	equal(t, out, "[]\n")
}

func TestWhereStateIsKept(t *testing.T) {
	home, config := isolate(t), t.TempDir()
	t.Setenv("XDG_CONFIG_HOME", config)
	equal(t, managerFor(t).Store.Home, home)
	t.Setenv("HK_HOME", "")
	equal(t, managerFor(t).Store.Home, filepath.Join(config, "hk"))
	t.Setenv("XDG_CONFIG_HOME", "")
	equal(t, managerFor(t).Store.Home, filepath.Join(os.Getenv("HOME"), ".config", "hk"))
}

func TestWhichTokenIsUsed(t *testing.T) {
	store := contexts.Open(isolate(t))
	for _, name := range []string{"named", "active"} {
		if err := store.Add(name, name); err != nil {
			t.Fatal(err)
		}
	}
	token := func(flags ...string) string {
		token, _ := managerFor(t, flags...).Token()
		return token.Secret + " from " + token.Source
	}
	t.Setenv("HCLOUD_TOKEN", "environment\n")
	equal(t, token("--context", "named"), `named from the hk context "named"`)
	equal(t, token(), "environment from HCLOUD_TOKEN")
	// Another token would be another project.
	refused(t, "cluster create shop --context misspelt", "misspelt")
	t.Setenv("HCLOUD_TOKEN", "")
	equal(t, token(), `active from the hk context "active"`)

	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"error": {"code": "unauthorized", "message": "unable to authenticate"}}`, http.StatusUnauthorized)
	}))
	defer api.Close()
	t.Setenv("HCLOUD_ENDPOINT", api.URL)
	t.Setenv("HCLOUD_TOKEN", "canary")
	refused(t, "cluster create shop --dry-run", "it came from HCLOUD_TOKEN")
}

func TestABadSettingsFileIsRefused(t *testing.T) {
	path := filepath.Join(isolate(t), "settings.yaml")
	refused(t, "cluster list --config "+path, path)
	for content, want := range map[string]string{
		"format: json":                  "no setting format",
		"kubernetes: {version: 1.30}":   "in quotes",
		"kubernetes: {version: [1.33]}": "not a list",
		"output: [":                     path,
		"nodes: {kubelet: maxPods}":     "nodes.kubelet",
	} {
		write(t, path, content)
		refused(t, "cluster list", want)
	}
}

func TestAWrongKubeletSettingStopsOnlyTheCommandsThatUseIt(t *testing.T) {
	isolate(t)
	t.Setenv("HK_NODES_KUBELET", "{maxPod: 9}")
	refused(t, "cluster create shop", "nodes.kubelet.maxPod: unknown key: did you mean maxPods?")
	hk(t, 0, "cluster list")
}
