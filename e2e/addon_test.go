//go:build lab

package e2e

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
)

const webChart = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }}}
spec:
  selector: {matchLabels: {app: {{ .Release.Name }}}}
  template:
    metadata: {labels: {app: {{ .Release.Name }}}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: web
          image: IMAGE
          env:
            - {name: TEXT, value: {{ .Values.text | quote }}}
            - {name: NEEDED, valueFrom: {configMapKeyRef: {name: base, key: text}}}
          command: [sh, -c, 'if [ "$TEXT" = crash ]; then echo no such thing; exit 1; fi; exec httpd -f -p 8080']
          readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}
`

// TestAddons installs charts from a repository, a registry and a folder, and a manifest.
func TestAddons(t *testing.T) {
	o := newOperator(t, "add")
	const text = `it's "$HOME" {{ .Values }} ü`
	o.write("web/Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\n")
	o.write("web/templates/web.yaml", strings.Replace(webChart, "IMAGE", os.Getenv("HK_LAB_IMAGE"), 1))
	o.write("base.yaml", fmt.Sprintf("\ufeffapiVersion: v1\r\nkind: ConfigMap\r\nmetadata: {name: base}\r\ndata: {text: %q}\r\n", text))
	host := o.serveCharts()
	o.clusterFile(`registries: [{host: %[1]q, ca: {fromFile: ca.pem}, username: reader, password: {fromFile: password}}]
addons:
  - {name: web, namespace: shop, chart: {repository: "https://%[1]s/charts", version: 1.0.0}, values: {text: one}, requires: [base]}
  - {name: base, namespace: shop, manifest: {fromFile: base.yaml}}
pools:
  - {name: master, roles: [master], count: 1, hetzner: {}}`, host)
	o.contains(o.must("plan", "-f", "cluster.yaml", "-v"), "addon web", "web 1.0.0 from https://")
	o.must("create", "-f", "cluster.yaml")
	o.login()
	master := o.node("master", 1)
	says := func(o *operator, name, variable string) string {
		return o.kubectl("-n", "shop", "exec", "deployment/"+name, "--", "sh", "-c", `printf %s "$`+variable+`"`)
	}

	o.step("a chart and what it requires run, and a changed value upgrades it", func(o *operator) {
		o.equal("the pod's values", says(o, "web", "TEXT")+says(o, "web", "NEEDED"), "one"+text)
		o.must("plan", "-f", "cluster.yaml", "--exit-code")
		o.editFile("text: one", "text: two")
		o.contains(o.exits(2, "apply", "-f", "cluster.yaml"), "addon web", "--yes")
		o.applyFile()
		o.eventually("the new pod", func() error { return same(says(o, "web", "TEXT"), "two") })
		o.contains(o.must("addon", "list", "-o", "json"), `"revision": 2`, `"status": "deployed"`)
	})

	o.step("one that fails says why, and is as it was", func(o *operator) {
		o.editFile("text: two}", "text: crash}, timeout: 15s")
		o.contains(o.exits(1, "apply", "-f", "cluster.yaml", "--yes"), "said: no such thing", "as it was before")
		o.must("status")
		o.editFile("text: crash}, timeout: 15s", "text: two}")
		if out := o.applyFile(); strings.Contains(out, "addon web") {
			o.Fatalf("it was not as before:\n%s", out)
		}
		o.contains(o.exits(1, "addon", "install", "none", "--repo", "https://"+host+"/charts", "--version", "1.0.0"), "none")
		o.must("addon", "uninstall", "none")
	})

	o.step("commands, with a registry and a folder", func(o *operator) {
		helm := "KUBECONFIG=/etc/kubernetes/admin.conf /opt/hk/helm-*/helm "
		o.put(master, "/root/ca.pem", o.run("", "cat", "ca.pem").stdout)
		o.on(master, fmt.Sprintf(`cd /root; curl -fsSO --cacert ca.pem -u 'reader:pass word' https://%[1]s/charts/web-1.0.0.tgz
			%[2]s push web-1.0.0.tgz oci://%[1]s/team --ca-file ca.pem --username reader --password 'pass word'
			%[2]s install theirs web-1.0.0.tgz -n shop`, host, helm))
		o.contains(o.exits(2, "addon", "install", "theirs", "--namespace", "shop", "--path", "web"), "is not hk's")

		o.write("secret.yaml", "text: "+secretText)
		o.must("addon", "install", "oci", "--namespace", "shop", "--repo", "oci://"+host+"/team", "--chart", "web", "--version", "1.0.0", "--secret-values", "secret.yaml")
		o.equal("the secret value", says(o, "oci", "TEXT"), secretText)
		o.equal("files that hold it", o.run("", "grep", "-rlF", secretText, o.hkHome()).stdout, "")
		o.contains(o.exits(2, "apply", "-f", "cluster.yaml", "--yes"), "addon oci", "--overwrite")

		o.write("values.yaml", "text: local")
		o.write("web/templates/claim.yaml", "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], volumeName: disk, resources: {requests: {storage: 1Gi}}}}")
		o.create("{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /srv}}}")
		o.must("addon", "install", "local", "-n", o.name, "--namespace", "shop", "--path", "web", "--values", "values.yaml")
		o.equal("the value", says(o, "local", "TEXT"), "local")
		labCheck(o.T, os.Remove(o.home+"/web/templates/claim.yaml"))
		o.contains(o.exits(1, "addon", "install", "local", "--yes"), "persistentvolumeclaim/data", "--delete-data")
		o.contains(o.exits(2, "addon", "uninstall", "local", "--yes"), "shop/data", "--delete-data")
		o.must("addon", "uninstall", "local", "--yes", "--delete-data")
		o.contains(o.exits(2, "addon", "uninstall", "base", "--yes"), "web requires base")

		o.on(master, helm+"uninstall oci -n shop")
		o.contains(o.exits(3, "plan", "--exit-code"), "addon oci")
	})

	o.step("policies without an enforcer are warned of", func(o *operator) {
		o.create("{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: shut}, spec: {podSelector: {}}}")
		o.contains(o.must("status"), "addon install kube-network-policies")
	})

	o.step("the API server verifies the kubelet", func(o *operator) {
		logs := func() result { return o.tryKubectl("", "-n", "shop", "logs", "deployment/web") }
		labCheck(o.T, logs().err())
		s, _ := o.status()
		_, stranger := o.privateCA(s.node(master).MeshAddress)
		o.put(master, "/etc/hk/tls/kubelet.pem", string(stranger.Cert)+string(stranger.Key))
		o.on(master, "systemctl restart kubelet")
		o.eventually("a refusal", func() error { return same(fmt.Sprint(strings.Contains(logs().stderr, "unknown authority")), "true") })
		o.must("certs", "renew", "--yes")
		o.eventually("the logs", func() error { return logs().err() })
	})

	o.step("what leaves the file goes, and nothing else", func(o *operator) {
		o.clusterFile("pools: [{name: master, roles: [master], count: 1, hetzner: {}}]")
		out := o.applyFile("--overwrite")
		if web := strings.Index(out, "remove addon web: done"); web < 0 || web > strings.Index(out, "remove addon base: started") {
			o.Fatalf("want web gone before base:\n%s", out)
		}
		o.equal("what is left", o.kubectl("-n", "shop", "get", "deployments,configmaps,pvc", "-o", "name"), "deployment.apps/theirs\nconfigmap/kube-root-ca.crt")
		o.settled(1, 1, 0)
	})
}

// serveCharts serves the folder web as a chart repository, and an empty OCI registry, behind a private CA and a password.
func (o *operator) serveCharts() (host string) {
	gateway := os.Getenv("HK_LAB_GATEWAY")
	ca, pair := o.privateCA(gateway)
	o.write("ca.pem", string(ca))
	o.write("password", "pass word\n")
	o.write("charts/index.yaml", "apiVersion: v1\nentries: {web: [{apiVersion: v2, name: web, version: 1.0.0, urls: [web-1.0.0.tgz]}]}")
	labCheck(o.T, o.run("", "tar", "-czf", "charts/web-1.0.0.tgz", "web").err())

	mux := http.NewServeMux()
	mux.Handle("/v2/", registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	mux.Handle("/charts/", http.StripPrefix("/charts", http.FileServer(http.Dir(filepath.Join(o.home, "charts")))))
	server := o.unstarted(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "reader" || password != "pass word" {
			w.Header().Set("WWW-Authenticate", `Basic realm="charts"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		mux.ServeHTTP(w, r)
	}))
	certificate, err := tls.X509KeyPair(pair.Cert, pair.Key)
	labCheck(o.T, err)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	server.StartTLS()
	return server.Listener.Addr().String()
}
