package kubeconfig

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd/api"
)

// extensionName is the extension that marks an entry as written by hk.
const extensionName = "hk"

// mark says what an entry is for. Entries are found by it and not by name, so
// one that the user renamed is still kept up to date.
type mark struct {
	Cluster string `json:"cluster"`
	// Server is set on the cluster entry and the context of one server.
	Server string `json:"server,omitempty"`
	// User is set on the user entry.
	User string `json:"user,omitempty"`
}

type extensions = map[string]runtime.Object

// markOf returns the zero mark for an entry that is not hk's.
func markOf(ext extensions) mark {
	var m mark
	if raw, ok := ext[extensionName].(*runtime.Unknown); !ok || json.Unmarshal(raw.Raw, &m) != nil {
		return mark{}
	}
	return m
}

func (m mark) put(ext *extensions) error {
	raw, err := json.Marshal(m)
	if err != nil {
		return fmt.Errorf("mark a kubeconfig entry: %w", err)
	}
	if *ext == nil {
		*ext = extensions{}
	}
	(*ext)[extensionName] = &runtime.Unknown{Raw: raw, ContentType: runtime.ContentTypeJSON}
	return nil
}

// section is one of a kubeconfig's three lists, while hk rewrites its entries.
type section[T any] struct {
	entries    map[string]*T
	extensions func(*T) *extensions
}

// claim returns the entry with the mark m, or makes one under a free name.
func (s section[T]) claim(m mark, wanted string) (string, *T, error) {
	for _, name := range append([]string{wanted}, slices.Sorted(maps.Keys(s.entries))...) {
		if entry := s.entries[name]; entry != nil && markOf(*s.extensions(entry)) == m {
			return name, entry, nil
		}
	}
	name := wanted
	for n := 2; s.entries[name] != nil; n++ {
		name = fmt.Sprintf("%s-%d", wanted, n)
	}
	entry := new(T)
	s.entries[name] = entry
	return name, entry, m.put(s.extensions(entry))
}

// addTo makes config hold a, and returns the name of the main context.
func (a Access) addTo(config *api.Config) (string, error) {
	if err := a.validate(); err != nil {
		return "", err
	}
	users := section[api.AuthInfo]{config.AuthInfos, func(u *api.AuthInfo) *extensions { return &u.Extensions }}
	clusters := section[api.Cluster]{config.Clusters, func(c *api.Cluster) *extensions { return &c.Extensions }}
	contexts := section[api.Context]{config.Contexts, func(c *api.Context) *extensions { return &c.Extensions }}

	userName, user, err := users.claim(mark{Cluster: a.Cluster, User: a.User}, a.User+"@hk-"+a.Cluster)
	if err != nil {
		return "", err
	}
	*user = api.AuthInfo{ClientCertificateData: a.Cert, ClientKeyData: a.Key, Exec: a.Login.exec(), Extensions: user.Extensions}

	// The namespace, a proxy and other extensions are the user's, and stay.
	add := func(m mark, name, url string) (string, error) {
		clusterName, cluster, err := clusters.claim(m, name)
		if err != nil {
			return "", err
		}
		cluster.Server, cluster.TLSServerName, cluster.CertificateAuthorityData = url, a.ServerName, a.CA
		cluster.CertificateAuthority, cluster.InsecureSkipTLSVerify = "", false
		name, context, err := contexts.claim(m, name)
		if err != nil {
			return "", err
		}
		context.Cluster, context.AuthInfo = clusterName, userName
		return name, nil
	}
	main, err := add(mark{Cluster: a.Cluster}, "hk-"+a.Cluster, a.Servers[0].URL)
	if err != nil {
		return "", err
	}
	if len(a.Servers) > 1 {
		for _, server := range a.Servers {
			if _, err := add(mark{Cluster: a.Cluster, Server: server.Name}, "hk-"+server.Name, server.URL); err != nil {
				return "", err
			}
		}
	}

	a.removeStaleServers(config, main)
	a.removeStaleUsers(config)
	if config.CurrentContext == "" {
		config.CurrentContext = main
	}
	return main, nil
}

// removeStaleServers removes the entries of servers that are gone. What the user
// pointed at them moves to the main entries, and so stays in the same cluster.
func (a Access) removeStaleServers(config *api.Config, main string) {
	gone := func(m mark) bool {
		listed := len(a.Servers) > 1 && slices.ContainsFunc(a.Servers, func(s Server) bool { return s.Name == m.Server })
		return m.Cluster == a.Cluster && m.Server != "" && !listed
	}
	for name, context := range config.Contexts {
		if gone(markOf(context.Extensions)) {
			delete(config.Contexts, name)
			if config.CurrentContext == name {
				config.CurrentContext = main
			}
		}
	}
	for name, cluster := range config.Clusters {
		if !gone(markOf(cluster.Extensions)) {
			continue
		}
		delete(config.Clusters, name)
		for _, context := range config.Contexts {
			if context.Cluster == name {
				context.Cluster = config.Contexts[main].Cluster
			}
		}
	}
}

// removeStaleUsers removes the cluster's credentials that no context uses. One
// that the user's own context names stays, or that context would change identity.
func (a Access) removeStaleUsers(config *api.Config) {
	used := map[string]bool{}
	for _, context := range config.Contexts {
		used[context.AuthInfo] = true
	}
	maps.DeleteFunc(config.AuthInfos, func(name string, user *api.AuthInfo) bool {
		return markOf(user.Extensions).Cluster == a.Cluster && !used[name]
	})
}
