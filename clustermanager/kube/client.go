// Package kube is what hk itself asks of a cluster's Kubernetes API.
package kube

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/hk/hk/provisioner/pki"
)

// ServerName is in every API server's certificate, whatever its addresses.
const ServerName = "kubernetes"

// Client talks to whichever API server its dial function reaches.
type Client struct{ api kubernetes.Interface }

// New returns a client with a credential of its own, which lives only in memory.
func New(ca pki.Pair, dial func(ctx context.Context) (net.Conn, error)) (*Client, error) {
	pair, err := ca.Issue(pki.Subject{Name: "hk", Groups: []string{"kubeadm:cluster-admins"}, Lifetime: 7 * 24 * time.Hour})
	if err != nil {
		return nil, err
	}
	api, err := kubernetes.NewForConfig(&rest.Config{
		Host:            "https://" + ServerName,
		TLSClientConfig: rest.TLSClientConfig{CAData: ca.Cert, CertData: pair.Cert, KeyData: pair.Key},
		Dial:            func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx) },
		// The dial function is the whole way there.
		Proxy:          func(*http.Request) (*url.URL, error) { return nil, nil },
		Timeout:        15 * time.Second,
		QPS:            -1,
		WrapTransport:  func(next http.RoundTripper) http.RoundTripper { return retried{pace(next)} },
		WarningHandler: rest.NoWarnings{},
	})
	return &Client{api}, err
}

// HasAddons reports whether CoreDNS and kube-proxy are installed.
func (c *Client) HasAddons(ctx context.Context, kubeProxy bool) (bool, error) {
	_, err := c.api.AppsV1().Deployments(metav1.NamespaceSystem).Get(ctx, "coredns", metav1.GetOptions{})
	if err == nil && kubeProxy {
		_, err = c.api.AppsV1().DaemonSets(metav1.NamespaceSystem).Get(ctx, "kube-proxy", metav1.GetOptions{})
	}
	return err == nil, ignoreNotFound(err)
}

// HasPolicies reports whether a namespace has a NetworkPolicy. The empty name stands for all of them.
func (c *Client) HasPolicies(ctx context.Context, namespace string) (bool, error) {
	list, err := c.api.NetworkingV1().NetworkPolicies(namespace).List(ctx, metav1.ListOptions{Limit: 1})
	return err == nil && len(list.Items) > 0, err
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
