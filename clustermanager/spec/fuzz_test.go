package spec

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

// roundTrips checks that export and stored state both give c back.
func roundTrips(t *testing.T, c Cluster) {
	t.Helper()
	equal(t, mustLoad(t, string(must(c.YAML()))), c)
	var stored Cluster
	if err := json.Unmarshal(must(json.MarshalIndent(c, "", "  ")), &stored); err != nil {
		t.Fatal(err)
	}
	equal(t, stored, c)
}

func FuzzLoad(f *testing.F) {
	for _, text := range examples() {
		f.Add(text)
	}
	for _, text := range []string{
		base, "\xff\xfea\x00:\x00", "&a [*a]", "? [a]\n: !!binary b", "a: |+2\n\n\t", `{"a":[1e9,"\ud83d"]}`,
		base + "nodes: {labels: {}, taints: []}\n" + withValues + `{a: &a {"<<": [<b>, -0, 1e400, "", {}, [], ~]}, b: {<<: *a}}}]`,
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		c, err := load(text)
		if err == nil {
			roundTrips(t, c)
			return
		}
		ps, _ := errors.AsType[Problems](err)
		if len(ps) == 0 {
			t.Fatalf("the error is not Problems: %v", err)
		}
		for _, p := range ps {
			if strings.ContainsFunc(p.Path+p.Message, unicode.IsControl) {
				t.Errorf("control character in %q", p.Path+p.Message)
			}
		}
	})
}

func FuzzTextSurvives(f *testing.F) {
	for _, text := range []string{
		"", " ", "\n", "a\n", "a\n\n", "\na", " a\nb", "a \nb", "a\n\tb\n", "a\r\nb", "a\n---\n...\n# b\n", "a\n\n\nb",
		`it's "$(id)" ` + "`id` \\", "größe 😀", "a\u2028b\u0085\n", "\uFEFFa\n", "\x00\x1b\x7f\uFFFE",
		"yes", "N", "null", "~", "1.30", "0644", "1:30", "2026-01-02", "<<", "a: b", "a #b", "*a", "- a", "{a}", strings.Repeat("a b", 100),
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			t.Skip("a cluster file is UTF-8")
		}
		c := mustLoad(t, base+withValues+"{}}]")
		c.Nodes.Files = []File{{Path: "/a", Content: Content{Text: text}}}
		c.Addons[0].Values = Fields{"a": must(json.Marshal(map[string][]string{text: {text}}))}
		roundTrips(t, c)
	})
}

func TestExportIsTidy(t *testing.T) {
	const text = header + `kubernetes:
  version: "1.30"
pools:
  - name: master
    roles: [master]
    count: 1
    hetzner: {}
nodes:
  labels:
    ssd: "yes"
  hooks:
    - name: greet
      script: |
        echo "größe"

        echo done
`
	equal(t, string(must(mustLoad(t, text).YAML())), text)
}
