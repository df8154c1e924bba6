package hetzner

import (
	"encoding/base32"
	"encoding/base64"
	"fmt"
	"maps"
	"strings"

	"github.com/hk/hk/provisioner/cloud"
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

func identify(id int64, name string, labels map[string]string, key string) cloud.Identity {
	return cloud.Identity{ID: formatID(id), Name: name, Cluster: labels[labelCluster], Owner: labels[labelID], Key: key, Established: labels[labelEstablished] != ""}
}

// selector finds the cluster's resources, or those of any cluster with its name if it has no id.
func (d *driver) selector() string {
	if d.Cluster.ID == "" {
		return labelCluster + "=" + d.Cluster.Name
	}
	return labelID + "=" + d.Cluster.ID
}

// labels returns what every new resource carries.
func (d *driver) labels() map[string]string {
	labels := map[string]string{labelCluster: d.Cluster.Name, labelID: d.Cluster.ID}
	if d.Established {
		labels[labelEstablished] = "true"
	}
	return labels
}

// name has part of the id, so that clusters with one name can share a project.
func (d *driver) name(parts ...string) string {
	return strings.Join(append([]string{"hk", d.Cluster.Name, fmt.Sprintf("%.8s", d.Cluster.ID)}, parts...), "-")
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
