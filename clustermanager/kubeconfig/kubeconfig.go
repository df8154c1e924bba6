// Package kubeconfig writes a person's access to a cluster as a kubeconfig:
// on its own, or merged into one that they already have.
package kubeconfig

import (
	"encoding/base64"
	"errors"
	"fmt"
	"path/filepath"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

// Server is one way to the API: a master, a balancer or a hostname.
type Server struct{ Name, URL string }

// Access is all that one person needs to use one cluster.
type Access struct {
	Cluster, User string
	// Servers lists the ways to the API. The first is the current one.
	Servers []Server
	// Private says that Servers answer only within the mesh.
	Private bool
	// ServerName is the name that the API's certificate is checked against.
	ServerName string
	// CA, Cert and Key are PEM.
	CA, Cert, Key []byte
	// Login takes the place of Cert and Key.
	Login *Login
}

// Login has kubectl get a token from an OIDC issuer, through the kubelogin plugin.
type Login struct {
	Issuer, ClientID string
	Scopes           []string
	// CA is PEM, or empty for the system's.
	CA []byte
}

func (l *Login) exec() *api.ExecConfig {
	if l == nil {
		return nil
	}
	args := []string{"oidc-login", "get-token", "--oidc-issuer-url=" + l.Issuer, "--oidc-client-id=" + l.ClientID}
	for _, scope := range l.Scopes {
		args = append(args, "--oidc-extra-scope="+scope)
	}
	if len(l.CA) > 0 {
		args = append(args, "--certificate-authority-data="+base64.StdEncoding.EncodeToString(l.CA))
	}
	return &api.ExecConfig{APIVersion: "client.authentication.k8s.io/v1", Command: "kubectl", Args: args, InteractiveMode: api.IfAvailableExecInteractiveMode}
}

// YAML returns a kubeconfig whose current context, hk-CLUSTER, uses the first
// server. Where there are several, each also has a context hk-SERVER.
func (a Access) YAML() ([]byte, error) {
	config := api.NewConfig()
	if _, err := a.addTo(config); err != nil {
		return nil, err
	}
	return encode(config)
}

// DefaultPath returns the file that kubectl reads first.
func DefaultPath(getenv func(string) string, home string) string {
	for _, path := range filepath.SplitList(getenv(clientcmd.RecommendedConfigPathEnvVar)) {
		if path != "" {
			return path
		}
	}
	return filepath.Join(home, clientcmd.RecommendedHomeDir, clientcmd.RecommendedFileName)
}

func (a Access) validate() error {
	switch {
	case a.Cluster == "" || a.User == "":
		return errors.New("a kubeconfig needs a cluster and a user")
	case len(a.Servers) == 0:
		return fmt.Errorf("cluster %s has no API server to put in a kubeconfig", a.Cluster)
	case len(a.CA) == 0 || a.Login == nil && (len(a.Cert) == 0 || len(a.Key) == 0):
		return errors.New("a kubeconfig needs a CA, a certificate and a key")
	}
	for _, server := range a.Servers {
		if server.URL == "" || (server.Name == "" && len(a.Servers) > 1) {
			return fmt.Errorf("an API server of cluster %s lacks its name or URL", a.Cluster)
		}
	}
	return nil
}

func encode(config *api.Config) ([]byte, error) {
	data, err := clientcmd.Write(*config)
	if err != nil {
		return nil, fmt.Errorf("encode the kubeconfig: %w", err)
	}
	return data, nil
}
