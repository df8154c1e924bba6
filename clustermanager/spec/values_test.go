package spec

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/binary"
	"encoding/pem"
	"path/filepath"
	"strings"
	"testing"
)

func certificate() string {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	template := &x509.Certificate{IsCA: true, BasicConstraintsValid: true}
	der := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

func TestSecretRead(t *testing.T) {
	for saved, want := range map[string]string{
		"a b \n": "a b ", "a\n": "a", "a\n\n": "a\n", byteOrderMark + "a\r\n": "a",
		inUTF16(byteOrderMark+"ä\r\n", binary.LittleEndian): "ä",
	} {
		t.Setenv("HOME", filepath.Dir(writeFile(t, "secret", saved)))
		equal(t, string(must(Secret{FromFile: "~/secret"}.Read())), want)
		equal(t, string(must(Content{Secret: Secret{FromFile: "~/secret"}}.Read())), saved)
	}
	equal(t, must(Secret{}.Read()), nil)

	t.Setenv("HK_TEST_EMPTY", "")
	for s, want := range map[Secret]string{
		{FromEnv: "HK_TEST_UNSET"}:                                     "environment variable HK_TEST_UNSET is not set",
		{FromEnv: "HK_TEST_EMPTY"}:                                     "environment variable HK_TEST_EMPTY is empty",
		{FromFile: "~/none"}:                                           `file "~/none": no such file`,
		{FromFile: writeFile(t, "blank", "\n")}:                        `blank" is empty`,
		{FromFile: writeFile(t, "big", strings.Repeat("a", 16<<20+1))}: "limit of 16 MiB",
	} {
		if _, err := s.Read(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestReadAll(t *testing.T) {
	t.Setenv("PASSWORD", "p@ss\n")
	t.Setenv("CA", byteOrderMark+certificate())
	t.Setenv("SCRIPT", byteOrderMark+"#!/bin/sh\r\ntrue\r\n")
	t.Setenv("FILE", "exact\r\n")
	c := mustLoad(t, base+`registries: [{host: a.io, ca: {fromEnv: CA}, username: u, password: {fromEnv: PASSWORD}}]
nodes:
  cloudInit: "#cloud-config\r\na: b\r\n"
  files: [{path: /a, content: {fromEnv: FILE}}, {path: /b, content: ""}]
  hooks: [{name: a, script: {fromEnv: SCRIPT}}]
`)
	v := must(c.ReadAll())
	t.Setenv("FILE", "changed since")
	ca := string(v.Content(c.Registries[0].CA))
	equal(t, strings.HasPrefix(ca, "-----BEGIN CERTIFICATE"), true)
	equal(t, v.Secret(c.Registries[0].Password), "p@ss")
	equal(t, string(v.Content(c.Nodes.CloudInit)), "#cloud-config\na: b\n")
	equal(t, string(v.Content(c.Nodes.Hooks[0].Script)), "#!/bin/sh\ntrue\n")
	equal(t, string(v.Content(c.Nodes.Files[0].Content)), "exact\r\n")
	equal(t, string(v.Content(c.Nodes.Files[1].Content)), "")
	equal(t, v.Secrets(), []string{strings.TrimSpace(ca), "#!/bin/sh\ntrue", "dTpwQHNz", "p%40ss", "p@ss"})
}

func TestReadAllReportsEveryFailure(t *testing.T) {
	t.Setenv("JUNK", "a: *hunter2")
	t.Setenv("KEYED", certificate()+string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY"})))
	t.Setenv("BOTH", "true\r\n")
	_, err := mustLoad(t, base+`kubernetes: {audit: {policy: {fromEnv: JUNK}}}
nodes:
  cloudInit: {fromEnv: JUNK}
  files: [{path: /a, content: {fromEnv: BOTH}}]
  hooks: [{name: a, script: {fromEnv: BOTH}}]
registries: [{host: a.io, ca: {fromEnv: JUNK}}, {host: b.io, ca: {fromEnv: KEYED}}]
proxy: {url: "http://a", username: u, password: {fromEnv: HK_TEST_UNSET}}
`).ReadAll()
	wantProblems(t, err,
		"kubernetes.audit.policy: environment variable JUNK: is not",
		"nodes.cloudInit: environment variable JUNK: must start with",
		"nodes.hooks[0].script: is needed both byte for byte and as plain text",
		"registries[0].ca: environment variable JUNK: is not a PEM certificate",
		"registries[1].ca: environment variable KEYED: must hold only certificates",
		"proxy.password: environment variable HK_TEST_UNSET is not set",
	)
	if strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a value is repeated: %v", err)
	}
}
