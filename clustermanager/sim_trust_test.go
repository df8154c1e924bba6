package clustermanager

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"slices"

	"github.com/hk/hk/provisioner/component"
	"github.com/hk/hk/provisioner/pki"
)

// chain is the certificates of one file.
type chain []*x509.Certificate

func parseChain(text string) (c chain) {
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		if cert, err := x509.ParseCertificate(block.Bytes); err == nil {
			c = append(c, cert)
		}
	}
	return c
}

func (m *machine) certs(path string) chain { return m.files[path].certs }

func (c chain) has(keyID []byte) bool {
	return slices.ContainsFunc(c, func(ca *x509.Certificate) bool { return bytes.Equal(ca.SubjectKeyId, keyID) })
}

// trusts goes by the ids of keys, since signatures cost too much to check at every moment.
func (c chain) trusts(shown chain) bool {
	for i, cert := range shown {
		if i > 0 && !bytes.Equal(cert.SubjectKeyId, shown[i-1].AuthorityKeyId) {
			return false
		} else if c.has(cert.AuthorityKeyId) {
			return true
		}
	}
	return false
}

// current reports whether the certificate is there, and has not expired.
func (m *machine) current(path string) bool {
	c := m.certs(path)
	return len(c) > 0 && !reached(c[0].NotAfter)
}

// checkAuthority lets a CA be made anew only until something was issued from it, and by a rotation.
func (s *sim) checkAuthority() {
	for _, m := range s.machines {
		if s.cas == nil {
			s.cas = m.certs(etcdFolder + "ca.crt")
		}
	}
	for _, m := range s.machines {
		for _, path := range []string{etcdFolder + "ca.crt", pki.Folder + "etcd-ca.crt"} {
			for _, ca := range m.certs(path) {
				if s.cas == nil || s.cas.has(ca.SubjectKeyId) {
					continue
				}
				if s.cas = append(slices.Clip(s.cas), ca); len(s.cas) > 1+s.rotations {
					s.t.Errorf("%s has a CA too many in %s", m.Node, path)
				}
			}
		}
	}
}

// checkTrust tests that each certificate and token in use is accepted wherever it is shown.
func (s *sim) checkTrust() {
	for _, a := range s.machines {
		for _, b := range s.machines {
			if !a.reaches(b) {
				continue
			}
			check := func(what string, accepted bool) {
				if !accepted {
					s.t.Errorf("%s does not accept %s of %s", a.Node, what, b.Node)
				}
			}
			if s.etcdRuns(a) {
				check("the etcd member", !s.etcdRuns(b) || a.etcdCAs.trusts(b.certs(memberCert)))
				check("the etcd client", b.api == nil || a.etcdCAs.trusts(b.certs(etcdFolder+"apiserver.crt")))
			}
			if a.joined() && b.api != nil {
				cas := a.certs(kubeadmPKI + "ca.crt")
				check("the API server", cas.trusts(b.certs(kubeadmPKI+"apiserver.crt")))
				check("the client for kubelets", cas.trusts(b.certs(kubeadmPKI+"apiserver-kubelet-client.crt")))
			}
			if a.api == nil {
				continue
			}
			verifies := func(id string) bool { return id == "" || slices.Contains(a.keys.verifiers, id) }
			check("the etcd server", !s.etcdRuns(b) || a.keys.etcdCAs.trusts(b.certs(memberCert)))
			check("the kubelet's server", !b.joined() || a.certs(kubeadmPKI+"ca.crt").trusts(b.certs(component.KubeletServing)))
			check("the kubelet", !b.joined() || a.certs(kubeadmPKI+"ca.crt").trusts(b.certs(kubeletCert)))
			check("the pods' tokens", verifies(b.token) && (reached(b.cachedUntil) || verifies(b.cachedToken)))
			check("the front proxy", b.api == nil || a.keys.proxyCAs.trusts(b.certs(kubeadmPKI+"front-proxy-client.crt")))
			check("new tokens", b.api == nil || verifies(b.keys.signer))
		}
		if !a.up() || a.api == nil || s.founder == nil {
			continue
		}
		if !s.founder.certs(kubeadmPKI + "ca.crt").trusts(a.certs(kubeadmPKI + "apiserver.crt")) {
			s.t.Errorf("a pod that has run from the start does not accept the API server of %s", a.Node)
		}
		if !slices.Contains(a.keys.verifiers, s.secrets[tokenSecret].value) {
			s.t.Errorf("%s does not accept the long-lived token", a.Node)
		}
	}
}

// checkEncryption tests that every API server can read all that is stored, and all that may be.
func (s *sim) checkEncryption() {
	masters := slices.DeleteFunc(slices.Clone(s.machines), func(m *machine) bool { return !m.up() || m.api == nil })
	for _, m := range masters {
		for name, stored := range s.secrets {
			if !slices.Contains(m.keys.encryption, stored.key) {
				s.t.Errorf("%s cannot read the Secret %s", m.Node, name)
			}
		}
		for _, writer := range masters {
			if !slices.Contains(m.keys.encryption, writer.keys.encryption[0]) {
				s.t.Errorf("%s cannot read what %s writes", m.Node, writer.Node)
			}
		}
	}
}
