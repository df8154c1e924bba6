package spec

import (
	"cmp"
	"net"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	clouds "github.com/hk/hk/provisioner/cloud/all/config"
)

const (
	defaultTTL = 60
	// longestTTL is what a removal can wait for.
	longestTTL = 1800
)

var tsigAlgorithms = []string{"hmac-sha256", "hmac-sha1", "hmac-sha224", "hmac-sha384", "hmac-sha512"}

// DNS is the zone in which hk keeps the records of the cluster's names, and the one service that holds it.
type DNS struct {
	Zone     string `json:"zone"`
	TTL      int    `json:"ttl,omitempty"`
	Resolver string `json:"resolver,omitempty"`
	clouds.CloudDNS
	Cloudflare *Cloudflare `json:"cloudflare,omitempty"`
	RFC2136    *RFC2136    `json:"rfc2136,omitempty"`
}

// Cloudflare is how to get into an account there.
type Cloudflare struct {
	Token Secret `json:"token,omitzero"`
}

// RFC2136 is a name server that takes dynamic updates, and the TSIG key for them.
type RFC2136 struct {
	Server    string `json:"server"`
	KeyName   string `json:"keyName"`
	Secret    Secret `json:"secret"`
	Algorithm string `json:"algorithm,omitempty"`
}

// Seconds returns the records' time to live.
func (d DNS) Seconds() int { return cmp.Or(d.TTL, defaultTTL) }

// Has reports whether a name is in the zone.
func (d DNS) Has(name string) bool { return name == d.Zone || strings.HasSuffix(name, "."+d.Zone) }

// Secret returns the reference to the service's credential, or the zero one for a cloud, whose own serve.
func (d DNS) Secret() Secret {
	if d.Cloudflare != nil {
		return cmp.Or(d.Cloudflare.Token, Secret{FromEnv: "CLOUDFLARE_API_TOKEN"})
	}
	return cmp.Or(d.RFC2136, &RFC2136{}).Secret
}

// SigningAlgorithm returns TSIG's.
func (r RFC2136) SigningAlgorithm() string { return cmp.Or(r.Algorithm, tsigAlgorithms[0]) }

// Hostnames returns the names that hk keeps records for.
func (c Cluster) Hostnames() []string {
	if c.DNS == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Concat([]string{c.API.Hostname}, c.Ingress.Hostnames), func(name string) bool { return name == "" })
}

func (ps *Problems) dns(c Cluster) {
	d, seen := cmp.Or(c.DNS, &DNS{}), unique{c.API.Hostname: "api.hostname"}
	inZone := func(at keyPath, name string) {
		if name != "" && isDNSName(d.Zone) && !d.Has(name) {
			ps.addf(at, "%s is not in the zone %s", quote(name), d.Zone)
		}
	}
	inZone("api.hostname", c.API.Hostname)
	for i, name := range c.Ingress.Hostnames {
		// Its marker's name is up to eleven characters longer.
		if at := keyPath("ingress.hostnames").index(i); !isDNSName(strings.TrimPrefix(name, "*.")) || len(name) > 242 {
			ps.addf(at, "%s is not a lower-case DNS name, which may begin with *.", quote(name))
		} else {
			ps.check(at, seen.claim(name, at))
			inZone(at, name)
		}
	}
	if c.DNS == nil {
		if len(c.Ingress.Hostnames) > 0 {
			ps.addf("ingress.hostnames", "needs dns, which says where their records are kept")
		}
		return
	}
	if !isDNSName(d.Zone) {
		ps.addf("dns.zone", "%s is not a lower-case DNS name, without a dot at its end", quote(d.Zone))
	}
	if len(c.Hostnames()) == 0 {
		ps.addf("dns", "has no name to keep: set api.hostname or ingress.hostnames")
	}
	if len(c.Ingress.Hostnames) > 0 && c.Ingress.LoadBalancer == nil && !slices.ContainsFunc(c.Pools, func(p Pool) bool { return p.Has(c.podRole()) && !p.Private() && p.Size() > 0 }) {
		ps.addf("ingress.hostnames", "have nothing to point at, since every %s is private: add ingress.loadBalancer", c.podRole())
	}
	if d.Resolver != "" {
		ps.hostAndPort("dns.resolver", d.Resolver)
	}
	ps.dnsService(*d)
}

// SameZone reports whether both name one zone, at one kind of service.
func (d DNS) SameZone(other DNS) bool {
	_, own := d.services()
	_, others := other.services()
	return d.Zone == other.Zone && slices.Equal(own, others)
}

func (d DNS) services() (all, named []string) {
	for _, f := range fieldsOf(reflect.TypeFor[DNS]()) {
		if f.typ.Kind() == reflect.Pointer {
			if all = append(all, f.name); !reflect.ValueOf(d).FieldByIndex(f.index).IsNil() {
				named = append(named, f.name)
			}
		}
	}
	return all, named
}

func (ps *Problems) dnsService(d DNS) {
	if all, named := d.services(); len(named) != 1 {
		ps.addf("dns", "needs exactly one of %s", strings.Join(all, ", "))
	}
	shortest := defaultTTL // hosted services take no less
	if r := d.RFC2136; r != nil {
		shortest = 1
		ps.hostAndPort("dns.rfc2136.server", r.Server)
		ps.check("dns.rfc2136.keyName", matches(keyNamePattern, r.KeyName, "the name of a TSIG key"))
		ps.check("dns.rfc2136.algorithm", oneOf(r.SigningAlgorithm(), tsigAlgorithms...))
		if r.Secret == (Secret{}) {
			ps.check("dns.rfc2136.secret", errRequired)
		}
	}
	if d.Seconds() < shortest || d.Seconds() > longestTTL {
		ps.addf("dns.ttl", "must be %d to %d seconds", shortest, longestTTL)
	}
}

var keyNamePattern = regexp.MustCompile(`^([\w-]{1,63}\.){0,8}[\w-]{1,63}\.?$`)

func (ps *Problems) hostAndPort(at keyPath, text string) {
	host, port, err := net.SplitHostPort(text)
	number, _ := strconv.Atoi(port)
	if _, isIP := parseIP(host); err != nil || validPort(number) != nil || !isIP && !isDNSName(host) {
		ps.addf(at, "%s is not HOST:PORT, such as 192.0.2.1:53", quote(text))
	}
}
