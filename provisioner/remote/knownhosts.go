package remote

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha1" //nolint:gosec // The format of hashed known_hosts prescribes it.
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// knownKey is a line of a known_hosts file.
type knownKey struct {
	key   ssh.PublicKey
	place string
}

// knownHost is what the known_hosts files say about one host.
type knownHost struct {
	name                       string
	keys, authorities, revoked []knownKey
}

// readKnownHost skips lines that it cannot parse, as ssh does. The knownhosts
// package would give up on the whole file.
func readKnownHost(r *route) (knownHost, error) {
	known := knownHost{name: strings.ToLower(knownhosts.Normalize(r.address()))}
	if r.hostKeyAlias != "" {
		known.name = strings.ToLower(r.hostKeyAlias)
	}
	for _, file := range r.knownHosts {
		text, err := readText(file)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return known, fmt.Errorf("read known hosts: %w", err)
		}
		for i, line := range strings.Split(string(text), "\n") {
			known.add(strings.Fields(line), fmt.Sprintf("%s:%d", file, i+1))
		}
	}
	return known, nil
}

func (k *knownHost) add(fields []string, place string) {
	if len(fields) < 3 || fields[0][0] == '#' {
		return
	}
	list := &k.keys
	switch fields[0] {
	case "@cert-authority":
		list, fields = &k.authorities, fields[1:]
	case "@revoked":
		list, fields = &k.revoked, fields[1:]
	}
	if len(fields) < 3 || !matchKnownName(fields[0], k.name) {
		return
	}
	if key, err := parseAuthorizedKey(fields[1] + " " + fields[2]); err == nil {
		*list = append(*list, knownKey{key, place})
	}
}

func matchKnownName(patterns, name string) bool {
	hashed, ok := strings.CutPrefix(patterns, "|1|")
	if !ok {
		return matchPatterns(strings.Split(patterns, ","), name)
	}
	encodedSalt, sum, _ := strings.Cut(hashed, "|")
	salt, err := base64.StdEncoding.DecodeString(encodedSalt)
	if err != nil {
		return false
	}
	mac := hmac.New(sha1.New, salt)
	mac.Write([]byte(name))
	return base64.StdEncoding.EncodeToString(mac.Sum(nil)) == sum
}

func listed(list []knownKey, key ssh.PublicKey) bool {
	return slices.ContainsFunc(list, func(k knownKey) bool { return sameKey(k.key, key) })
}

func sameKey(a, b ssh.PublicKey) bool {
	return a != nil && b != nil && bytes.Equal(a.Marshal(), b.Marshal())
}

func parseAuthorizedKey(line string) (ssh.PublicKey, error) {
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
	return key, err
}

func authorizedLine(key ssh.PublicKey) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
}
