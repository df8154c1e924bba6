// Package pki makes a cluster's root secrets, and issues certificates from them.
package pki

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"encoding/pem"
	"fmt"
)

// Folder is where every master keeps the Authority. kubeadm gets copies, so
// nothing that it resets is the only one.
const Folder = "/etc/hk/pki/"

// Authority is what all masters share, and what hk only ever holds in memory.
type Authority struct {
	Kubernetes, FrontProxy, Etcd Pair

	serviceAccountKey, serviceAccountPublic []byte
	// encryption is the API server's EncryptionConfiguration.
	encryption []byte
}

// File is one of the Authority's files on a master.
type File struct {
	Path    string
	Content *[]byte
}

// Files lists where each part is kept, in the order that a shell lists them.
func (a *Authority) Files() []File {
	return []File{
		{Folder + "ca.crt", &a.Kubernetes.Cert},
		{Folder + "ca.key", &a.Kubernetes.Key},
		{Folder + "encryption.yaml", &a.encryption},
		{Folder + "etcd-ca.crt", &a.Etcd.Cert},
		{Folder + "etcd-ca.key", &a.Etcd.Key},
		{Folder + "front-proxy-ca.crt", &a.FrontProxy.Cert},
		{Folder + "front-proxy-ca.key", &a.FrontProxy.Key},
		{Folder + "sa.key", &a.serviceAccountKey},
		{Folder + "sa.pub", &a.serviceAccountPublic},
	}
}

// Digest identifies the Authority without giving anything of it away.
func (a *Authority) Digest() string {
	sum := sha256.New()
	for _, file := range a.Files() {
		sum.Write(*file.Content)
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// New makes a cluster's Authority.
func New() (*Authority, error) {
	a := &Authority{}
	for name, pair := range map[string]*Pair{"kubernetes": &a.Kubernetes, "front-proxy-ca": &a.FrontProxy, "etcd-ca": &a.Etcd} {
		var err error
		if *pair, err = newCA(name); err != nil {
			return nil, err
		}
	}

	// RSA, because not everything that verifies service account tokens knows ES256.
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return nil, err
	}
	public, err := x509.MarshalPKIXPublicKey(&key.PublicKey)
	if err != nil {
		return nil, err
	}
	a.serviceAccountKey = pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})
	a.serviceAccountPublic = pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public})

	secret := make([]byte, 32)
	_, _ = rand.Read(secret) // never fails
	a.encryption = fmt.Appendf(nil, encryptionConfig, base64.StdEncoding.EncodeToString(secret))
	return a, nil
}

const encryptionConfig = `apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources:
  - resources: [secrets]
    providers:
      - secretbox:
          keys:
            - {name: key1, secret: %q}
      - identity: {}
`
