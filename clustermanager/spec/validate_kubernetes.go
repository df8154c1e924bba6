package spec

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	versionPattern = regexp.MustCompile(`^v?\d{1,4}\.\d{1,4}(\.\d{1,4})?$`)
	flagPattern    = regexp.MustCompile(`^[a-z0-9][a-z0-9-]*$`)
	fieldPattern   = regexp.MustCompile(`^[a-z][A-Za-z0-9]*$`)
)

func (ps *Problems) kubernetes(k Kubernetes) {
	const at keyPath = "kubernetes"
	if k.Version != "" {
		ps.check(at.key("version"), matches(versionPattern, k.Version, "a version such as 1.34, 1.34.3 or v1.34.3"))
	}
	ps.flags(at.key("apiServer"), k.APIServer)
	if _, set := k.APIServer.Flags["anonymous-auth"]; set {
		ps.addf(at.key("apiServer").key("flags").key("anonymous-auth"), "cannot be set: hk's health checks ask /readyz without credentials")
	}
	ps.flags(at.key("controllerManager"), k.ControllerManager)
	ps.flags(at.key("scheduler"), k.Scheduler)
	ps.fields(at.key("kubeProxy").key("config"), k.KubeProxy.Config, "apiVersion", "kind", "clusterCIDR")
	ps.oidc(at.key("oidc"), k.OIDC)
}

func (ps *Problems) kubeProxy(c Cluster) {
	const at keyPath = "kubernetes.kubeProxy.disabled"
	switch cni := c.Network.PodNetwork(); {
	case !c.Kubernetes.KubeProxy.Disabled:
	case cni != "cilium" && cni != NoCNI:
		ps.addf(at, "needs a pod network that serves Services itself: set network.cni to cilium or none")
	case len(c.Kubernetes.KubeProxy.Config) > 0:
		ps.addf(at, "leaves nothing for kubernetes.kubeProxy.config to set")
	}
}

// etcd's flags for what hk decides: who a member is, where it listens, whom it trusts and where its data is.
var ownedEtcdFlag = regexp.MustCompile(`^(name|(data|wal)-dir|config-file|force-new-cluster.*|(listen|advertise|discovery|initial-(cluster|advertise)).*|.*(cert-file|key-file|ca-file|cert-auth|auto-tls))$`)

func (ps *Problems) etcdFlags(flags map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		at := keyPath("etcd.flags").key(name)
		if ps.check(at, cmp.Or(validFlagSpelling(name), validLine(flags[name]))); ownedEtcdFlag.MatchString(name) {
			ps.check(at, errOwned)
		}
	}
}

func (ps *Problems) flags(at keyPath, c Component) {
	for _, name := range slices.Sorted(maps.Keys(c.Flags)) {
		ps.check(at.key("flags").key(name), cmp.Or(validFlagName(name), validArgument(c.Flags[name])))
	}
}

func validFlagSpelling(name string) error {
	if bare := strings.TrimLeft(name, "-"); bare != name {
		return fmt.Errorf("write the flag without its dashes: %s", quote(bare))
	}
	return matches(flagPattern, name, "a flag name: use lower-case letters, digits and '-'")
}

func validFlagName(name string) error {
	switch name {
	case "advertise-address", "secure-port", "client-ca-file", "tls-cert-file", "tls-private-key-file", "allocate-node-cidrs", "cluster-signing-cert-file", "kubelet-certificate-authority":
		return errOwned
	case "service-cluster-ip-range":
		return fmt.Errorf("%w: use network.services", errOwned)
	case "cluster-cidr":
		return fmt.Errorf("%w: use network.pods", errOwned)
	case "encryption-provider-config":
		return fmt.Errorf("%w: use kubernetes.encryption", errOwned)
	case "audit-policy-file":
		return fmt.Errorf("%w: use kubernetes.audit.policy", errOwned)
	}
	switch {
	case strings.HasPrefix(name, "etcd-"):
		return errOwned
	case strings.HasPrefix(name, "oidc-"):
		return fmt.Errorf("%w: use kubernetes.oidc", errOwned)
	}
	return validFlagSpelling(name)
}

var errOwned = errors.New("is set by hk")

// validArgument is for text that ends up in a static pod's command.
func validArgument(value string) error {
	if strings.Contains(value, "$(") || strings.Contains(value, "$$") {
		return errors.New("must not hold $( or $$, which the kubelet would expand")
	}
	return validLine(value)
}

func (ps *Problems) fields(at keyPath, f Fields, owned ...string) {
	for _, name := range slices.Sorted(maps.Keys(f)) {
		switch {
		case slices.Contains(owned, name):
			ps.check(at.key(name), errOwned)
		case !fieldPattern.MatchString(name):
			ps.addf(at.key(name), "is not a configuration field: those are spelled like maxPods, not like flags")
		case !json.Valid(f[name]):
			ps.addf(at.key(name), "is not valid JSON")
		}
	}
}

func (ps *Problems) oidc(at keyPath, o OIDC) {
	if o == (OIDC{}) {
		return
	}
	if issuer, err := parseURL(o.IssuerURL); err != nil {
		ps.check(at.key("issuerURL"), err)
	} else if issuer.Scheme != "https" {
		ps.addf(at.key("issuerURL"), "must be an https:// URL")
	}
	if o.ClientID == "" {
		ps.check(at.key("clientID"), errRequired)
	}
	ps.check(at.key("clientID"), validArgument(o.ClientID))
	ps.check(at.key("usernameClaim"), validArgument(o.UsernameClaim))
	ps.check(at.key("usernamePrefix"), validArgument(o.UsernamePrefix))
	ps.check(at.key("groupsClaim"), validArgument(o.GroupsClaim))
	ps.check(at.key("groupsPrefix"), validArgument(o.GroupsPrefix))
}
