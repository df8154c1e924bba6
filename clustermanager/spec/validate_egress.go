package spec

import (
	"cmp"
	"net"
	"regexp"
	"strconv"
	"strings"
)

var noProxyPattern = regexp.MustCompile(`^[A-Za-z0-9_.*:/\[\]-]+$`)

func (ps *Problems) mirrors(m Mirrors) {
	if m.Files != "" {
		ps.check("mirrors.files", validURL(m.Files))
	}
	if m.Images != "" {
		ps.check("mirrors.images", validURL(m.Images))
	}
}

func (ps *Problems) registries(registries []Registry) {
	hosts := unique{}
	for i, r := range registries {
		at := keyPath("registries").index(i)
		host, port, ok := splitHostPort(r.Host)
		switch {
		case r.Host == "":
			ps.check(at.key("host"), errRequired)
		case !ok:
			ps.addf(at.key("host"), "must be host[:port] as images spell it, without scheme, credentials or path")
		default:
			id := net.JoinHostPort(strings.ToLower(host), strconv.Itoa(cmp.Or(port, 443)))
			ps.check(at.key("host"), hosts.claim(id, at))
		}
		for j, mirror := range r.Mirrors {
			ps.check(at.key("mirrors").index(j), validURL(mirror))
		}
		ps.login(at, r.Username, r.Password)
	}
}

func (ps *Problems) proxy(p Proxy) {
	const at keyPath = "proxy"
	if p.URL == "" && p.Username == "" && p.Password == (Secret{}) && len(p.NoProxy) == 0 {
		return
	}
	if u, err := parseURL(p.URL); err != nil {
		ps.check(at.key("url"), err)
	} else if u.Path != "" && u.Path != "/" {
		ps.addf(at.key("url"), "must have no path")
	}
	ps.login(at, p.Username, p.Password)
	for i, entry := range p.NoProxy {
		ps.check(at.key("noProxy").index(i), matches(noProxyPattern, entry, "one name, domain, address or range, without commas or spaces"))
	}
}

func (ps *Problems) login(at keyPath, username string, password Secret) {
	hasPassword := password != Secret{}
	switch {
	case username == "" && hasPassword:
		ps.addf(at.key("username"), "is required with a password")
	case username != "" && !hasPassword:
		ps.addf(at.key("password"), "is required with a username")
	}
	if strings.Contains(username, ":") {
		ps.addf(at.key("username"), "must not hold ':', which HTTP authentication puts before the password")
	}
	ps.check(at.key("username"), validLine(username))
}
