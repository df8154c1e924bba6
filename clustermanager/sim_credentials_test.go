package clustermanager

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"sync"
	"time"

	"github.com/hk/hk/clustermanager/kube"
	"github.com/hk/hk/provisioner/pki"
)

const (
	kubeadmPKI  = "/etc/kubernetes/pki/"
	kubeletCert = "/var/lib/kubelet/pki/kubelet-client-current.pem"
)

// apiKeys is what an API server reads only as it starts.
type apiKeys struct {
	etcdCAs, proxyCAs chain
	// signer and verifiers are the ids of service account keys.
	signer    string
	verifiers []string
	// encryption has the names of keys. The first one writes.
	encryption []string
}

func (m *machine) loadKeys() {
	m.keys = apiKeys{etcdCAs: m.certs(etcdFolder + "ca.crt"), proxyCAs: m.certs(kubeadmPKI + "front-proxy-ca.crt"), signer: signerID(m.read(kubeadmPKI + "sa.key"))}
	for block, rest := pem.Decode([]byte(m.read(kubeadmPKI + "sa.pub"))); block != nil; block, rest = pem.Decode(rest) {
		m.keys.verifiers = append(m.keys.verifiers, keyID(block.Bytes))
	}
	m.keys.encryption = keyName.FindAllString(m.read(pki.Folder+"encryption.yaml"), -1)
}

var keyName = regexp.MustCompile(`key-\w+`)

func keyID(public []byte) string {
	sum := sha256.Sum256(public)
	return base64.RawURLEncoding.EncodeToString(sum[:])
}

// signerIDs saves parsing an RSA key at every start.
var signerIDs sync.Map

func signerID(private string) string {
	if id, known := signerIDs.Load(private); known {
		return id.(string)
	}
	block, _ := pem.Decode([]byte(private))
	key, err := x509.ParsePKCS1PrivateKey(block.Bytes)
	if err != nil {
		panic(err)
	}
	public, _ := x509.MarshalPKIXPublicKey(&key.PublicKey)
	signerIDs.Store(private, keyID(public))
	return keyID(public)
}

func (m *machine) copyAuthority() error {
	for _, name := range []string{"ca.crt", "ca.key", "front-proxy-ca.crt", "front-proxy-ca.key", "sa.pub", "sa.key"} {
		if m.read(pki.Folder+name) == "" {
			return errors.New("this master lacks " + pki.Folder + name)
		}
		m.files[kubeadmPKI+name] = m.files[pki.Folder+name]
	}
	return nil
}

// issue is kubeadm signing with one of the master's CAs.
func (m *machine) issue(ca, path string, subject pki.Subject) (pki.Pair, error) {
	subject.Lifetime = pki.Year
	pair, err := pki.Pair{Cert: []byte(m.read(kubeadmPKI + ca + ".crt")), Key: []byte(m.read(kubeadmPKI + ca + ".key"))}.Issue(subject)
	m.write(path, string(pair.Cert), 0o644)
	return pair, err
}

// certify is certify_control_plane. A running API server takes up its serving certificate and its clients' CAs.
func (m *machine) certify(all bool) error {
	if err := m.copyAuthority(); err != nil {
		return err
	}
	for name, ca := range map[string]string{"apiserver-kubelet-client": "ca", "front-proxy-client": "front-proxy-ca"} {
		if path := kubeadmPKI + name + ".crt"; all || m.read(path) == "" {
			if _, err := m.issue(ca, path, pki.Subject{Name: name}); err != nil {
				return err
			}
		}
	}
	const path = kubeadmPKI + "apiserver.crt"
	pair, err := m.issue("ca", path, pki.Subject{Name: "kube-apiserver", Names: []string{kube.ServerName}, Addresses: []netip.Addr{m.mesh}})
	if err != nil {
		return err
	}
	m.write(path, m.read(path)+m.read(pki.Folder+"bridge.crt"), 0o644)
	serving, err := tls.X509KeyPair([]byte(m.read(path)), pair.Key)
	m.serving = &tls.Config{
		Certificates: []tls.Certificate{serving}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool(),
		SessionTicketsDisabled: true, CurvePreferences: []tls.CurveID{tls.X25519},
	}
	for _, ca := range m.certs(kubeadmPKI + "ca.crt") {
		m.serving.ClientCAs.AddCert(ca)
	}
	return err
}

// enrol gives the kubelet its certificate, and the CAs that it trusts.
func (m *machine) enrol(certificate, cas string) {
	m.write(kubeletCert, certificate, 0o600)
	m.write(kubeadmPKI+"ca.crt", cas, 0o644)
}

func (s *script) credentials() error {
	m, reviving := s.m, s.Vars["config"] != ""
	if reviving && (m.downloads[s.Vars["kubeadm"]] == "" || m.version("kubelet") == "") {
		return errors.New("kubeadm or the kubelet is missing")
	}
	if certificate := s.Vars["certificate"]; certificate != "" {
		if !m.joined() && !reviving {
			return errors.New("the kubelet has no configuration")
		}
		m.enrol(certificate, s.Vars["ca"])
		var err error
		if m.api != nil {
			err = m.certify(true)
		} else if reviving {
			err = m.copyAuthority()
		}
		if err != nil {
			return err
		}
		s.restartAPI()
		s.startKubelet()
	}
	if s.Vars["restart_etcd"] != "" {
		s.startEtcd()
		if err := s.awaitEtcd(); err != nil {
			return err
		}
	}
	if err := s.awaitAPI(300); err != nil {
		return err
	}
	return s.done("takes new credentials")
}

// sign returns the id of the key that a new token gets. Until the API servers
// agree, that is the last one's, which is the worse case.
func (w *world) sign(last string) string {
	id := ""
	for _, m := range w.machines {
		if !m.up() || m.api == nil {
			continue
		} else if m.keys.signer == last {
			return last
		}
		id = m.keys.signer
	}
	if id == "" {
		return last
	}
	return id
}

// fetchToken is what a kubelet does for its pods as it starts.
func (s *script) fetchToken() {
	if next := s.sign(s.m.token); next != s.m.token {
		s.m.token, s.m.cachedToken, s.m.cachedUntil = next, s.m.token, time.Now().Add(time.Minute)
	}
}

func (s *script) tokens() error {
	fmt.Fprintln(&s.out, "pod", tokenHeader(s.m.token))
	return nil
}

func tokenHeader(keyID string) string {
	return base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"kid":%q}`, keyID))
}
