package cluster

import (
	"github.com/hk/hk/clustermanager/state"
	"github.com/hk/hk/provisioner/release"
)

// PinChecksum keeps a file's sum in the state. The first one stays.
func (c *Cluster) PinChecksum(file release.File, sums []byte) (string, error) {
	sum, err := file.Sum(sums)
	if err != nil {
		return "", err
	}
	err = c.Live.Update(func(s *state.State) {
		if s.Checksums[file.URL] == "" {
			s.Checksums[file.URL] = sum
		}
	})
	return c.State().Checksums[file.URL], err
}
