package clustermanager

import (
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/hk/hk/clustermanager/catalogue"
	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/scripts"
)

func (s *script) apply() error {
	name := s.Vars["name"]
	old, next := s.m.records[name], node.Record{Fingerprint: s.Vars["fingerprint"], Outputs: map[string]string{}}
	for args := s.Args; len(args) > 0; args = args[2:] {
		switch args[0] {
		case "file":
			if err := s.place(args[1], args[2], args[3]); err != nil {
				return err
			}
			next.Files, args = append(next.Files, args[1]), args[2:]
		case "unit":
			next.Units = append(next.Units, args[1])
			s.m.units[args[1]] = node.Unit{Enabled: true, Active: s.m.units[args[1]].Active}
		case "output":
			next.Outputs[args[1]] = ""
		}
	}
	for _, unit := range without(old.Units, next.Units) {
		delete(s.m.units, unit)
	}
	for _, unwanted := range without(old.Files, next.Files) {
		delete(s.m.files, unwanted)
	}
	if s.changed() {
		s.m.records[name] = node.Record{
			Files: append(without(old.Files, next.Files), next.Files...),
			Units: append(without(old.Units, next.Units), next.Units...),
		}
	}

	if err := s.activate(next.Units); err != nil {
		return errors.Join(err, s.done("fails to apply "+name))
	}
	if next.Fingerprint == "" {
		delete(s.m.records, name)
		return s.done("drops " + name)
	}
	for output := range next.Outputs {
		next.Outputs[output] = s.m.files[output].sum
	}
	s.m.records[name] = next
	return s.done("applies " + name)
}

func (s *script) changed() bool { return s.Vars["changed"] != "" }

func without(list, others []string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(item string) bool { return slices.Contains(others, item) })
}

// place puts a staged file or a link where it belongs.
func (s *script) place(name, mode, from string) error {
	if from == "" {
		return nil
	}
	if mode == "link" {
		if s.m.downloads[path.Dir(from)] == "" {
			return fmt.Errorf("%s would lead nowhere, since %s was not downloaded", name, from)
		}
		s.m.files[name] = file{link: from}
		return nil
	}
	bits, err := strconv.ParseUint(mode, 8, 32)
	if content, inline := strings.CutPrefix(from, "="); inline {
		s.m.write(name, content, fs.FileMode(bits))
	} else {
		s.m.write(name, s.m.read(from), fs.FileMode(bits))
	}
	return err
}

// version returns that of an installed program.
func (m *machine) version(program string) string {
	_, version, _ := strings.Cut(path.Base(path.Dir(m.files["/usr/local/bin/"+program].link)), "-")
	return version
}

func (s *script) activate(units []string) error {
	switch s.Vars["activate"] {
	case "", scripts.ActivateHost, scripts.ActivateHook:
		return nil
	case scripts.ActivateOperators:
		return s.activateOperators()
	case scripts.ActivateEtcd:
		return s.activateEtcd()
	case scripts.ActivateKubelet:
		return s.activateKubelet()
	case scripts.ActivateControlPlane:
		return s.activateControlPlane()
	case scripts.ActivateMesh:
		if s.m.meshKey == "" || s.Vars["mtu"] == "0" {
			return errors.New("wg0 has no key or no MTU")
		}
		s.m.mesh, s.m.mtu, s.m.routes = netip.MustParsePrefix(s.Vars["address"]).Addr(), s.Vars["mtu"], strings.Fields(s.Vars["routes"])
	case scripts.ActivatePolicyGuard:
		if enforced := s.releases["kube-system/"+catalogue.PolicyEnforcer].status == deployed; len(units) == 0 && enforced {
			s.t.Errorf("%s loses its guard while the enforcer could write its rules again", s.m.Node)
		} else if len(units) > 0 && s.m.joined() && !enforced {
			s.t.Errorf("the pods of %s are cut off, since it gets its guard before there is an enforcer", s.m.Node)
		}
	case scripts.ActivateReload, scripts.ActivateRestart:
	default:
		s.t.Errorf("the simulator has no model of this script:\n%s", s.Vars["activate"])
	}
	for _, unit := range units {
		s.m.setActive(unit, true)
	}
	return nil
}
