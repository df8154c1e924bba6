package spec

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"unicode/utf16"
)

const (
	header = "apiVersion: hk/v1\nkind: Cluster\nname: shop\n"
	// base is a valid file of five lines, which ends inside pools.
	base = header + "pools:\n  - {name: master, roles: [master], count: 1, hetzner: {}}\n"
)

// withValues begins an addon's values, which may have any shape. "}]" ends them.
const withValues = "addons: [{name: a, chart: {repository: 'https://charts.example', version: 1.0.0}, values: "

func load(text string) (Cluster, error) { return Load("-", strings.NewReader(text)) }

func mustLoad(t *testing.T, text string) Cluster {
	t.Helper()
	c, err := load(text)
	if err != nil {
		t.Fatalf("load:\n%v\nfrom:\n%s", err, text)
	}
	return c
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

// wantProblems checks that err has exactly one problem for each fragment, in order.
func wantProblems(t *testing.T, err error, fragments ...string) {
	t.Helper()
	ps, _ := errors.AsType[Problems](err)
	if len(ps) != len(fragments) || (err == nil) != (len(fragments) == 0) {
		t.Fatalf("got:\n%v\nwant: %q", err, fragments)
	}
	for i, p := range ps {
		if !strings.Contains(p.String(), fragments[i]) {
			t.Errorf("got  %s\nwant %s", p, fragments[i])
		}
	}
}

func writeFile(t *testing.T, name, text string) string {
	t.Helper()
	name = filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return name
}

func examples() map[string]string {
	texts := map[string]string{}
	for _, name := range must(filepath.Glob("../../docs/examples/*.yaml")) {
		texts[filepath.Base(name)] = string(must(os.ReadFile(name)))
	}
	return texts
}

const byteOrderMark = "\uFEFF"

func inUTF16(text string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestExamplesReadTheSameHoweverSaved(t *testing.T) {
	if len(examples()) == 0 {
		t.Fatal("found no examples")
	}
	for name, text := range examples() {
		want := mustLoad(t, text)
		crlf := strings.ReplaceAll(text, "\n", "\r\n")
		for form, saved := range map[string]string{
			"CRLF":            crlf,
			"CR":              strings.ReplaceAll(text, "\n", "\r"),
			"BOM":             byteOrderMark + text,
			"PowerShell":      inUTF16(byteOrderMark+crlf, binary.LittleEndian),
			"UTF-16 BE":       inUTF16(byteOrderMark+text, binary.BigEndian),
			"markers":         "---\n" + text + "...\n",
			"empty documents": "---\n---\n" + text + "---\n# end\n",
			"directive":       "# first\n%YAML 1.2\n---\n" + text,
			"no last newline": strings.TrimSuffix(text, "\n"),
			"JSON":            string(must(json.Marshal(want))),
			"JSON with tabs":  byteOrderMark + string(must(json.MarshalIndent(want, "", "\t"))),
			"export":          string(must(want.YAML())),
		} {
			t.Run(name+"/"+form, func(t *testing.T) { equal(t, mustLoad(t, saved), want) })
		}
	}
}

func TestScalarsAreReadAsTyped(t *testing.T) {
	c := mustLoad(t, base+`kubernetes: {version: 1.30}
deletionProtection: yes
network: {mtu: "1400"}
firewall: {rules: [{name: 007, port: 80, from: [2001:db8::/32, ::/0]}]}
nodes:
  labels: {a: yes, b: 1e3, c: 0x10, d: , 1.10: !!str null, e: 2026-01-02}
  sysctls:
    net.ipv4.ip_forward: 1
    net.ipv4.tcp_rmem: 4096	87380	6291456
  files:
    - {path: /a, mode: 0644, content: ""}
    - path: /b
      content: |-
        kept  `+"\n"+withValues+`{a: 1.50, b: "1", c: True, d: ~, e: 5m, f: {z: [1, x], y: 12345678901234567890}}}]`)
	equal(t, c.Kubernetes.Version, "1.30")
	equal(t, c.DeletionProtection, true)
	equal(t, c.Network.MTU, 1400)
	equal(t, c.Firewall.Rules, []Rule{{Name: "007", Port: "80", From: []string{"2001:db8::/32", "::/0"}}})
	equal(t, c.Nodes.Labels, map[string]string{"a": "yes", "b": "1e3", "c": "0x10", "d": "", "1.10": "null", "e": "2026-01-02"})
	equal(t, c.Nodes.Sysctls, map[string]string{"net.ipv4.ip_forward": "1", "net.ipv4.tcp_rmem": "4096\t87380\t6291456"})
	equal(t, string(must(json.Marshal(c.Addons[0].Values))), `{"a":1.50,"b":"1","c":true,"d":null,"e":"5m","f":{"y":12345678901234567890,"z":[1,"x"]}}`)
	equal(t, c.Nodes.Files, []File{{Path: "/a", Mode: "0644"}, {Path: "/b", Content: Content{Text: "kept  "}}})
}

func TestJSONEscapes(t *testing.T) {
	c := mustLoad(t, `{"apiVersion":"hk\/v1","kind":"Cluster","name":"shop","ssh":null,
		"pools":[{"name":"m","roles":["master"],"count":1,"hetzner":{}}],
		"nodes":{"files":[{"path":"/a","content":"\ud83d\ude00\u0000"}]}}`)
	equal(t, c.Nodes.Files[0].Content.Text, "😀\x00")
}

func TestMergeKeys(t *testing.T) {
	c := mustLoad(t, base+`  - {name: a, roles: [worker], hetzner: , labels: &a {x: a, y: a}}
  - {name: b, roles: [worker], hetzner: {}, labels: &b {y: b, z: b}}
nodes:
  labels:
    x: own
    <<: [*a, *b]
`)
	equal(t, c.Nodes.Labels, map[string]string{"x": "own", "y": "a", "z": "b"})
	equal(t, c.Pools[1].Labels, map[string]string{"x": "a", "y": "a"})
}

func TestPathsAreRelativeToTheFile(t *testing.T) {
	name := writeFile(t, "cluster.yaml", base+`ssh: {privateKey: keys/id}
proxy: {url: "http://proxy:3128", username: u, password: {fromFile: ../password}}
nodes:
  files:
    - {path: /a, content: {fromFile: ~/a}}
    - {path: /b, content: {fromFile: /srv/b}}
`)
	folder := filepath.Dir(name)
	t.Chdir(filepath.Dir(folder))
	c := must(Load(filepath.Join(filepath.Base(folder), "cluster.yaml"), nil))
	equal(t, c.SSH.PrivateKey, filepath.Join(folder, "keys/id"))
	equal(t, c.Proxy.Password.FromFile, filepath.Join(folder, "../password"))
	equal(t, c.Nodes.Files[0].Content.FromFile, "~/a")
	equal(t, c.Nodes.Files[1].Content.FromFile, "/srv/b")
}

func TestUnreadableFile(t *testing.T) {
	folder := t.TempDir()
	_, err := Load(folder+"/none.yaml", nil)
	wantProblems(t, err, folder+"/none.yaml: no such file")
	_, err = Load(folder, nil)
	wantProblems(t, err, folder+": is a directory")
}
