//go:build lab

package e2e

import (
	"encoding/base64"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/crane"
	"github.com/google/go-containerregistry/pkg/registry"
	"golang.org/x/crypto/bcrypt"
	"sigs.k8s.io/yaml"

	"github.com/hk/hk/clustermanager/catalogue"
	"github.com/hk/hk/provisioner/pki"
)

var (
	upstreamFiles  = flag.String("upstream-files", "", "a folder with the catalogue's charts, laid out as a file mirror")
	upstreamImages = flag.String("upstream-images", "", "a folder with their images, each as REPOSITORY/TAG.tar")
)

// withUpstream adds the user's charts and images, which the lab cannot build, to the lab's mirrors.
func (o *operator) withUpstream() *operator {
	if *upstreamFiles == "" || *upstreamImages == "" {
		o.Fatal("this scenario needs charts and images: see make e2e-upstream in docs/testing.md")
	}
	before := func(variable string, has func(path string) bool, own http.Handler) {
		lab, err := url.Parse(os.Getenv(variable))
		labCheck(o.T, err)
		rest := httputil.NewSingleHostReverseProxy(lab)
		server := o.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if has(r.URL.Path) {
				own.ServeHTTP(w, r)
			} else {
				rest.ServeHTTP(w, r)
			}
		}))
		o.env = append(o.env, variable+"="+server.URL)
	}
	exists := func(path string) bool { _, err := os.Stat(path); return err == nil }
	before("HK_MIRRORS_FILES", func(path string) bool { return exists(filepath.Join(*upstreamFiles, path)) }, http.FileServer(http.Dir(*upstreamFiles)))

	images := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	host := o.serve(images).Listener.Addr().String()
	repositories := map[string]bool{}
	labCheck(o.T, fs.WalkDir(os.DirFS(*upstreamImages), ".", func(file string, _ fs.DirEntry, err error) error {
		tag, isImage := strings.CutSuffix(path.Base(file), ".tar")
		if err != nil || !isImage {
			return err
		}
		repositories[path.Dir(file)] = true
		image, err := crane.Load(filepath.Join(*upstreamImages, file))
		if err != nil {
			return err
		}
		return crane.Push(image, host+"/"+path.Dir(file)+":"+tag, crane.Insecure, crane.WithAuth(authn.Anonymous))
	}))
	before("HK_MIRRORS_IMAGES", func(request string) bool {
		return repositories[strings.TrimPrefix(path.Dir(path.Dir(request)), "/v2/")]
	}, images)
	return o
}

// servedVersion returns that of the one chart in a repository of the user's, which may be another than the catalogue's.
func (o *operator) servedVersion(addon string) string {
	chart := catalogue.All()[addon].Chart
	text, err := os.ReadFile(filepath.Join(*upstreamFiles, strings.TrimPrefix(chart.Repository, "https://"), "index.yaml"))
	labCheck(o.T, err)
	var index struct {
		Entries map[string][]struct{ Version string }
	}
	labCheck(o.T, yaml.Unmarshal(text, &index))
	version := index.Entries[chart.Name][0].Version
	o.Logf("%s %s, where the catalogue has %s", addon, version, chart.Version)
	return version
}

// startPebble runs Let's Encrypt's test server. It returns its directory's URL with the CA of that, and leaves the CA of what it issues in pebble-root.crt.
func (o *operator) startPebble() (directory string, ca []byte) {
	gateway := os.Getenv("HK_LAB_GATEWAY")
	authority, err := pki.New()
	labCheck(o.T, err)
	pair, err := authority.Kubernetes.Issue(pki.Subject{Name: "pebble", Addresses: []netip.Addr{netip.MustParseAddr(gateway)}, ServerOnly: true, Lifetime: pki.Year})
	labCheck(o.T, err)
	o.write("pebble.crt", string(pair.Cert))
	o.write("pebble.key", string(pair.Key))
	o.write("pebble-ca.crt", string(authority.Kubernetes.Cert))
	o.write("pebble.json", fmt.Sprintf(`{"pebble": {"listenAddress": "%[1]s:14000", "managementListenAddress": "%[1]s:15000",
		"certificate": "pebble.crt", "privateKey": "pebble.key", "httpPort": 80, "tlsPort": 443}}`, gateway))
	server := o.command(o.Context(), "pebble", "-config", "pebble.json")
	server.Env = append(server.Env, "PEBBLE_VA_NOSLEEP=1", "PEBBLE_WFE_NONCEREJECT=0")
	labCheck(o.T, server.Start())
	o.Cleanup(func() { _ = server.Wait() }) // the test's context has ended it
	o.eventually("Pebble", func() error {
		return o.fetch("--cacert", "pebble-ca.crt", "-o", "pebble-root.crt", "https://"+gateway+":15000/roots/0")
	})
	return "https://" + gateway + ":14000/dir", authority.Kubernetes.Cert
}

// TestUpstreamHTTPS follows the second tutorial. Its curl runs outside the cloud, and trusts only Pebble's CA.
func TestUpstreamHTTPS(t *testing.T) {
	o := newOperator(t, "web").withDefaultAddons().withUpstream()
	directory, ca := o.startPebble()
	o.contains(o.follow("docs/tutorial-https.md", map[string]string{
		"THE_NAME":             "$(" + printedAddress + " | tr . -).lab",
		"{name: cert-manager}": "{name: cert-manager, chart: {version: " + o.servedVersion("cert-manager") + "}}",
		"{name: traefik}":      "{name: traefik, chart: {version: " + o.servedVersion("traefik") + "}}",
		"curl -fsS":            "curl --cacert pebble-root.crt -fsS",
		"https://acme-v02.api.letsencrypt.org/directory": directory + "\n    caBundle: " + base64.StdEncoding.EncodeToString(ca),
	}), "Hello from hk", "Deleted web.")
}

// browser signs in at Dex as a person would. kubelogin opens it with the URL.
const browser = `#!/bin/sh
set -e
cd
form=$(curl -fsSL --cacert ca.crt -o /dev/null -w '%{url_effective}' "$1")
curl -fsSL --cacert ca.crt -o signed-in.html -d login=ann@example.com -d "password=$PASSWORD" "$form" &
`

// TestUpstreamAddons signs in through Dex, and has Hetzner's cloud controller make a load balancer.
func TestUpstreamAddons(t *testing.T) {
	o := newOperator(t, "real").withUpstream()
	o.must("create", o.name)
	o.login()
	master, worker := o.settled(1, 1, 1).node(o.node("master", 1)), o.node("worker", 1)

	o.step("a person signs in through Dex", func(o *operator) {
		hash, err := bcrypt.GenerateFromPassword([]byte("test-only"), bcrypt.DefaultCost)
		labCheck(o.T, err)
		o.write("dex.yaml", fmt.Sprintf(`config: {issuer: "https://%s:32000", enablePasswordDB: true, oauth2: {skipApprovalScreen: true},
  staticPasswords: [{email: ann@example.com, username: ann, userID: "1", hash: %q}]}`, master.Address, hash))
		o.must("addon", "install", "dex", "--version", o.servedVersion("dex"), "--values", "dex.yaml", "--yes")
		o.must("kubeconfig", "--oidc", "--out", "login.yaml")
		o.write("ca.crt", o.on(master.Name, "cat /etc/kubernetes/pki/ca.crt"))
		o.write("bin/xdg-open", browser)
		labCheck(o.T, os.Chmod(o.home+"/bin/xdg-open", 0o700))
		as := func(password, command string) result {
			return o.run("", "sh", "-c", "PASSWORD="+password+" PATH=$PWD/bin:$PATH timeout 20 kubectl --kubeconfig login.yaml "+command)
		}
		o.eventually("the sign-in", func() error {
			r := as("test-only", "auth whoami -o jsonpath={.status.userInfo.username}")
			return errors.Join(r.err(), same(r.stdout, "dex:ann@example.com"))
		})
		o.contains(as("", "get secrets").stderr, `User "dex:ann@example.com" cannot list`)
	})
	o.step("a Service gets a load balancer, and gives it back", func(o *operator) {
		o.write("controller.yaml", fmt.Sprintf("env: {HCLOUD_ENDPOINT: {value: %q}}", os.Getenv("HCLOUD_ENDPOINT")))
		o.must("addon", "install", "hcloud-controller-manager", "--version", o.servedVersion("hcloud-controller-manager"), "--values", "controller.yaml")
		o.servePod("shop", worker, os.Getenv("HK_LAB_IMAGE"))
		o.kubectl("patch", "service", "shop", "-p", `{"spec": {"type": "LoadBalancer", "ports": [{"port": 80, "nodePort": 30100}]}}`)
		var address string
		o.eventually("its address", func() error {
			if address = o.kubectl("get", "service", "shop", "-o", "jsonpath={.status.loadBalancer.ingress[0].ip}"); address == "" {
				return errors.New(o.kubectl("get", "events", "--field-selector", "involvedObject.kind=Service"))
			}
			return nil
		})
		o.write("cluster.yaml", o.hk("cluster", "export", o.name).stdout)
		o.extendFile(fmt.Sprintf(`firewall: {rules: [{name: shop, port: "30100", from: [%s]}]}`, address))
		o.applyFile()
		o.eventually("an answer", func() error {
			return same(o.run("", "curl", "-fsS", "-m", "3", "http://"+address).stdout, secretText+"\n")
		})
		o.settled(1, 1, 1)
		o.kubectl("delete", "service", "shop")
		balancers, err := cloud().LoadBalancer.All(o.Context())
		labCheck(o.T, err)
		o.equal("load balancers", fmt.Sprint(len(balancers)), "0")
	})
}
