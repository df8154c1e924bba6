package cloud

import (
	"encoding/json"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"
)

const clusterFile = `apiVersion: hk/v1
kind: Cluster
name: shop
pools:
  - name: master
    roles: [master]
    count: 3
    hetzner: {type: cax11, locations: [fsn1, nbg1]}
  - name: web
    roles: [worker]
    count: 2
    hetzner: {type: cax11, locations: [fsn1, nbg1]}
    files:
      - path: /etc/grüße
        content: |
          hello
`

func TestHKPlansTheSameHoweverTheFileWasSaved(t *testing.T) {
	o := newOperator(t)
	plan := func(content string) string {
		o.write("shop.yaml", []byte(content))
		out, _ := o.hk(3, "cluster plan -f shop.yaml --exit-code -o json")
		return out
	}
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clusterFile, "\n", "\r\n"))
		o.must(err)
		return text
	}
	asJSON, err := yaml.YAMLToJSON([]byte(clusterFile))
	o.must(err)
	const servers = "{type: cax11, locations: [fsn1, nbg1]}"

	want := plan(clusterFile)
	var preview struct{ New, Changed bool }
	o.must(json.Unmarshal([]byte(want), &preview))
	o.equal("new and changed", preview, "{true true}")
	o.mentions(want, "shop-web-02", "cax11 in nbg1")
	for form, content := range map[string]string{
		"CRLF":        strings.ReplaceAll(clusterFile, "\n", "\r\n"),
		"BOM":         "\ufeff" + clusterFile,
		"UTF-16LE":    utf16(unicode.LittleEndian),
		"UTF-16BE":    utf16(unicode.BigEndian),
		"leading ---": "---\n" + clusterFile,
		"anchors":     strings.Replace(strings.ReplaceAll(clusterFile, servers, "*arm"), "*arm", "&arm "+servers, 1),
		"JSON":        string(asJSON),
	} {
		o.equal(form, plan(content), want)
	}
	o.equal("what planning made", census(o.cloud), "[]")
	o.hasNoCluster()
}

func TestHKShowsThePriceOfANewCluster(t *testing.T) {
	out, _ := newOperator(t).hk(0, "cluster create shop --ha -w 3 --dry-run")
	if !strings.Contains(out, "20.94 EUR a month") || !strings.Contains(out, "a node on server cx23") || strings.Contains(out, "packages") {
		t.Errorf("want a short plan with the price of six servers:\n%s", out)
	}
}

func TestHKNamesTheLineOfAMistake(t *testing.T) {
	for name, c := range map[string]struct{ written, want string }{
		"typo":          {"    cuont: 2", "shop.yaml:11: pools[1].cuont: unknown key: did you mean count?"},
		"tab":           {"\tcount: 2", "shop.yaml:11:"},
		"misplaced key": {"    count: 2\n    type: cx33", "shop.yaml:12: pools[1].type: "},
		"duplicate key": {"    count: 2\n    count: 5", "shop.yaml:12: pools[1].count: duplicate key"},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOperator(t)
			o.write("shop.yaml", []byte(strings.Replace(clusterFile, "    count: 2", c.written, 1)))
			for _, command := range []string{
				"cluster plan", "cluster create --phase infrastructure", "cluster apply", "cluster assets", "cluster connect shop",
				"cluster backup list", "cluster backup restore shop --from none.hkbackup", "daemon",
			} {
				o.stops(command+" -f shop.yaml", c.want)
			}
		})
	}
}
