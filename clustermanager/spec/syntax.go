package spec

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

var (
	errRequired = errors.New("is required")
	errNotLine  = errors.New("must be one line of text, without control characters")

	// A host may be an alias from ~/.ssh/config, which is looser than DNS.
	hostPattern = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,252}$`)
	userPattern = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.@-]{0,63}$`)
	// URLs end up in shell, apt, systemd and TOML files, so they hold nothing
	// that one of those would read as its own.
	urlPattern = regexp.MustCompile(`^[A-Za-z0-9._~:/%+=,@\[\]-]+$`)
)

// unique remembers where each value of a set was first seen.
type unique map[string]keyPath

func (u unique) claim(value string, at keyPath) error {
	if first, ok := u[value]; ok && value != "" {
		return fmt.Errorf("%s is already used by %s", quote(value), first)
	}
	u[value] = at
	return nil
}

func oneOf[S ~string](value S, allowed ...S) error {
	if slices.Contains(allowed, value) {
		return nil
	}
	names := make([]string, len(allowed))
	for i, name := range allowed {
		names[i] = string(name)
	}
	return fmt.Errorf("%s is not one of %s", quote(value), strings.Join(names, ", "))
}

func matches(pattern *regexp.Regexp, value, what string) error {
	switch {
	case value == "":
		return errRequired
	case !pattern.MatchString(value):
		return fmt.Errorf("%s is not %s", quote(value), what)
	}
	return nil
}

func validLine(value string) error {
	if !isLine(value) {
		return errNotLine
	}
	return nil
}

func validDNSLabel(name string, limit int) error {
	switch {
	case name == "":
		return errRequired
	case len(name) > limit:
		return fmt.Errorf("%s is longer than %d characters", quote(name), limit)
	case len(validation.IsDNS1123Label(name)) > 0:
		return fmt.Errorf("%s is not a valid name: use lower-case letters, digits and '-', with a letter or digit at each end", quote(name))
	}
	return nil
}

func parseIP(text string) (netip.Addr, bool) {
	addr, err := netip.ParseAddr(text)
	return addr.Unmap(), err == nil && addr.Zone() == ""
}

// numeric catches a mistyped IPv4 address, which would pass as a name.
func numeric(name string) bool { return strings.Trim(name, "0123456789.") == "" }

func isHost(text string) bool {
	_, isIP := parseIP(text)
	return isIP || hostPattern.MatchString(text) && !numeric(text)
}

func isDNSName(text string) bool {
	return len(validation.IsDNS1123Subdomain(text)) == 0 && !numeric(text)
}

// portNumber is zero for anything but a port.
func portNumber(text string) int {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		return 0
	}
	return int(port)
}

// splitHostPort reads host, host:port, an IPv6 address or [address]:port.
func splitHostPort(text string) (host string, port int, ok bool) {
	if isHost(text) {
		return text, 0, true
	}
	host, portText, err := net.SplitHostPort(text)
	port = portNumber(portText)
	return host, port, err == nil && isHost(host) && port != 0
}

// parseURL never repeats the URL in its error, since it may hold a password.
func parseURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	switch {
	case text == "":
		return nil, errRequired
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || !isHost(u.Hostname()):
		return nil, errors.New("is not an http:// or https:// URL")
	case u.User != nil:
		return nil, errors.New("must not hold a user name or password, because the URL is stored and shown")
	case u.Port() != "" && portNumber(u.Port()) == 0:
		return nil, errors.New("has a port that is not from 1 to 65535")
	case !urlPattern.MatchString(text):
		return nil, errors.New("must have no query or fragment, and special characters in its path must be percent-encoded")
	}
	return u, nil
}

func validURL(text string) error {
	_, err := parseURL(text)
	return err
}
