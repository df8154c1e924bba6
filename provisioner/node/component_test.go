package node

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hk/hk/provisioner/release"
)

func sample() Component {
	return Component{
		Name:      "a",
		Files:     []File{{Path: "/a.conf", Content: []byte("a")}, {Path: "/a.key", Content: []byte("k"), Mode: 0o600}},
		Downloads: []release.File{{Name: "a", Version: "1", Programs: []release.Program{{Path: "/bin/a"}}}},
		Units:     []string{"a.service"},
	}
}

// sampleApplied is a node that is as sample wants it.
func sampleApplied() *Facts {
	return &Facts{
		Applied: map[string]*Record{"a": {
			Fingerprint: sample().Fingerprint(), Files: []string{"/a.conf", "/a.key", "/bin/a"}, Outputs: map[string]string{"/made": "m"},
		}},
		Files: map[string]FileFact{
			"/a.conf": {Sum: Sum([]byte("a")), Mode: 0o644}, "/a.key": {Sum: Sum([]byte("k")), Mode: 0o600},
			"/bin/a": {Link: "/opt/hk/a-1/a"}, "/made": {Sum: "m"},
		},
		Units: map[string]Unit{"a.service": {Active: true, Enabled: true}},
	}
}

func describe(d Difference) string {
	var parts []string
	for _, file := range d.Write {
		parts = append(parts, "write "+file.Path)
	}
	for _, path := range d.Remove {
		parts = append(parts, "remove "+path)
	}
	parts = append(parts, d.Faults...)
	if d.Changed {
		parts = append(parts, "changed")
	}
	return strings.Join(parts, ", ")
}

func TestCompare(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(*Component, *Facts)
		want string
	}{
		"in step":       {func(*Component, *Facts) {}, ""},
		"blank machine": {func(_ *Component, f *Facts) { *f = Facts{} }, "write /a.conf, write /a.key, write /bin/a, changed"},
		"new content":   {func(c *Component, _ *Facts) { c.Files[0].Content = nil }, "write /a.conf, changed"},
		"new version":   {func(c *Component, _ *Facts) { c.Downloads[0].Version = "2" }, "write /bin/a, changed"},
		"fewer files":   {func(c *Component, _ *Facts) { c.Files = c.Files[:1] }, "remove /a.key, changed"},
		"unwanted":      {func(c *Component, _ *Facts) { *c = Component{Name: "a"} }, "remove /a.conf, remove /a.key, remove /bin/a, changed"},
		"never wanted":  {func(c *Component, _ *Facts) { *c = Component{Name: "b"} }, ""},
		"interrupted":   {func(_ *Component, f *Facts) { f.Applied["a"].Fingerprint = "" }, "changed"},
		"opened up":     {func(_ *Component, f *Facts) { f.Files["/a.key"] = FileFact{Sum: Sum([]byte("k")), Mode: 0o644} }, "write /a.key, changed"},
		"hook mended":   {func(c *Component, f *Facts) { c.Once = true; delete(f.Files, "/a.conf") }, "write /a.conf"},
		"hook changed":  {func(c *Component, _ *Facts) { c.Once, c.Files[0].Content = true, nil }, "write /a.conf, changed"},
		"output edited": {func(_ *Component, f *Facts) { f.Files["/made"] = FileFact{Sum: "x"} }, "/made was edited or removed, changed"},
		"stopped":       {func(_ *Component, f *Facts) { f.Units["a.service"] = Unit{Enabled: true} }, "a.service is not running"},
		"idle":          {func(c *Component, f *Facts) { c.Idle, f.Units["a.service"] = true, Unit{Enabled: true} }, ""},
		"disabled":      {func(_ *Component, f *Facts) { f.Units["a.service"] = Unit{Active: true} }, "a.service is not enabled"},
		"own fault":     {func(c *Component, _ *Facts) { c.Faults = []string{"broken"} }, "broken"},
	} {
		t.Run(name, func(t *testing.T) {
			component, facts := sample(), sampleApplied()
			c.edit(&component, facts)
			d := component.Compare(facts)
			equal(t, describe(d), c.want)
			equal(t, d.None(), c.want == "")
		})
	}
}

func TestOnlyPackagesThatHKAddedAreRemoved(t *testing.T) {
	f := Facts{Packages: map[string]bool{"curl": true, "vim": true, "nfs-common": true}, Added: []string{"curl", "nfs-common"}}
	equal(t, fmt.Sprint(f.ComparePackages([]string{"curl", "haproxy"})), "[haproxy] [nfs-common]")
}
