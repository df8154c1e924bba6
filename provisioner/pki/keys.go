package pki

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// newServiceAccountKey is RSA, because not everything that verifies tokens knows ES256.
func newServiceAccountKey() (Pair, error) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return Pair{}, err
	}
	public, err := x509.MarshalPKIXPublicKey(&key.PublicKey)
	return Pair{
		Cert: pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public}),
		Key:  pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}),
	}, err
}

// Signed reports whether a token's header names the service account key that is in use.
func (a *Authority) Signed(header string) bool {
	var fields struct {
		KeyID string `json:"kid"`
	}
	text, err := base64.RawURLEncoding.DecodeString(header)
	public, _ := pem.Decode(a.serviceAccount.Cert)
	if err != nil || public == nil || json.Unmarshal(text, &fields) != nil {
		return false
	}
	sum := sha256.Sum256(public.Bytes)
	return fields.KeyID == base64.RawURLEncoding.EncodeToString(sum[:])
}

// The part of the API server's EncryptionConfiguration that hk writes. The first key encrypts.
type (
	encryptionConfig struct {
		APIVersion string           `json:"apiVersion"`
		Kind       string           `json:"kind"`
		Resources  []encryptionRule `json:"resources"`
	}
	encryptionRule struct {
		Resources []string             `json:"resources"`
		Providers []encryptionProvider `json:"providers"`
	}
	encryptionProvider struct {
		Secretbox struct {
			Keys []encryptionKey `json:"keys"`
		} `json:"secretbox,omitzero"`
		Identity *struct{} `json:"identity,omitempty"`
	}
	encryptionKey struct {
		Name   string `json:"name"`
		Secret []byte `json:"secret"`
	}
)

func newEncryptionKey() encryptionKey {
	key := encryptionKey{Name: "key-" + strings.ToLower(rand.Text()[:10]), Secret: make([]byte, 32)}
	_, _ = rand.Read(key.Secret) // never fails
	return key
}

func encodeKeys(keys []encryptionKey) ([]byte, error) {
	providers := []encryptionProvider{{}, {Identity: &struct{}{}}}
	providers[0].Secretbox.Keys = keys
	return yaml.Marshal(encryptionConfig{"apiserver.config.k8s.io/v1", "EncryptionConfiguration", []encryptionRule{{[]string{"secrets"}, providers}}})
}

func (a *Authority) keys() ([]encryptionKey, error) {
	var config encryptionConfig
	// The parser's own error could quote a key.
	if yaml.Unmarshal(a.encryption, &config) == nil && len(config.Resources) > 0 && len(config.Resources[0].Providers) > 0 {
		if keys := config.Resources[0].Providers[0].Secretbox.Keys; len(keys) > 0 {
			return keys, nil
		}
	}
	return nil, errors.New("the encryption keys cannot be read")
}

func (a Authority) withKeys(change func([]encryptionKey) []encryptionKey) (*Authority, error) {
	keys, err := a.keys()
	if err == nil {
		a.encryption, err = encodeKeys(change(keys))
	}
	return &a, err
}

// AlsoReading returns an Authority that can decrypt what an earlier one encrypted.
func (a Authority) AlsoReading(earlier *Authority) (*Authority, error) {
	theirs, err := earlier.keys()
	if err != nil {
		return nil, err
	}
	return a.withKeys(func(keys []encryptionKey) []encryptionKey {
		return append(keys, slices.DeleteFunc(theirs, func(old encryptionKey) bool {
			return slices.ContainsFunc(keys, func(key encryptionKey) bool { return key.Name == old.Name })
		})...)
	})
}
