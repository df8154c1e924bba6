package spec

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func loadWithOutputs(t *testing.T, source, outputs string) (Cluster, error) {
	t.Helper()
	folder := t.TempDir()
	for name, text := range map[string]string{
		"out.json":     outputs,
		"terraform":    "#!/bin/sh\n[ \"$*\" = 'output -json -no-color' ] && exec cat out.json\n",
		"cluster.yaml": "apiVersion: hk/v1\nkind: Cluster\nname: shop\npools:\n  - name: all\n    roles: [master]\n    terraform: {output: nodes, user: admin, " + source + "}\n",
	} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", folder+string(os.PathListSeparator)+os.Getenv("PATH"))
	return Load(filepath.Join(folder, "cluster.yaml"), nil)
}

func TestHostsComeFromTerraform(t *testing.T) {
	utf16 := func(text string) string { return "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00" }
	for outputs, want := range map[string]Host{
		`{"nodes": {"value": ["192.0.2.1"]}}`:                                                           {Name: "all-192-0-2-1", Address: "192.0.2.1", User: "admin"},
		"\uFEFF{\"nodes\": {\"value\": {\"a\": \"192.0.2.1\"}}}\r\n":                                    {Name: "a", Address: "192.0.2.1", User: "admin"},
		utf16(`{"nodes": {"value": {"a": {"address": "a.example", "port": 2222}}}}`):                    {Name: "a", Address: "a.example", User: "admin", Port: 2222},
		`{"nodes": {"value": [{"name": "b", "address": "2001:db8::1", "user": "x", "bastion": null}]}}`: {Name: "b", Address: "2001:db8::1", User: "x"},
	} {
		for _, source := range []string{"file: out.json", "folder: ."} {
			c, err := loadWithOutputs(t, source, outputs)
			if err != nil {
				t.Fatal(err)
			}
			equal(t, c.Pools[0].Hosts, []Host{want})
			equal(t, mustLoad(t, string(must(c.YAML()))), c)
		}
	}
}

func TestBadTerraformOutputsAreRefused(t *testing.T) {
	for outputs, want := range map[string]string{
		`{}`:                             `no output "nodes"`,
		`["canary"]`:                     "not what terraform output -json prints",
		`{"nodes": {"value": []}}`:       "has no host",
		`{"nodes": {"value": "canary"}}`: "neither a list nor a map",
		`{"nodes": {"value": [{"ip": "canary"}]}}`: "host 1 of the output",
		`{"nodes": {"value": {"a": "x; reboot"}}}`: "hosts[0].address",
	} {
		_, err := loadWithOutputs(t, "file: out.json", outputs)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "cluster.yaml:7") || strings.Contains(err.Error(), "canary") {
			t.Errorf("%s: got %v, want %q on line 7", outputs, err, want)
		}
	}
}
