//go:build lab

package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/hk/hk/clustermanager/catalogue"
	"github.com/hk/hk/provisioner/pki"
)

// TestCatalogue checks what hk does around the catalogue's charts. The lab has
// none of those, so each is one that only shows its values.
func TestCatalogue(t *testing.T) {
	o := newOperator(t, "cat")
	o.env = []string{"HK_MIRRORS_FILES=" + o.standIns("hetzner-csi", "dex")}
	o.must("create", o.name, "-w", "0")
	o.login()
	master := o.node("master", 1)
	secret := func(o *operator, namespace, name, key string) []byte {
		value, err := base64.StdEncoding.DecodeString(o.kubectl("-n", namespace, "get", "secret", name, "-o", "jsonpath={.data."+key+"}"))
		labCheck(o.T, err)
		return value
	}

	o.step("what an entry requires comes and goes with it", func(o *operator) {
		o.contains(o.must("addon", "list"), "cert-manager", "available")
		o.contains(o.exits(2, "addon", "install", "dashboard", "-n", o.name), "headlamp")
		o.contains(o.must("addon", "install", "hetzner-csi", "-n", o.name), "a Secret with hk's hetzner token")
		o.equal("the token", string(secret(o, "kube-system", "hcloud", "token")), os.Getenv("HCLOUD_TOKEN"))
		o.equal("files that hold it", o.run("", "grep", "-rlF", os.Getenv("HCLOUD_TOKEN"), o.hkHome()).stdout, "")
		o.contains(o.kubectl("-n", "kube-system", "get", "configmap", "hetzner-csi", "-o", "yaml"), `"hk/provider":"hetzner"`)
		o.equal("the nodes that this selects", o.kubectl("get", "nodes", "-l", "hk/provider=hetzner", "-o", "name"), "node/"+master)
		o.must("addon", "uninstall", "hetzner-csi", "-n", o.name, "--yes")
		o.contains(o.tryKubectl("", "-n", "kube-system", "get", "secret", "hcloud").stderr, "NotFound")
		o.must("plan", "--exit-code")
	})

	o.step("dex becomes the API's issuer", func(o *operator) {
		o.contains(o.exits(2, "addon", "install", "dex"), "config.issuer")
		server := o.unstarted(nil)
		o.write("dex.yaml", "config: {issuer: '"+issuerAt(server)+"'}")
		o.must("addon", "install", "dex", "--values", "dex.yaml", "--yes")
		o.must("plan", "--exit-code")
		pair := pki.Pair{Cert: secret(o, "dex", "dex-tls", `tls\.crt`), Key: secret(o, "dex", "dex-tls", `tls\.key`)}
		ca := []byte(o.on(master, "cat /etc/kubernetes/pki/ca.crt") + "\n")
		token := o.logIn(server, catalogue.DexClient, ca, pair)

		// kubelogin would open a browser. This stands in for it.
		o.write("bin/kubectl-oidc_login", fmt.Sprintf(`#!/bin/sh
echo "$@" >asked
echo '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "%s"}}'`, token))
		labCheck(o.T, os.Chmod(o.home+"/bin/kubectl-oidc_login", 0o700))
		o.must("kubeconfig", "--oidc", "--out", "login.yaml")
		o.eventually("the token to be accepted", func() error {
			r := o.run("", "sh", "-c", `PATH=$PWD/bin:$PATH kubectl --kubeconfig login.yaml auth whoami -o jsonpath={.status.userInfo.username}`)
			return same(r.stdout+r.stderr, "dex:test-user2@zitadel.ch")
		})
		o.contains(o.run("", "cat", "asked").stdout, "--oidc-issuer-url="+issuerAt(server), base64.StdEncoding.EncodeToString(ca))

		o.must("certs", "renew", "--yes")
		if string(secret(o, "dex", "dex-tls", `tls\.crt`)) == string(pair.Cert) {
			o.Fatal("its certificate was not renewed")
		}
		o.must("addon", "uninstall", "dex", "--yes")
		o.on(master, "! grep -q 'oidc\\|32000' /etc/kubernetes/manifests/kube-apiserver.yaml /etc/hk/firewall.nft")
		o.settled(1, 1, 0)
	})
}

// standIns returns a file mirror that is the lab's, with a chart in the place of each entry's.
func (o *operator) standIns(names ...string) string {
	upstream, err := url.Parse(os.Getenv("HK_MIRRORS_FILES"))
	labCheck(o.T, err)
	mux := http.NewServeMux()
	mux.Handle("/", httputil.NewSingleHostReverseProxy(upstream))
	for _, name := range names {
		chart := catalogue.All()[name].Chart
		host := strings.TrimPrefix(chart.Repository, "https://")
		about := fmt.Sprintf("apiVersion: v2, name: %s, version: %s", chart.Name, chart.Version)
		o.write(chart.Name+"/Chart.yaml", "{"+about+"}")
		o.write(chart.Name+"/templates/values.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }}}, data: {values: {{ toJson .Values | quote }}}}")
		o.write(host+"/index.yaml", fmt.Sprintf("{apiVersion: v1, entries: {%s: [{%s, urls: [chart.tgz]}]}}", chart.Name, about))
		labCheck(o.T, o.run("", "tar", "-czf", host+"/chart.tgz", chart.Name).err())
		mux.Handle("/"+host+"/", http.FileServer(http.Dir(o.home)))
	}
	server := o.unstarted(mux)
	server.Start()
	return server.URL
}
