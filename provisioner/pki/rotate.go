package pki

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"slices"
)

// Secret names a part of the Authority that can be replaced, as the user types it.
type Secret string

// The secrets. Each is replaced by Introduce, Switch and Retire, and any two
// neighbouring results work side by side, so nodes can take each in turn.
const (
	CAs               Secret = "ca"
	ServiceAccountKey Secret = "service-account-key"
	EncryptionKey     Secret = "encryption-key"
)

// Introduce returns an Authority that also trusts a new secret, and still uses the old.
func (a Authority) Introduce(secret Secret) (*Authority, error) {
	if secret == EncryptionKey {
		return a.withKeys(func(keys []encryptionKey) []encryptionKey { return slices.Insert(keys, 1, newEncryptionKey()) })
	}
	waiting := map[string][]byte{}
	for name, pair := range a.pairs(secret) {
		create := newServiceAccountKey
		if secret == CAs {
			// A name of its own, since some clients look a signer up by name alone.
			create = func() (Pair, error) { return newCA(name + " " + rand.Text()[:8]) }
		}
		fresh, err := create()
		if err != nil {
			return nil, err
		}
		pair.Cert, waiting[name] = slices.Concat(pair.Cert, fresh.Cert), fresh.Key
	}
	var err error
	a.waiting, err = json.Marshal(waiting)
	return &a, err
}

// Switch returns an Authority that uses the introduced secret, and still trusts the old.
func (a Authority) Switch(secret Secret) (*Authority, error) {
	if secret == EncryptionKey {
		return a.withKeys(func(keys []encryptionKey) []encryptionKey {
			slices.Reverse(keys[:min(len(keys), 2)])
			return keys
		})
	}
	var waiting map[string][]byte
	if err := json.Unmarshal(a.waiting, &waiting); err != nil {
		return nil, fmt.Errorf("no new %s has been introduced: %w", secret, err)
	}
	old := a.Kubernetes
	for name, pair := range a.pairs(secret) {
		used, fresh := firstBlock(pair.Cert)
		*pair = Pair{Cert: slices.Concat(fresh, used), Key: waiting[name]}
	}
	a.waiting = nil
	if secret != CAs {
		return &a, nil
	}
	bridge, err := old.vouchFor(a.Kubernetes)
	a.bridge = slices.Concat(bridge, a.bridge)
	return &a, err
}

// Retire returns an Authority that trusts only the secret that it uses.
func (a Authority) Retire(secret Secret) (*Authority, error) {
	if secret == EncryptionKey {
		return a.withKeys(func(keys []encryptionKey) []encryptionKey { return keys[:1] })
	}
	for _, pair := range a.pairs(secret) {
		pair.Cert, _ = firstBlock(pair.Cert)
	}
	return &a, nil
}

func (a *Authority) pairs(secret Secret) map[string]*Pair {
	if secret == ServiceAccountKey {
		return map[string]*Pair{"sa": &a.serviceAccount}
	}
	return map[string]*Pair{"kubernetes": &a.Kubernetes, "front-proxy-ca": &a.FrontProxy, "etcd-ca": &a.Etcd}
}

func firstBlock(bundle []byte) (first, rest []byte) {
	_, rest = pem.Decode(bundle)
	return bundle[:len(bundle)-len(rest)], rest
}

// vouchFor signs another CA's certificate. An API server that shows the result
// is still believed by a pod that read the old CA when it started.
func (ca Pair) vouchFor(other Pair) ([]byte, error) {
	signer, err := tls.X509KeyPair(ca.Cert, ca.Key)
	if err != nil {
		return nil, err
	}
	subject, err := tls.X509KeyPair(other.Cert, other.Key)
	if err != nil {
		return nil, err
	}
	cert, err := x509.CreateCertificate(rand.Reader, subject.Leaf, signer.Leaf, subject.Leaf.PublicKey, signer.PrivateKey)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), err
}
