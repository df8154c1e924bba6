package remote

import "fmt"

// PublicHalf returns the authorized_keys line of the key at Path, and checks
// that the file at publicPath, if one is named, holds the same. It wants a
// passphrase only for a key that hides its public half.
func (o KeyOptions) PublicHalf(publicPath string) (string, error) {
	held, _ := agentIdentities(o.AgentSocket) // the file will do without it
	ring := &keyring{home: o.Home, agent: held, passphrase: o.Passphrase}
	file := ring.read(expandHome(o.Path, o.Home))
	public := file.public
	if !file.locked || public == nil {
		signer, err := file.open()
		if err != nil {
			return "", err
		}
		public = signer.PublicKey()
	}
	if publicPath != "" {
		text, err := readText(expandHome(publicPath, o.Home))
		if err != nil {
			return "", fmt.Errorf("read the public SSH key: %w", err)
		}
		if named, err := parseAuthorizedKey(string(text)); err != nil || !sameKey(named, public) {
			return "", fmt.Errorf("%s is not the public key of %s", publicPath, o.Path)
		}
	}
	return authorizedLine(public), nil
}
