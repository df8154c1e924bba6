package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"

	"github.com/hk/hk/provisioner"
)

// Only the API knows which names exist.
var (
	namePattern = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,127}$`)
	linePattern = regexp.MustCompile(`^\PC*$`)
)

func named(example string) func(string) error {
	return func(name string) error {
		if !namePattern.MatchString(name) {
			return fmt.Errorf("%.100q is not %s", name, example)
		}
		return nil
	}
}

// Check implements provisioner.Checker.
func (p *Pool) Check(_ provisioner.Shape, report provisioner.Report) {
	serverType := named("a server type such as cx23")
	report("type", serverType(cmp.Or(p.Type, "cx23")))
	report.Each("types", p.Types, serverType)
	report("image", named("an image such as debian-13")(cmp.Or(p.Image, "debian-13")))
	report.Each("locations", p.Locations, named("a location such as fsn1"))
}

// Check implements provisioner.Checker.
func (c Config) Check(shape provisioner.Shape, report provisioner.Report) {
	checkOwner(report, "firewall", c.Firewall.Mode, c.Firewall.Name)
	if shape.LimitsSSH && cmp.Or(c.Firewall.Mode, Managed) != Managed {
		report("/access", errors.New("closes SSH in the cloud firewall, so hetzner.firewall.mode must be managed"))
	}
	if n := c.Network; n != nil {
		if checkOwner(report, "network", n.Mode, n.Name); n.Name == "" {
			report("network.range", shape.CheckRange(n.Addresses()))
		} else if n.Range != "" {
			report("network.range", errors.New("is for a network that hk makes: yours has its own"))
		}
	}
	for _, b := range shape.Balancers {
		at := "/" + string(b.Purpose) + ".loadBalancer"
		report(at+".type", named("a type such as lb11")(cmp.Or(b.Type, "lb11")))
		report(at+".location", named("a location such as fsn1")(b.Location))
	}
}

// checkOwner checks who is said to look after something that the user may bring.
func checkOwner(report provisioner.Report, key, mode, name string) {
	switch mode = cmp.Or(mode, Managed); {
	case mode != Managed && mode != Check && mode != Ignore:
		report(key+".mode", fmt.Errorf("%.100q is not one of managed, check, ignore", mode))
	case mode == Managed && name != "":
		report(key+".name", fmt.Errorf("names your own %s, so mode must be check or ignore", key))
	case name == "" && (mode == Check || mode == Ignore && key == "network"):
		report(key+".name", fmt.Errorf("is required where mode is %s", mode))
	case !linePattern.MatchString(name):
		report(key+".name", errors.New("must be one line, without control characters"))
	}
}
