package openstackapi

import (
	"cmp"
	"crypto/md5"
	"encoding/base64"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

const newestMicro = 67

func (s *Server) routeCompute() {
	route := func(method, path string, status int, h handler) { s.handle(method+" /compute/v2.1/"+path, status, h) }
	route("GET", "os-keypairs", 200, s.listKeys)
	route("GET", "os-keypairs/{id}", 200, show(&s.keys, "Keypair", "keypair"))
	s.handleSince2("POST /compute/v2.1/os-keypairs", 200, 201, s.createKey)
	s.handleSince2("DELETE /compute/v2.1/os-keypairs/{id}", 202, 204, on(&s.keys, "Keypair", func(_ *call, k *keyPair) (any, error) {
		s.keys.remove(k.Name)
		return nil, nil
	}))
	route("GET", "os-server-groups", 200, func(c *call) (any, error) {
		all := []serverGroup{}
		for _, g := range s.groups {
			all = append(all, s.viewGroup(c, g))
		}
		return wrap("server_groups", all), nil
	})
	route("POST", "os-server-groups", 200, s.createGroup)
	route("GET", "os-server-groups/{id}", 200, on(&s.groups, "InstanceGroup", func(c *call, g *serverGroup) (any, error) {
		return wrap("server_group", s.viewGroup(c, g)), nil
	}))
	route("DELETE", "os-server-groups/{id}", 204, on(&s.groups, "InstanceGroup", func(_ *call, g *serverGroup) (any, error) {
		s.groups.remove(g.ID)
		return nil, nil
	}))
	route("POST", "servers", 202, s.createServer)
	route("GET", "servers", 200, s.listServers)
	route("GET", "servers/detail", 200, s.listServers)
	one := func(method, path string, status int, h func(*call, *server) (any, error)) {
		route(method, "servers/{id}"+path, status, on(&s.servers, "Instance", h))
	}
	one("GET", "", 200, func(c *call, v *server) (any, error) { return wrap("server", s.viewServer(c, v)), nil })
	one("DELETE", "", 204, s.deleteServer)
	one("POST", "/action", 202, s.act)
	one("GET", "/metadata", 200, func(_ *call, v *server) (any, error) { return wrap("metadata", v.Metadata), nil })
	one("PUT", "/metadata", 200, setMetadata)
	one("POST", "/metadata", 200, setMetadata)
	one("GET", "/tags", 200, serverTags)
	one("PUT", "/tags", 200, serverTags)
}

// negotiate reads the microversion.
func (c *call) negotiate() error {
	asked, ok := strings.CutPrefix(c.Header.Get("OpenStack-API-Version"), "compute ")
	if !ok {
		asked = cmp.Or(c.Header.Get("X-OpenStack-Nova-API-Version"), "2.1")
	}
	n, err := strconv.Atoi(strings.TrimPrefix(asked, "2."))
	switch {
	case asked == "latest":
		n = newestMicro
	case err != nil || !strings.HasPrefix(asked, "2."):
		return invalid("API Version String %s is of invalid format.", asked)
	case n < 1 || n > newestMicro:
		return fail(406, "", "Version %s is not supported by the API. Minimum is 2.1 and maximum is 2.%d.", asked, newestMicro)
	}
	c.micro = n
	c.reply.Set("OpenStack-API-Version", "compute 2."+strconv.Itoa(n))
	return nil
}

// since refuses an attribute that is used below its microversion.
func (c *call) since(micro int, name string, used bool) error {
	if used && c.micro < micro {
		return invalid("Additional properties are not allowed ('%s' was unexpected)", name)
	}
	return nil
}

// handleSince2 serves a route whose status changed in microversion 2.2.
func (s *Server) handleSince2(pattern string, before, since int, h handler) {
	s.handle(pattern, since, func(c *call) (any, error) {
		if c.micro < 2 {
			c.status = before
		}
		return h(c)
	})
}

type keyPair struct {
	Name        string `json:"name"`
	PublicKey   string `json:"public_key"`
	Fingerprint string `json:"fingerprint"`
	Type        string `json:"type"`
}

func (k *keyPair) key() string { return k.Name }

var keyName = regexp.MustCompile(`^[a-zA-Z0-9_ -]{1,255}$`)

// fingerprint is the MD5 one of an OpenSSH public key, whose data starts with its type.
func fingerprint(public string) (string, bool) {
	fields := strings.Fields(public)
	if len(fields) < 2 {
		return "", false
	}
	data, err := base64.StdEncoding.DecodeString(fields[1])
	if err != nil || len(data) < 4 || !strings.HasPrefix(string(data[4:]), fields[0]) {
		return "", false
	}
	return strings.ReplaceAll(fmt.Sprintf("% x", md5.Sum(data)), " ", ":"), true
}

func (s *Server) listKeys(c *call) (any, error) {
	limit := s.faults.pageCap
	if c.micro < 35 {
		limit = 0
	}
	found, next, err := page(c, limit, s.keys, func(*keyPair) bool { return true })
	all := []map[string]*keyPair{}
	for _, k := range found {
		all = append(all, wrap("keypair", k))
	}
	return c.listing("keypairs", all, next), err
}

func (s *Server) createKey(c *call) (any, error) {
	var k keyPair
	if err := cmp.Or(c.decode("keypair", &k), c.since(2, "type", k.Type != "")); err != nil {
		return nil, err
	}
	if !keyName.MatchString(k.Name) {
		return nil, invalid("Keypair data is invalid: Keypair name contains unsafe characters")
	}
	sum, ok := fingerprint(k.PublicKey)
	if !ok {
		return nil, invalid("Keypair data is invalid: failed to generate fingerprint")
	}
	if s.keys.has(func(o *keyPair) bool { return o.Name == k.Name }) {
		return nil, conflict("", "Key pair '%s' already exists.", k.Name)
	}
	k.Type, k.Fingerprint = "ssh", sum
	s.keys = append(s.keys, &k)
	return wrap("keypair", k), nil
}

type groupSpec struct {
	Name     string         `json:"name"`
	Policy   string         `json:"policy,omitempty"`
	Policies []string       `json:"policies,omitempty"`
	Rules    map[string]int `json:"rules,omitzero"`
}

type serverGroup struct {
	ref
	groupSpec
	Members []string `json:"members"`
}

func (s *Server) viewGroup(c *call, g *serverGroup) serverGroup {
	out := *g
	if c.micro < 64 {
		out.Policy, out.Policies, out.Rules = "", []string{g.Policy}, nil
	}
	for _, v := range s.servers.where(func(v *server) bool { return v.group == g.ID }) {
		out.Members = append(out.Members, v.ID)
	}
	return out
}

func (s *Server) createGroup(c *call) (any, error) {
	var req groupSpec
	if err := cmp.Or(c.decode("server_group", &req), c.since(64, "policy", req.Policy != "" || req.Rules != nil)); err != nil {
		return nil, err
	}
	if c.micro >= 64 && req.Policies != nil {
		return nil, invalid("Additional properties are not allowed ('policies' was unexpected)")
	}
	policy := req.Policy + strings.Join(req.Policies, ",")
	kind, soft := strings.CutPrefix(policy, "soft-")
	if kind != "affinity" && kind != "anti-affinity" || soft && c.micro < 15 || req.Name == "" {
		return nil, invalid("Invalid input for field/attribute server_group: name %q, policy %q.", req.Name, policy)
	}
	if req.Rules == nil {
		req.Rules = map[string]int{}
	}
	g := &serverGroup{ref{newID()}, groupSpec{Name: req.Name, Policy: policy, Rules: req.Rules}, []string{}}
	s.groups = append(s.groups, g)
	return wrap("server_group", s.viewGroup(c, g)), nil
}
