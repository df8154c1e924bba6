package hetzner

import (
	"encoding/base32"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"strings"
)

const (
	labelCluster      = "hk/cluster"
	labelID           = "hk/id"
	labelPool         = "hk/pool"
	labelNode         = "hk/node"
	labelHostKey      = "hk/host-key"
	labelFirstKey     = "hk/first-host-key"
	labelTemporarySSH = "hk/door"
	labelBalancer     = "hk/balancer"
	labelKeep         = "hk/keep"
	labelEstablished  = "hk/established"

	fingerprintPrefix = "SHA256:"
	fingerprintBytes  = 32
)

// owns is the one test of ownership. Names prove nothing.
func (p *Provider) owns(labels map[string]string) bool {
	return p.cluster.ID != "" && labels[labelID] == p.cluster.ID
}

func (p *Provider) selector() (string, error) {
	if p.cluster.ID == "" {
		return "", errors.New("the cluster has no id, so nothing at Hetzner can be told to be its own")
	}
	return labelID + "=" + p.cluster.ID, nil
}

// labels returns what every new resource carries.
func (p *Provider) labels() map[string]string {
	labels := map[string]string{labelCluster: p.cluster.Name, labelID: p.cluster.ID}
	if p.established.Load() {
		labels[labelEstablished] = "true"
	}
	return labels
}

// sharedName has part of the id, so that clusters with one name can share a project.
func (p *Provider) sharedName(parts ...string) string {
	id := p.cluster.ID[:min(8, len(p.cluster.ID))]
	return strings.Join(append([]string{"hk", p.cluster.Name, id}, parts...), "-")
}

func withLabel(labels map[string]string, key, value string) map[string]string {
	next := map[string]string{}
	maps.Copy(next, labels)
	next[key] = value
	return next
}

// hostKeyLabel recodes a fingerprint, since a label may not hold base64's + and /.
func hostKeyLabel(fingerprint string) (string, error) {
	encoded, prefixed := strings.CutPrefix(fingerprint, fingerprintPrefix)
	sum, err := base64.RawStdEncoding.DecodeString(encoded)
	if !prefixed || err != nil || len(sum) != fingerprintBytes {
		return "", fmt.Errorf("%q is not a SHA256 host key fingerprint", fingerprint)
	}
	return strings.ToLower(base32.StdEncoding.WithPadding(base32.NoPadding).EncodeToString(sum)), nil
}

// hostKeyFingerprint is empty for a label that holds no fingerprint.
func hostKeyFingerprint(label string) string {
	sum, err := base32.StdEncoding.WithPadding(base32.NoPadding).DecodeString(strings.ToUpper(label))
	if err != nil || len(sum) != fingerprintBytes {
		return ""
	}
	return fingerprintPrefix + base64.RawStdEncoding.EncodeToString(sum)
}
