package component

import (
	"encoding/base64"
	"net/url"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/hk/hk/provisioner/node"
)

const registryFolder = "/etc/containerd/certs.d"

// Registry is how nodes reach one image registry.
type Registry struct {
	Host               string
	Mirrors            []string
	CA                 []byte
	Username, Password string
}

// Credentials returns the value of a basic Authorization header, or "".
func (r Registry) Credentials() string {
	if r.Username == "" {
		return ""
	}
	return base64.StdEncoding.EncodeToString([]byte(r.Username + ":" + r.Password))
}

// name is the host without its default port.
func (r Registry) name() string { return strings.TrimSuffix(r.Host, ":443") }

func (r Registry) caPath() string { return registryFolder + "/" + r.name() + "/ca.crt" }

// registryHost is the part of hosts.toml that says how to talk to one server.
type registryHost struct {
	Server       string            `toml:"server,omitempty"`
	Capabilities []string          `toml:"capabilities,omitempty"`
	CA           string            `toml:"ca,omitempty"`
	OverridePath bool              `toml:"override_path,omitempty"`
	Header       map[string]string `toml:"header,omitempty,inline"`
}

func (r Registry) access() registryHost {
	var host registryHost
	if len(r.CA) > 0 {
		host.CA = r.caPath()
	}
	if r.Username != "" {
		host.Header = map[string]string{"Authorization": "Basic " + r.Credentials()}
	}
	return host
}

// registries is how containerd pulls. It reads hosts.toml files at every pull, and
// the drop-in when it next starts, which is soon enough for a node that works.
func (n Node) registries() node.Component {
	c := node.Component{Name: RegistriesName, Files: []node.File{{Path: "/etc/containerd/conf.d/hk-pulls.toml", Content: render("pulls.toml", nil)}}}
	var general []string
	if n.ImageMirror != "" {
		general = []string{n.ImageMirror}
		c.Files = append(c.Files, n.hostsFile("_default", registryHost{}, general))
	}
	for _, r := range n.Registries {
		if len(r.CA) > 0 {
			c.Files = append(c.Files, node.File{Path: r.caPath(), Content: r.CA})
		}
		server := r.access()
		server.Server = "https://" + r.name()
		if r.name() == "docker.io" {
			server.Server = "https://registry-1.docker.io"
		}
		mirrors := r.Mirrors
		if len(mirrors) == 0 {
			mirrors = general
		}
		c.Files = append(c.Files, n.hostsFile(r.name(), server, mirrors))
		// containerd looks a registry up as the image spells it.
		if u := (url.URL{Host: r.name()}); u.Port() == "" {
			c.Files = append(c.Files, n.hostsFile(r.name()+":443", server, mirrors))
		}
	}
	return c
}

func (n Node) hostsFile(folder string, server registryHost, mirrors []string) node.File {
	file := node.File{
		Path: registryFolder + "/" + folder + "/hosts.toml", Mode: 0o600,
		Content: must(toml.Marshal(server)), Secret: server.Header != nil,
	}
	// One table at a time, since their order is the order in which they are tried.
	for _, mirror := range mirrors {
		u, err := url.Parse(strings.TrimRight(mirror, "/"))
		if err != nil {
			continue // the spec's validation has refused it
		}
		// A registry's password never goes to its mirrors. One that needs a
		// password has an entry of its own.
		host := registryHost{CA: server.CA}
		if i := slices.IndexFunc(n.Registries, func(r Registry) bool { return r.name() == (Registry{Host: u.Host}).name() }); i >= 0 {
			host = n.Registries[i].access()
		}
		host.Capabilities = []string{"pull", "resolve"}
		if u.Path != "" {
			host.OverridePath = true
			if u.Path != "/v2" && !strings.HasPrefix(u.Path, "/v2/") {
				u.Path, u.RawPath = "/v2"+u.Path, ""
			}
		}
		file.Secret = file.Secret || host.Header != nil
		table := must(toml.Marshal(map[string]map[string]registryHost{"host": {u.String(): host}}))
		// TOML refuses a table that is there twice.
		if text := strings.Replace(string(table), "[host]\n", "\n", 1); !strings.Contains(string(file.Content), text) {
			file.Content = append(file.Content, text...)
		}
	}
	return file
}
