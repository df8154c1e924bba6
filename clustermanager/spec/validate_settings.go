package spec

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

var (
	// apt reads a trailing '-' as "remove this".
	packagePattern = regexp.MustCompile(`^[a-z0-9][a-z0-9+.-]*[a-z0-9+]$`)
	sysctlPattern  = regexp.MustCompile(`^[a-z][a-z0-9_]*([./][A-Za-z0-9_-]+)+$`)
	modePattern    = regexp.MustCompile(`^0?[0-7]{3}$`)
	shimPattern    = regexp.MustCompile(`^[a-z0-9_-]+(\.[a-z0-9_-]+)+$`)
	imagePattern   = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._:/@-]*$`)
)

func (ps *Problems) settings(at keyPath, s Settings) {
	for _, key := range slices.Sorted(maps.Keys(s.Labels)) {
		ps.check(at.key("labels").key(key), validLabel(key, s.Labels[key]))
	}
	taints := unique{}
	for i, text := range s.Taints {
		at := at.key("taints").index(i)
		_, err := ParseTaint(text)
		ps.check(at, cmp.Or(err, taints.claim(taintIdentity(text), at)))
	}
	ps.fields(at.key("kubelet"), s.Kubelet,
		"apiVersion", "kind", "staticPodPath", "cgroupDriver", "containerRuntimeEndpoint", "providerID", "tlsCertFile", "tlsPrivateKeyFile", "serverTLSBootstrap")
	for i, name := range s.Packages {
		ps.check(at.key("packages").index(i), matches(packagePattern, name, "a Debian package name, without a version"))
	}
	for _, key := range slices.Sorted(maps.Keys(s.Sysctls)) {
		ps.check(at.key("sysctls").key(key), validSysctl(key, s.Sysctls[key]))
	}
	ps.files(at.key("files"), s.Files)
	ps.runtimes(at.key("runtimes"), s.Runtimes)
	hooks := unique{}
	for i, h := range s.Hooks {
		at := at.key("hooks").index(i)
		ps.check(at.key("name"), cmp.Or(validDNSLabel(h.Name, maxNodeName), hooks.claim(h.Name, at)))
		ps.hook(at, h)
	}
}

func (ps *Problems) runtimes(at keyPath, runtimes []Runtime) {
	names := unique{}
	for i, r := range runtimes {
		at := at.index(i)
		ps.check(at.key("name"), cmp.Or(validDNSLabel(r.Name, maxNodeName), names.claim(r.Name, at)))
		switch {
		case (r.Type == "") == (r.Binary == ""):
			ps.addf(at, "needs either a type, as gVisor does, or a binary that takes the place of runc, as NVIDIA's does")
		case r.Type != "":
			ps.check(at.key("type"), matches(shimPattern, r.Type, "a shim such as io.containerd.runsc.v1"))
		case !path.IsAbs(r.Binary) || !isLine(r.Binary):
			ps.addf(at.key("binary"), "%s is not an absolute path", quote(r.Binary))
		}
	}
}

func validSysctl(key, value string) error {
	if err := matches(sysctlPattern, key, "a sysctl such as vm.max_map_count"); err != nil {
		return err
	}
	if strings.TrimSpace(value) == "" {
		return errors.New("needs a value")
	}
	switch strings.ReplaceAll(key, "/", ".") {
	case "net.ipv4.ip_forward", "net.ipv4.conf.all.forwarding":
		if value != "1" {
			return errors.New("must be 1, or pods have no network")
		}
	}
	// The kernel prints lists with tabs, and people paste them.
	return validLine(strings.ReplaceAll(value, "\t", " "))
}

func (ps *Problems) files(at keyPath, files []File) {
	paths := unique{}
	for i, f := range files {
		at := at.index(i)
		ps.check(at.key("path"), cmp.Or(validFilePath(f.Path), paths.claim(f.Path, at)))
		ps.check(at.key("mode"), validMode(f))
		ps.roles(at.key("roles"), f.Roles)
	}
}

func validFilePath(name string) error {
	const maxPath = 4095
	switch {
	case name == "":
		return errRequired
	case !isLine(name):
		return errNotLine
	case len(name) > maxPath:
		return fmt.Errorf("is longer than %d bytes", maxPath)
	case !path.IsAbs(name):
		return fmt.Errorf("%s is not an absolute path", quote(name))
	case strings.HasSuffix(name, "/"):
		return fmt.Errorf("%s names a folder, not a file", quote(name))
	case path.Clean(name) != name:
		return fmt.Errorf("%s is not a clean path: write %s", quote(name), quote(path.Clean(name)))
	}
	for _, kept := range []string{"/etc/hk/", "/var/lib/hk", "/etc/kubernetes/pki/", "/etc/wireguard/wg0", "/proc/", "/sys/", "/dev/"} {
		if strings.HasPrefix(name+"/", kept) {
			return fmt.Errorf("%s is not allowed: %s* belongs to hk or to the kernel", quote(name), kept)
		}
		if strings.HasPrefix(kept, name+"/") {
			return fmt.Errorf("%s names a folder, not a file", quote(name))
		}
	}
	return nil
}

func validMode(f File) error {
	if f.Mode == "" {
		return nil
	}
	if err := matches(modePattern, f.Mode, "an octal mode from 0000 to 0777"); err != nil {
		return err
	}
	// A converter from YAML to JSON turns 0644 into 420, which is octal too.
	if perm := f.Perm(); len(f.Mode) == 3 && (perm>>3|perm)&7&^(perm>>6) != 0 {
		return fmt.Errorf(`%s looks like a decimal number: write the mode in octal with a leading zero, such as "0644"`, f.Mode)
	}
	return nil
}

func (ps *Problems) hook(at keyPath, h Hook) {
	stage, before := h.When()
	side := at.key("after")
	if before {
		side = at.key("before")
	}
	badStage := oneOf(stage, StagePackages, StageNetwork, StageRuntime, StageJoin)
	ps.check(side, badStage)
	if h.Before != "" && h.After != "" {
		ps.addf(at, "has both before and after: choose one")
	}
	ps.roles(at.key("roles"), h.Roles)

	kinds := 0
	for _, has := range []bool{!h.Script.IsZero(), !h.Unit.IsZero(), h.Container != nil} {
		if has {
			kinds++
		}
	}
	if kinds != 1 {
		ps.addf(at, "needs exactly one of script, unit and container")
	}
	if h.Container == nil {
		return
	}
	if badStage == nil && stage != StageJoin && (stage != StageRuntime || before) {
		ps.addf(side, "is too early for a container: use after: runtime, before: join or after: join")
	}
	ps.check(at.key("container").key("image"), matches(imagePattern, h.Container.Image, "an image such as docker.io/library/busybox:1.37"))
	for i, arg := range h.Container.Command {
		if !utf8.ValidString(arg) || strings.ContainsRune(arg, 0) {
			ps.addf(at.key("container").key("command").index(i), "must be UTF-8 text without a NUL character")
		}
	}
}
