//go:build linux

package lab

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/crypto/ssh"
)

// ReadPublicKeys returns the contents of files in the authorized_keys format.
// It refuses any other file, which is most often the private half of the key.
func ReadPublicKeys(paths []string) ([]string, error) {
	var keys []string
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		if _, _, _, _, err := ssh.ParseAuthorizedKey(text); err != nil {
			return nil, fmt.Errorf("%s holds no SSH public key", path)
		}
		keys = append(keys, strings.TrimSpace(string(text)))
	}
	return keys, nil
}
