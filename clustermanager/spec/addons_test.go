package spec

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAddonsThatMakeNoSense(t *testing.T) {
	chart, manifest := Chart{Repository: "oci://example.com/charts", Version: "1.2.3"}, Content{Text: "kind: ConfigMap"}
	for want, addons := range map[string][]Addon{
		"":                          {{Name: "a", Chart: chart, Requires: []string{"b"}}, {Name: "b", Manifest: manifest}},
		"either a chart or":         {{Name: "a", Chart: chart, Manifest: manifest}},
		"is not in the catalogue":   {{Name: "a"}},
		"its successor, traefik":    {{Name: "nginx-ingress-controller"}},
		"network.cni chooses":       {{Name: "cilium"}},
		"needs config.issuer":       {{Name: "dex"}},
		"takes no version":          {{Name: "kube-network-policies", Chart: Chart{Version: "1.2.3"}}},
		"one version":               {{Name: "a", Chart: Chart{Repository: "https://example.com", Version: "^1.2"}}},
		"user name or password":     {{Name: "a", Chart: Chart{Repository: "oci://me:word@example.com", Version: "1.2.3"}}},
		"a chart's name":            {{Name: "a", Chart: Chart{Repository: "https://example.com", Name: "--help", Version: "1.2.3"}}},
		"not among the addons":      {{Name: "a", Chart: chart, Requires: []string{"b"}}},
		"leads back to a":           {{Name: "a", Chart: chart, Requires: []string{"b"}}, {Name: "b", Chart: chart, Requires: []string{"a"}}},
		"which only a chart takes":  {{Name: "a", Manifest: manifest, SecretValues: Secret{FromEnv: "A"}}},
		"is not a duration from 1s": {{Name: "a", Chart: chart, Timeout: "5"}},
	} {
		var ps Problems
		if ps.addons(Cluster{Addons: addons}); (want == "") != (len(ps) == 0) || !strings.Contains(ps.Error(), want) {
			t.Errorf("got %q, want %q", ps.Error(), want)
		}
	}
}

func TestALocalChartIsReadWhole(t *testing.T) {
	folder := t.TempDir()
	c := Cluster{Addons: []Addon{{Name: "a", Chart: Chart{Path: Folder(folder)}, SecretValues: Secret{FromEnv: "VALUES"}}}}
	t.Setenv("VALUES", "db: {passwords: [a-long-password]}")
	if _, err := c.ReadAll(); err == nil || !strings.Contains(err.Error(), "Chart.yaml") {
		t.Errorf("an empty folder: %v", err)
	}
	for _, name := range []string{"Chart.yaml", "templates/a.yaml", ".git/config"} {
		path := filepath.Join(folder, name)
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(name), 0o600) != nil {
			t.Fatal("write " + path)
		}
	}
	values, err := c.ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	equal(t, values.Chart(Folder(folder)), map[string][]byte{"Chart.yaml": []byte("Chart.yaml"), "templates/a.yaml": []byte("templates/a.yaml")})
	equal(t, values.Secrets()[1:], []string{"a-long-password"})
}
