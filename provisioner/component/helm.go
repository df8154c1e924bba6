package component

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/provisioner/release"
	"github.com/hk/hk/scripts"
)

// DigestLabel is on each revision of a release that hk made.
const DigestLabel = "hk/digest"

// Release is an addon as Helm gets it.
type Release struct {
	Name, Namespace string
	// Files are a chart's own. Without them it comes from Repository.
	Files                      map[string][]byte
	Repository, Chart, Version string
	Values                     map[string]json.RawMessage
	SecretValues               []byte
	Timeout                    time.Duration `json:"-"`
	// NoWait is for one that each node waits for by itself, so that a dead node blocks nothing.
	NoWait bool `json:"-"`
	// Digest changes when anything that Helm is given does.
	Digest string `json:"-"`
}

func (n Node) helm() node.Component {
	c := node.Component{Name: "helm"}
	if n.Helm != "" {
		c.Tools = []release.File{release.Helm(n.Helm, n.Arch)}
	}
	return c
}

// ManifestChart returns a chart that installs the manifest as it is written,
// so that Helm waits for it, rolls it back and prunes it like any other.
func ManifestChart(name string, manifest []byte) map[string][]byte {
	return map[string][]byte{
		"Chart.yaml":              documents(map[string]string{"apiVersion": "v2", "name": name, "version": "0.0.0"}),
		"manifest.yaml":           manifest,
		"templates/manifest.yaml": []byte(`{{ .Files.Get "manifest.yaml" }}`),
	}
}

// Archive returns Files as a gzipped tar.
func (r Release) Archive() []byte {
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	archive := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(r.Files)) {
		must(nil, archive.WriteHeader(&tar.Header{Name: "chart/" + name, Mode: 0o600, Size: int64(len(r.Files[name]))}))
		_, err := archive.Write(r.Files[name])
		must(nil, err)
	}
	must(nil, archive.Close())
	must(nil, zipped.Close())
	return out.Bytes()
}

// Install returns the script by which a master installs or upgrades the release. A chart with Files must be staged there.
func (n Node) Install(r Release, staged string) node.Script {
	script := n.helmScript(r, "install")
	values := []byte("{}")
	if len(r.Values) > 0 {
		values = documents(r.Values)
	}
	maps.Copy(script.Vars, map[string]string{
		"staged": staged, "chart": r.Chart, "version": r.Version, "label": DigestLabel + "=" + r.Digest,
		"values": string(values), "secret_values": string(r.SecretValues),
	})
	if r.NoWait {
		script.Vars["no_wait"] = "yes"
	}
	if r.Repository == "" {
		return script
	}

	// A repository's host has the CA, login and mirrors that images from there have.
	origin, _ := url.Parse(strings.TrimRight(r.Repository, "/"))
	mirrors := []string{n.ImageMirror}
	if origin.Scheme == "https" && n.FileMirror != "" {
		script.Vars["file_mirror"] = strings.TrimRight(n.FileMirror, "/")
	}
	for _, registry := range n.Registries {
		if registry.name() == strings.TrimSuffix(origin.Host, ":443") {
			script.Vars["ca"], script.Vars["username"], script.Vars["password"] = string(registry.CA), registry.Username, registry.Password
			mirrors, script.Vars["file_mirror"] = registry.Mirrors, ""
		}
	}
	script.Vars["repository"] = origin.String()
	for _, mirror := range mirrors {
		if origin.Scheme == "oci" && mirror != "" {
			script.Args = append(script.Args, strings.TrimRight(mirror, "/")+origin.Path)
		}
	}
	return script
}

// Uninstall returns the script by which a master removes the release.
func (n Node) Uninstall(r Release) node.Script { return n.helmScript(r, "uninstall") }

func (n Node) helmScript(r Release, work string) node.Script {
	return node.Script{Text: scripts.Helm, Job: "helm-" + r.Name, Args: []string{work}, Vars: map[string]string{
		"helm": release.Helm(n.Helm, n.Arch).Folder() + "/helm", "name": r.Name, "namespace": r.Namespace, "timeout": fmt.Sprint(r.Timeout),
	}}
}
