//go:build lab

package e2e

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"

	"github.com/zitadel/oidc/v3/example/server/exampleop"
	"github.com/zitadel/oidc/v3/example/server/storage"
	"github.com/zitadel/oidc/v3/pkg/op"
	"golang.org/x/oauth2"

	"github.com/hk/hk/provisioner/pki"
)

// controlPlaneSettings rolls new settings through the masters under steady writes.
func (o *operator) controlPlaneSettings(worker string) {
	master := o.node("master", 1)
	o.kubectl("create", "secret", "generic", "plans", "--from-literal", "text="+secretText)
	stored := o.on(master, etcdctl+" get /registry/secrets/default/plans | tr -d '\\0'")
	if !strings.Contains(stored, "k8s:enc:secretbox") || strings.Contains(stored, secretText) {
		o.Fatalf("the Secret is not encrypted in etcd: %q", stored)
	}

	ca, pair := o.privateCA(os.Getenv("HK_LAB_GATEWAY"))
	o.write("issuer-ca.pem", string(ca))
	server := o.unstarted(nil)
	issuer, token := issuerAt(server), o.logIn(server, "web", ca, pair)
	whoami := func() result {
		s, _ := o.status()
		o.write("ca.crt", o.on(master, "cat /etc/kubernetes/pki/ca.crt"))
		return o.run("", "kubectl", "--server", "https://"+s.node(master).Address+":6443", "--certificate-authority", "ca.crt",
			"--tls-server-name", "api.shop.example", "--token", token, "auth", "whoami")
	}
	if whoami().code == 0 {
		o.Fatal("the token works before the API server knows its issuer")
	}
	w := o.startWriting(worker)
	o.extendFile(fmt.Sprintf(`api: {extraNames: [api.shop.example]}
kubernetes:
  apiServer: {flags: {event-ttl: 4h}}
  oidc: {issuerURL: %q, clientID: web, usernamePrefix: "oidc:", ca: {fromFile: issuer-ca.pem}}
  audit: {policy: "{apiVersion: audit.k8s.io/v1, kind: Policy, rules: [{level: Metadata, resources: [{group: authentication.k8s.io}]}]}"}`, issuer))
	o.contains(o.applyFile(), "restart the control plane")
	o.finishClean(w)
	o.contains(whoami().stdout, "oidc:id2")
	o.contains(o.on(master, "cat /var/log/kubernetes/audit.log"), `"username":"oidc:id2"`)
	for number := 1; number <= 3; number++ {
		o.contains(o.on(o.node("master", number), "pgrep -af '^kube-apiserver '"), "--event-ttl=4h")
	}
}

func issuerAt(server *httptest.Server) string {
	return "https://" + server.Listener.Addr().String() + "/"
}

// logIn starts ZITADEL's certified provider on the server, and returns a user's token from the code flow.
func (o *operator) logIn(server *httptest.Server, client string, ca []byte, pair pki.Pair) string {
	const redirect = "https://app.example/callback"
	certificate, err := tls.X509KeyPair(pair.Cert, pair.Key)
	labCheck(o.T, err)
	issuer := issuerAt(server)
	clients := map[string]*storage.Client{client: storage.WebClient(client, "secret", redirect)}
	server.Config.Handler = exampleop.SetupServer(issuer, withClaims{storage.NewStorageWithClients(storage.NewUserStore(issuer), clients)}, slog.New(slog.DiscardHandler), false)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	server.StartTLS()

	browser := &http.Client{Transport: trusting(ca), CheckRedirect: func(r *http.Request, _ []*http.Request) error {
		if strings.HasPrefix(r.URL.String(), redirect) {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	app := oauth2.Config{
		ClientID: client, ClientSecret: "secret", RedirectURL: redirect, Scopes: []string{"openid", "email"},
		Endpoint: oauth2.Endpoint{AuthURL: issuer + "auth", TokenURL: issuer + "oauth/token"},
	}
	form, err := browser.Get(app.AuthCodeURL("state"))
	labCheck(o.T, err)
	_ = form.Body.Close()
	answer, err := browser.PostForm(issuer+"login/username", url.Values{
		"id": {form.Request.URL.Query().Get("authRequestID")}, "username": {"test-user2"}, "password": {"verysecure"},
	})
	labCheck(o.T, err)
	_ = answer.Body.Close()
	back, err := answer.Location()
	labCheck(o.T, err)
	tokens, err := app.Exchange(context.WithValue(o.Context(), oauth2.HTTPClient, browser), back.Query().Get("code"))
	labCheck(o.T, err)
	return fmt.Sprint(tokens.Extra("id_token"))
}

// withClaims puts the user's claims in ID tokens, as Dex does.
type withClaims struct{ *storage.Storage }

func (s withClaims) GetClientByClientID(ctx context.Context, id string) (op.Client, error) {
	client, err := s.Storage.GetClientByClientID(ctx, id)
	return claiming{client}, err
}

type claiming struct{ op.Client }

func (claiming) IDTokenUserinfoClaimsAssertion() bool { return true }
