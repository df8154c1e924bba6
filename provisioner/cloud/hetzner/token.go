package hetzner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/cloud"
)

// CheckToken refuses a token that Hetzner does not accept. It changes nothing,
// and so cannot tell that a token is read-only.
func CheckToken(ctx context.Context, account Account) error {
	if err := checkTokenText(account.Token); err != nil {
		return err
	}
	return cloud.Do(ctx, "check the token", func(ctx context.Context) error {
		return failure(account.API().Location.List(ctx, hcloud.LocationListOpts{}))
	})
}

func checkTokenText(token string) error {
	if token == "" {
		return provisioner.Refusef("there is no Hetzner API token: set HCLOUD_TOKEN, or store one with hk context")
	}
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return provisioner.Refusef("the Hetzner API token holds a space, a line break or another character that no token has")
	}
	return nil
}

type cliConfig struct {
	Active   string `toml:"active_context"`
	Contexts []struct {
		Name  string `toml:"name"`
		Token string `toml:"token"`
	} `toml:"contexts"`
}

// CLIToken returns the token that the hcloud CLI would take from its cli.toml,
// and a description of where that is. The token is empty, with no error, if
// there is no such file or no context is chosen.
func CLIToken(getenv func(string) string, home string) (token, source string, err error) {
	path := getenv("HCLOUD_CONFIG")
	if path == "" {
		if home == "" {
			return "", "", nil
		}
		path = filepath.Join(home, ".config", "hcloud", "cli.toml")
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", "", nil
	}
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	if err != nil {
		return "", "", provisioner.Refusef("read the hcloud CLI's settings: %w", err)
	}
	var config cliConfig
	if err := toml.Unmarshal(data, &config); err != nil {
		// The parser's message is left out, because it may quote a token.
		if decodeErr, is := errors.AsType[*toml.DecodeError](err); is {
			line, _ := decodeErr.Position()
			path = fmt.Sprintf("%s:%d", path, line)
		}
		return "", "", provisioner.Refusef("%s: not valid settings for the hcloud CLI", path)
	}
	name := cmp.Or(getenv("HCLOUD_CONTEXT"), config.Active)
	if name == "" {
		return "", "", nil
	}
	var names []string
	for _, c := range config.Contexts {
		if c.Name != name {
			names = append(names, c.Name)
			continue
		}
		if token = strings.TrimSpace(c.Token); token == "" {
			return "", "", provisioner.Refusef("%s: hcloud context %q has no token", path, name)
		}
		return token, fmt.Sprintf("hcloud context %q in %s", name, path), nil
	}
	return "", "", provisioner.Refusef("%s has no hcloud context %q; it has: %s", path, name, provisioner.Choices(names))
}
