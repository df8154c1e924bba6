// Package pki makes and replaces a cluster's root secrets, and issues certificates from them.
package pki

import (
	"crypto/sha256"
	"encoding/hex"
)

const (
	// Folder is where every master keeps the Authority. kubeadm gets copies, so
	// nothing that it resets is the only one.
	Folder = "/etc/hk/pki/"
	// NextFolder gets a changed Authority first, so that one of the two is always whole.
	NextFolder = "/etc/hk/pki.next/"
)

// Authority is what all masters share, and what hk only ever holds in memory.
// Each Cert is all that is trusted, and starts with the one that Key belongs to.
type Authority struct {
	Kubernetes, FrontProxy, Etcd Pair

	// serviceAccount has public keys in place of certificates.
	serviceAccount Pair
	// encryption is the API server's EncryptionConfiguration.
	encryption []byte
	// waiting has the keys that are trusted and not used yet.
	waiting []byte
	// bridge leads from the Kubernetes CA to each earlier one.
	bridge []byte
}

// Bridge returns what a server shows after its certificate, for clients that know only an earlier CA.
func (a *Authority) Bridge() []byte { return a.bridge }

// File is one of the Authority's files on a master.
type File struct {
	Name    string
	Content *[]byte
}

// Files lists each part, in the order that a shell lists them.
func (a *Authority) Files() []File {
	return []File{
		{"bridge.crt", &a.bridge},
		{"ca.crt", &a.Kubernetes.Cert},
		{"ca.key", &a.Kubernetes.Key},
		{"encryption.yaml", &a.encryption},
		{"etcd-ca.crt", &a.Etcd.Cert},
		{"etcd-ca.key", &a.Etcd.Key},
		{"front-proxy-ca.crt", &a.FrontProxy.Cert},
		{"front-proxy-ca.key", &a.FrontProxy.Key},
		{"sa.key", &a.serviceAccount.Key},
		{"sa.pub", &a.serviceAccount.Cert},
		{"waiting.json", &a.waiting},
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
func New() (a *Authority, err error) {
	a = &Authority{}
	for name, pair := range a.pairs(CAs) {
		if *pair, err = newCA(name); err != nil {
			return nil, err
		}
	}
	if a.serviceAccount, err = newServiceAccountKey(); err != nil {
		return nil, err
	}
	a.encryption, err = encodeKeys([]encryptionKey{newEncryptionKey()})
	return a, err
}
