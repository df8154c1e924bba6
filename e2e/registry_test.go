//go:build lab

package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/crane"
	"golang.org/x/crypto/bcrypt"

	"github.com/hk/hk/provisioner/pki"
)

// privateCA returns a new CA's certificate, and a server's pair that it signed.
func (o *operator) privateCA(address string, names ...string) (ca []byte, server pki.Pair) {
	o.Helper()
	authority, err := pki.New()
	labCheck(o.T, err)
	server, err = authority.FrontProxy.Issue(pki.Subject{Name: address, Addresses: []netip.Addr{netip.MustParseAddr(address)}, Names: names, Lifetime: 24 * time.Hour})
	labCheck(o.T, err)
	return authority.FrontProxy.Cert, server
}

func trusting(ca []byte) *http.Transport {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	return &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}
}

// privateRegistry runs Debian's registry with TLS and a password, and has a node pull from it.
func (o *operator) privateRegistry(server machine, node string) {
	const password = `pa"ss $word`
	host := server.Name + ".lab"
	ca, pair := o.privateCA(server.Address, host)
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	labCheck(o.T, err)
	o.install(server, "docker-registry")
	o.put(server.Name, "/srv/tls.crt", string(pair.Cert))
	o.put(server.Name, "/srv/tls.key", string(pair.Key))
	o.put(server.Name, "/srv/htpasswd", "puller:"+string(hash)+"\n")
	o.put(server.Name, "/srv/registry.yml", `version: 0.1
storage: {filesystem: {rootdirectory: /srv/images}}
http: {addr: ":443", tls: {certificate: /srv/tls.crt, key: /srv/tls.key}}
auth: {htpasswd: {realm: private, path: /srv/htpasswd}}
`)
	o.on(server.Name, "systemd-run -q docker-registry serve /srv/registry.yml")

	image, err := crane.Pull(strings.TrimPrefix(os.Getenv("HK_MIRRORS_IMAGES"), "http://")+"/library/"+os.Getenv("HK_LAB_IMAGE"), crane.Insecure)
	labCheck(o.T, err)
	for _, tag := range []string{"team/web:1", "team/web:2", "cache/team/web:3"} {
		o.eventually("the registry", func() error {
			return crane.Push(image, host+"/"+tag, crane.WithTransport(trusting(ca)), crane.WithAuth(&authn.Basic{Username: "puller", Password: password}))
		})
	}
	if o.run("", "hk-lab", "machine", "exec", node, "--", "ctr", "images", "pull", "--hosts-dir", "/etc/containerd/certs.d", host+"/team/web:1").code == 0 {
		o.Fatal("the registry is open to a node that was told nothing")
	}

	o.write("registry-ca.pem", string(ca))
	o.write("password", password+"\r\n")
	undo := o.extendFile(fmt.Sprintf(`registries:
  - {host: %[1]s, ca: {fromFile: registry-ca.pem}, username: puller, password: {fromFile: password}}
  - {host: far.example, mirrors: ["https://%[1]s/cache"]}`, host))
	o.applyFile()
	for i, image := range []string{host + "/team/web:1", host + ":443/team/web:2", "far.example/team/web:3"} {
		name := fmt.Sprint("private-", i)
		o.servePod(name, node, image)
		o.fetches(name, name)
	}
	undo()
	o.applyFile()
	o.equal("what is left of it", o.on(node, "find /etc/containerd/certs.d -type f"), "/etc/containerd/certs.d/_default/hosts.toml")
}
