package remote

import (
	"cmp"
	"fmt"
	"net"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const maxJumps = 8

// route is a Target with every default and ~/.ssh/config applied.
type route struct {
	host string
	port int
	user string
	via  *route

	identityFiles  []string
	identitiesOnly bool
	// identityAgent is a socket or "none", or empty for the usual agent.
	identityAgent string
	knownHosts    []string
	hostKeyAlias  string
}

func (r *route) address() string { return net.JoinHostPort(r.host, strconv.Itoa(r.port)) }

func (r *route) String() string {
	if r.via == nil {
		return r.user + "@" + r.address()
	}
	return r.user + "@" + r.address() + " via " + r.via.String()
}

// resolve works out the way to t. Even with an error, the route says where t is.
func resolve(t Target, home string) (*route, error) {
	return resolveHop(t, home, "root", nil)
}

// resolveHop resolves a node or a bastion. behind lists the hosts that it leads to.
func resolveHop(t Target, home, defaultUser string, behind []string) (*route, error) {
	alias := strings.Trim(t.Address, "[]")
	config := &sshConfig{}
	var err error
	if t.Own && home != "" {
		config, err = readSSHConfig(home, alias, t.User)
	}
	r := &route{
		host: cmp.Or(config.hostName(), alias),
		port: cmp.Or(t.Port, 22),
		user: cmp.Or(t.User, config.first("user"), defaultUser),
	}
	if err != nil {
		return r, err
	}
	if port := config.first("port"); port != "" && t.Port == 0 {
		if r.port, err = parsePort(port); err != nil {
			return r, fmt.Errorf("~/.ssh/config for %s: %w", alias, err)
		}
	}
	if r.host == "" {
		return r, fmt.Errorf("%s has no address", t.Name)
	}
	if t.Own && home != "" {
		r.takeFiles(config, home, alias)
	}

	jumps, jumpUser := t.Bastion, "root"
	if jumps == "" {
		if config.proxyCommand {
			return r, fmt.Errorf("~/.ssh/config reaches %s by a ProxyCommand, which hk does not run; use ProxyJump, or give the host a bastion", alias)
		}
		// As in ssh, a ProxyJump that names no user means the local one.
		jumps, jumpUser = r.expand(config.proxyJump, home, alias), localUser()
	}
	if jumps == "" {
		return r, nil
	}
	jump, err := parseJumps(jumps)
	switch {
	case err != nil:
		return r, err
	case t.Bastion == "" && jump.Address == alias && cmp.Or(jump.Port, r.port) == r.port:
		// "Host *" gives the bastion itself as its bastion.
		return r, nil
	case len(behind) >= maxJumps:
		return r, fmt.Errorf("the bastions of %s lead in a circle; check ProxyJump in ~/.ssh/config", behind[0])
	}
	r.via, err = resolveHop(jump, home, jumpUser, append(behind, alias))
	return r, err
}

// takeFiles notes where the keys for one of the user's own hosts are.
func (r *route) takeFiles(config *sshConfig, home, alias string) {
	r.identitiesOnly = strings.EqualFold(config.first("identitiesonly"), "yes")
	r.hostKeyAlias = config.first("hostkeyalias")
	path := func(text string) string { return expandHome(expandVariables(r.expand(text, home, alias)), home) }
	switch agent := config.first("identityagent"); {
	case agent == "SSH_AUTH_SOCK":
	case strings.HasPrefix(agent, "$") && !strings.HasPrefix(agent, "${"):
		r.identityAgent = expandVariables("${" + agent[1:] + "}")
	default:
		r.identityAgent = path(agent)
	}
	for _, values := range config.settings["identityfile"] {
		r.identityFiles = append(r.identityFiles, path(values[0]))
	}
	files := []string{filepath.Join(home, ".ssh", "known_hosts"), filepath.Join(home, ".ssh", "known_hosts2")}
	if set := config.settings["userknownhostsfile"]; len(set) > 0 {
		files = slices.Clone(set[0])
		for i, file := range files {
			files[i] = path(file)
		}
	}
	files = append(files, "/etc/ssh/ssh_known_hosts")
	r.knownHosts = files
}

// expand replaces the % tokens of ssh_config.
func (r *route) expand(s, home, alias string) string {
	if !strings.Contains(s, "%") {
		return s
	}
	return strings.NewReplacer("%%", "%", "%d", home, "%h", r.host, "%n", alias,
		"%p", strconv.Itoa(r.port), "%r", r.user, "%u", localUser()).Replace(s)
}

// parseJumps returns the last of a list of [user@]host[:port], with the ones
// before it as its own bastion.
func parseJumps(list string) (Target, error) {
	t := Target{Name: "bastion", Own: true}
	hop := list
	if i := strings.LastIndexByte(list, ','); i >= 0 {
		t.Bastion, hop = list[:i], list[i+1:]
	}
	hop = strings.TrimPrefix(strings.TrimSpace(hop), "ssh://")
	if i := strings.LastIndexByte(hop, '@'); i >= 0 {
		t.User, hop = hop[:i], hop[i+1:]
	}
	t.Address = strings.Trim(hop, "[]")
	if host, port, err := net.SplitHostPort(hop); err == nil {
		t.Address = host
		if t.Port, err = parsePort(port); err != nil {
			return t, fmt.Errorf("bastion %q: %w", list, err)
		}
	}
	if t.Address == "" {
		return t, fmt.Errorf("bastion %q names no host; write [user@]host[:port]", list)
	}
	return t, nil
}

func parsePort(s string) (int, error) {
	port, err := strconv.ParseUint(s, 10, 16)
	if err != nil || port == 0 {
		return 0, fmt.Errorf("%q is not a port", s)
	}
	return int(port), nil
}

func localUser() string {
	u, err := user.Current()
	if err != nil {
		return "root"
	}
	// Windows puts the domain first.
	return u.Username[strings.LastIndexByte(u.Username, '\\')+1:]
}

func expandHome(path, home string) string {
	if home != "" && (path == "~" || strings.HasPrefix(path, "~/") || strings.HasPrefix(path, `~\`)) {
		return filepath.Join(home, path[1:])
	}
	return path
}
