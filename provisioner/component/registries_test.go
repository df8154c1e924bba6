package component

import (
	"bytes"
	"encoding/base64"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
)

// hostsTOML is the file in containerd's own words.
type hostsTOML struct {
	Server, CA   string
	Header       map[string]string
	Capabilities []string
	OverridePath bool `toml:"override_path"`
	Host         map[string]hostsTOML
}

func hostsOf(t *testing.T, n Node, registry string) hostsTOML {
	t.Helper()
	var hosts hostsTOML
	content := fileOf(t, n, "/certs.d/"+registry+"/hosts.toml").Content
	if err := toml.Unmarshal(content, &hosts); err != nil {
		t.Fatalf("%v in\n%s", err, content)
	}
	return hosts
}

func withRegistries(registries ...Registry) Node {
	n := worker()
	n.Registries = registries
	return n
}

func basic(login string) map[string]string {
	return map[string]string{"Authorization": "Basic " + base64.StdEncoding.EncodeToString([]byte(login))}
}

func TestARegistryIsFoundWithAndWithoutItsDefaultPort(t *testing.T) {
	for _, host := range []string{"a.io", "a.io:443"} {
		n := withRegistries(Registry{Host: host, CA: []byte("ca"), Username: "u", Password: awkward})
		for _, spelling := range []string{"a.io", "a.io:443"} {
			hosts := hostsOf(t, n, spelling)
			equal(t, hosts.Server, "https://a.io")
			equal(t, hosts.Header, basic("u:"+awkward))
			equal(t, string(fileOf(t, n, hosts.CA).Content), "ca")
		}
	}
	n := withRegistries(Registry{Host: "a.io:5000"})
	equal(t, hostsOf(t, n, "a.io:5000").Server, "https://a.io:5000")
	equal(t, len(n.Component(RegistriesName).Files), len(withRegistries().Component(RegistriesName).Files)+1)
	equal(t, hostsOf(t, withRegistries(Registry{Host: "docker.io"}), "docker.io").Server, "https://registry-1.docker.io")
}

func TestMirrorsWithAPath(t *testing.T) {
	for mirror, want := range map[string]string{
		"https://m.io":             "https://m.io",
		"http://[2001:db8::1]:80/": "http://[2001:db8::1]:80",
		"https://m.io/hub/cache/":  "https://m.io/v2/hub/cache",
		"https://m.io/v2/hub":      "https://m.io/v2/hub",
		"https://m.io/v2":          "https://m.io/v2",
		"https://m.io/v2hub":       "https://m.io/v2/v2hub",
	} {
		got := hostsOf(t, withRegistries(Registry{Host: "a.io", Mirrors: []string{mirror}}), "a.io").Host
		nested := strings.Contains(want, "/v2")
		equal(t, got, map[string]hostsTOML{want: {Capabilities: []string{"pull", "resolve"}, OverridePath: nested}})
	}
}

func TestMirrorsKeepTheirOrder(t *testing.T) {
	content := fileOf(t, withRegistries(Registry{Host: "a.io", Mirrors: []string{"https://z.io", "https://b.io"}}), "/a.io/hosts.toml").Content
	if z := bytes.Index(content, []byte("z.io")); z < 0 || z > bytes.Index(content, []byte("b.io")) {
		t.Errorf("z.io is not first in\n%s", content)
	}
}

// containerd reads _default only for a registry that has no folder.
func TestTheGeneralMirrorServesRegistriesWithoutTheirOwn(t *testing.T) {
	n := withRegistries(Registry{Host: "a.io"}, Registry{Host: "b.io", Mirrors: []string{"https://own.io"}})
	n.ImageMirror = "https://all.io"
	for registry, want := range map[string]string{"_default": "https://all.io", "a.io": "https://all.io", "b.io": "https://own.io"} {
		equal(t, slices.Collect(maps.Keys(hostsOf(t, n, registry).Host)), []string{want})
	}
}

func TestAMirrorGetsOnlyItsOwnPassword(t *testing.T) {
	n := withRegistries(
		Registry{Host: "a.io", Username: "a", Password: "1", Mirrors: []string{"https://open.io", "https://closed.io:443", "https://a.io:5000"}},
		Registry{Host: "closed.io", Username: "c", Password: "2"},
	)
	n.ImageMirror = "https://all.io"
	mirrors := hostsOf(t, n, "a.io").Host
	equal(t, len(mirrors), 3)
	equal(t, mirrors["https://open.io"].Header, nil)
	equal(t, mirrors["https://a.io:5000"].Header, nil)
	equal(t, mirrors["https://closed.io:443"].Header, basic("c:2"))
	equal(t, hostsOf(t, n, "closed.io").Host["https://all.io"].Header, nil)
}

func TestAMirrorThatIsListedTwiceLeavesValidTOML(t *testing.T) {
	n := withRegistries(Registry{Host: "a.io", Mirrors: []string{"https://m.io/hub", "https://m.io/v2/hub/"}})
	equal(t, len(hostsOf(t, n, "a.io").Host), 1)
}
