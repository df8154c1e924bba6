package spec

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
)

func TestLoadReportsEverythingAtOnce(t *testing.T) {
	_, err := load(header + `version: 1.34
pools:
  - name: master
    roles: [master]
    cuont: 3
    hetzner: {}
  - name: Worker
    roles: worker
    hetzner: {count: 2}
name: again
network:
  mtu: 100
  colour: red
`)
	wantProblems(t, err,
		"stdin:4: version: unknown key: it belongs under kubernetes",
		"stdin:8: pools[0].cuont: unknown key: did you mean count?",
		`stdin:10: pools[1].name: "Worker" is not a valid name`,
		"stdin:11: pools[1].roles: expected a list",
		"stdin:12: pools[1].hetzner.count: unknown key: it belongs under pools[]",
		"stdin:13: name: duplicate key: it is also on line 3",
		"stdin:15: network.mtu: 100 is not between",
		"stdin:16: network.colour: unknown key: the keys here are mesh, pods, services, ipv6, mtu",
	)
}

func TestLoadNamesTheLine(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"", "stdin: the file is empty"},
		{"# nothing\n---\n", "stdin: the file is empty"},
		{"- a\n", "stdin:1: expected keys and values"},
		{"apiVersion: v1\nkind: Pod\nspec: {}\n", `stdin:1: apiVersion: must be hk/v1, not "v1"`},
		{"apiVersion: hk/v1\nkind: Pod\nspec: {}\n", `stdin:2: kind: must be Cluster`},
		{inUTF16(base, binary.LittleEndian), "stdin: holds NUL bytes, as UTF-16 without a byte order mark does"},
		{base + "---\n" + base, "stdin:6: a second YAML document"},
		{base + "api:\n\thostname: a\n", "stdin:7: indented with a tab"},
		{base + "api:\n  hostname: a\n  \textraNames: []\n", "stdin:8: indented with a tab"},
		{base + "api\nssh: {}\n", "stdin:6: not valid YAML: could not find expected ':'"},
		{base + "api: {hostname: \"a}\nssh: {}\n", "stdin:6: not valid YAML"},
		{base + "api:\n  extraNames: [a\nssh: {}\n", "flow sequence from line 7"},
		{"```yaml\n" + base + "```\n", "stdin:1: remove the Markdown fence"},
		{strings.Replace(base, ": ", ":\u00a0", 1), "stdin:1: this line has a no-break space"},
		{base + "api:\u00a0{}\nssh: {}\n", "stdin:6: this line has a no-break space"},
		{strings.Replace(base, "shop", "", 1), "stdin:3: name: is required"},
		{base + "# caf\xe9\n", "stdin:6: this is not UTF-8"},
		{base + "# \x1b[2J\n", "stdin:6: control character U+001B"},
		{base + "# a\u2028ssh: {}\n", "stdin:6: control character U+2028"},
		{base + "\"\\e[2J\": 1\n", `stdin:6: ["\x1b[2J"]: unknown key`},
		{base + "api: *none\n", "stdin:6: this alias has no anchor"},
		{base + "api: &a {<<: *a}\n", "stdin:6: this alias refers to itself"},
		{base + "api: {<<: 1}\n", "stdin:6: << merges a mapping"},
		{base + "api: !include a.yaml\n", "stdin:6: YAML tags are not supported"},
		{base + "api:\n  hostname: {{ host }}\n", "stdin:7: a key must be text"},
		{base + "api:\n  hostname: [a]\n", "stdin:7: api.hostname: expected text, not a list"},
		{base + "api:\n  extra_names: []\n", "did you mean extraNames?"},
		{base + "kubernetes: {oidc: {clientID: a, issuer: b}}\n", "did you mean issuerURL?"},
		{base + "  -\napi: {}\n", "stdin:6: pools[1]: this item of the list is empty"},
		{base + "network: {mtu: 01400}\n", "network.mtu: expected a whole number"},
		{base + "network: {mtu: 99999999999999999999}\n", "network.mtu: expected a whole number"},
		{base + "deletionProtection: maybe\n", "expected true or false"},
		{base + "nodes: {labels: {a: null}}\n", "nodes.labels.a: null is ambiguous"},
		{base + "nodes:\n  labels:\n    a.b/c: 1\n    a.b/c: 2\n", `stdin:9: nodes.labels["a.b/c"]: duplicate key`},
		{base + "nodes:\n  labels:\n    a.b/c: x y\n", `stdin:8: nodes.labels["a.b/c"]: "x y" is not`},
		{base + "nodes: {kubelet: {failSwapOn: no}}\n", "no is ambiguous: write false"},
		{base + "nodes: {kubelet: {maxPods: 0110}}\n", `"0110" is ambiguous`},
		{base + "nodes:\n  files:\n    - path: /a\n", "stdin:8: nodes.files[0].content: is required"},
		{base + "nodes:\n  files:\n    - {path: /a, contents: x}\n", "did you mean content?"},
		{base + "nodes:\n  cloudInit: {fromfile: a}\n", "did you mean fromFile?"},
		{base + "nodes:\n  cloudInit: {fromEnv: }\n", "nodes.cloudInit: expected {fromEnv: NAME}"},
		{base + "kubernetes: {audit: {policy: {kind: Policy}}}\n", "start a block of lines with |"},
		{"{\n\"apiVersion\": \"hk/v1\", \"kind\": \"Cluster\", \"name\": \"a\",\n\"pool\": []}", "stdin:3: pool: unknown key: did you mean pools?"},
	} {
		t.Run(c.want, func(t *testing.T) {
			_, err := load(c.text)
			wantProblems(t, err, c.want)
		})
	}
}

func TestSecretsAreNotRepeated(t *testing.T) {
	const proxy = "proxy:\n  url: http://proxy\n  username: u\n  "
	for _, text := range []string{
		proxy + "password: hunter2",
		proxy + "pasword: hunter2",
		proxy + "password:hunter2",
		proxy + "password: {hunter2}",
		proxy + "password: [hunter2]",
		proxy + "password: *hunter2",
		proxy + "password: !hunter2",
		proxy + "password: |hunter2",
		proxy + "password: \"hunter2",
		proxy + "password: {fromEnv: hunter2!}",
		"proxy: {url: http://proxy, password:hunter2}",
		"proxy: {url: 'http://u:hunter2@proxy'}",
		"proxy: {url: 'http://u:hunter2%@proxy'}",
		"registries: [{host: 'u:hunter2@registry'}]",
		"ssh: {privateKey: '-----BEGIN OPENSSH PRIVATE KEY----- hunter2'}",
	} {
		if _, err := load(base + text + "\n"); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gave: %v", text, err)
		}
	}
}

func hostsFile(n int) string {
	var b strings.Builder
	b.WriteString(base + "  - name: metal\n    roles: [worker]\n    hosts:\n")
	for i := range n {
		fmt.Fprintf(&b, "      - {name: h%d, address: h%d.example.com}\n", i, i)
	}
	return b.String()
}

// nested has this many levels, counting the file itself.
func nested(levels int) string {
	return base + withValues + "{a: " + strings.Repeat("[", levels-4) + strings.Repeat("]", levels-4) + "}}]\n"
}

type oversized struct{ name, text, want string }

func pastTheLimits() []oversized {
	bomb, chain := "a0: &a0 [x, x]\n", "a0: &a0 [x]\n"
	for i := 1; i < 40; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", i, i-1)
		chain += fmt.Sprintf("a%d: &a%[1]d [*a%d]\n", i, i-1)
	}
	const large, deep, many = "limit of 1 MiB", "limit of 32 levels", "limit of 1,000"
	return []oversized{
		{"bytes", base + strings.Repeat("#", maxFile), large},
		{"aliases", bomb, large + " once aliases"},
		{"aliased text", "a: &a " + strings.Repeat("x", maxFile/3) + "\nb: [*a, *a]\n", large + " once aliases"},
		{"one level more", nested(maxDepth + 1), deep},
		{"brackets", strings.Repeat("[", maxFile), deep},
		{"dashes", strings.Repeat("- ", maxFile/2), deep},
		{"JSON levels", strings.Repeat("[", 9000) + strings.Repeat("]", 9000), deep},
		{"aliased levels", chain, deep + " once aliases"},
		{"one node more", hostsFile(maxNodes), many},
		{"hosts", hostsFile(20000), many},
		{"count", strings.Replace(base, "count: 1", "count: 2000000000", 1), many},
	}
}

func TestLimits(t *testing.T) {
	for _, c := range pastTheLimits() {
		t.Run(c.name, func(t *testing.T) {
			_, err := load(c.text)
			wantProblems(t, err, c.want)
		})
	}
	for _, text := range []string{nested(maxDepth), hostsFile(maxNodes - 1), base + strings.Repeat("#", maxFile-len(base))} {
		_, err := load(text)
		wantProblems(t, err)
	}
}

func TestFloodOfProblemsIsCut(t *testing.T) {
	_, err := load(base + strings.Repeat("api: {}\n", 10*maxShown))
	lines := strings.Split(err.Error(), "\n")
	equal(t, len(lines), maxShown+1)
	equal(t, lines[maxShown], "stdin: there are more problems than these 200")
}

func BenchmarkRefusal(b *testing.B) {
	for _, c := range append(pastTheLimits(),
		oversized{name: "most keys", text: strings.Repeat("a:\n", maxFile/3)},
		oversized{name: "most bad items", text: base + "nodes: {packages: [" + strings.Repeat("_,", maxFile/2-100) + "]}"},
	) {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				if _, err := load(c.text); err == nil {
					b.Fatal("accepted")
				}
			}
		})
	}
}
