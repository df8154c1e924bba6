package component

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"mime/multipart"
	"net/textproto"
	"regexp"
)

// maxUserData is the least that any provider allows.
const maxUserData = 32 << 10

var ownUsers = regexp.MustCompile(`(?m)^["']?users?["']?\s*:`)

// UserData returns what cloud-init gets: a host key, so that even the first
// contact is verified, after the user's own part if there is one.
func UserData(hostKey, hostPublicKey string, own []byte) (string, error) {
	config := append([]byte("#cloud-config\n"), documents(struct {
		Keys         map[string]string `json:"ssh_keys"`
		DeleteKeys   bool              `json:"ssh_deletekeys"`
		PasswordAuth bool              `json:"ssh_pwauth"`
		DisableRoot  bool              `json:"disable_root"`
	}{Keys: map[string]string{"ed25519_private": hostKey, "ed25519_public": hostPublicKey}, DeleteKeys: true})...)
	// An image's default user would get the key too, with sudo, and keep it when its operator leaves.
	if !ownUsers.Match(own) {
		config = append(config, "users: []\n"...)
	}
	if len(own) == 0 {
		return string(config), nil
	}

	var out bytes.Buffer
	parts := multipart.NewWriter(&out)
	fmt.Fprintf(&out, "Content-Type: multipart/mixed; boundary=%q\nMIME-Version: 1.0\n\n", parts.Boundary())
	for _, content := range [][]byte{own, config} {
		kind := "text/cloud-config"
		if bytes.HasPrefix(content, []byte("#!")) {
			kind = "text/x-shellscript"
		}
		part, err := parts.CreatePart(textproto.MIMEHeader{
			"Content-Type": {kind + "; charset=utf-8"}, "Content-Transfer-Encoding": {"base64"},
		})
		if err != nil {
			return "", err
		}
		if _, err := fmt.Fprintln(part, base64.StdEncoding.EncodeToString(content)); err != nil {
			return "", err
		}
	}
	if err := parts.Close(); err != nil {
		return "", err
	}
	if out.Len() > maxUserData {
		return "", fmt.Errorf("cloudInit is too long: with hk's own part it makes %d bytes of user data, and the limit is %d", out.Len(), maxUserData)
	}
	return out.String(), nil
}
