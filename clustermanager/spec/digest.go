package spec

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
)

// Digest is the same for two clusters whose settings are the same, and whose references held
// the same values. It leaves out where those were read from, which differs between checkouts.
func (c Cluster) Digest(v Values) string {
	var paths []string
	hash := sha256.New()
	for _, u := range c.uses() {
		paths = append(paths, u.content.FromFile)
		_, _ = fmt.Fprintf(hash, "%q %q\n", v.Content(u.content), v.Secret(u.content.Secret))
	}
	for _, a := range c.Addons {
		paths = append(paths, string(a.Chart.Path))
		_, _ = fmt.Fprintf(hash, "%q\n", v.Chart(a.Chart.Path))
	}
	settings, _ := json.Marshal(c) // a valid cluster has no value that JSON cannot hold
	for _, path := range paths {
		quoted, _ := json.Marshal(path)
		settings = bytes.ReplaceAll(settings, quoted, []byte(`""`))
	}
	hash.Write(settings)
	return hex.EncodeToString(hash.Sum(nil))
}
