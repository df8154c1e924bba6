package spec

import (
	"cmp"
	"regexp"

	"github.com/hk/hk/provisioner/hetzner"
)

// Only the API knows which names exist.
var cloudNamePattern = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,127}$`)

func (ps *Problems) hetznerPool(at keyPath, p hetzner.Pool) {
	if p.Type != "" {
		ps.check(at.key("type"), matches(cloudNamePattern, p.Type, "a server type such as cx23"))
	}
	if p.Image != "" {
		ps.check(at.key("image"), matches(cloudNamePattern, p.Image, "an image such as debian-13"))
	}
	seen := unique{}
	for i, location := range p.Locations {
		at := at.key("locations").index(i)
		ps.check(at, cmp.Or(matches(cloudNamePattern, location, "a location such as fsn1"), seen.claim(location, at)))
	}
}

func (ps *Problems) hetzner(c hetzner.Config) {
	const at keyPath = "hetzner.firewall"
	mode, name := cmp.Or(c.Firewall.Mode, "managed"), c.Firewall.Name
	ps.check(at.key("mode"), oneOf(mode, "managed", "check", "ignore"))
	switch {
	case mode == "managed" && name != "":
		ps.addf(at.key("name"), "names your own firewall, so mode must be check or ignore")
	case mode == "check" && name == "":
		ps.addf(at.key("name"), "is required where mode is check")
	default:
		ps.check(at.key("name"), validLine(name))
	}
}
