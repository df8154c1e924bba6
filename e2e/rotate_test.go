//go:build lab

package e2e

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"
)

// TestCredentials lets every certificate expire, and then replaces the CAs and the service account key.
func TestCredentials(t *testing.T) {
	o := newOperator(t, "cred")
	o.must("create", o.name, "--ha")
	master, worker := o.node("master", 1), o.node("worker", 1)
	o.podsTalk(worker)

	o.step("expired certificates are renewed", func(o *operator) {
		o.endCertificates(time.Now().Add(10*24*time.Hour), worker)
		o.contains(o.must("status"), worker, "expires on", "certs renew")
		s, _ := o.status()
		o.endCertificates(time.Now().Add(-time.Minute), append(s.with("master"), worker)...)
		for _, m := range o.machines() {
			o.on(m.Name, "systemctl stop kubelet; pkill -9 '^(kube-(api|con|sch)|etcd$)' || true; systemctl start kubelet")
		}
		if o.tryKubectl("", "get", "nodes", "--request-timeout", "3s").code == 0 {
			o.Fatal("the API still works")
		}
		o.contains(o.exits(3, "status"), "expired on", "certs renew")
		o.contains(o.must("certs", "list"), "scheduler.conf", "/etc/hk/etcd/member.crt", "expired")
		o.must("certs", "renew", "--yes")
		o.settled(3, 3, 1)
		if list := o.must("certs", "list"); strings.Contains(list, "expire") || strings.Count(list, " 364d") != 3*10+2 {
			o.Fatalf("want nine new certificates on each master, and one on the worker:\n%s", list)
		}
		o.fetches("on-"+worker, "on-"+worker)
	})

	// A pod's own credentials, read on its node, since the pod has no client that verifies TLS.
	const mounted = "/var/lib/kubelet/pods/*/volumes/kubernetes.io~projected/kube-api-access-*"
	o.on(worker, fmt.Sprintf("ln -s $(ls -d %s | grep %s) /root/pod; cp /root/pod/{ca.crt,token} /root", mounted, o.kubectl("get", "pod", "on-"+worker, "-o", "jsonpath={.metadata.uid}")))
	asPod := func(o *operator, ca, token string) string {
		return o.on(worker, fmt.Sprintf(`curl -sS -o /dev/null -w '%%{http_code}' --cacert %s -H "Authorization: Bearer $(cat %s)" https://10.96.0.1/api`, ca, token))
	}

	o.step("rotate ca", func(o *operator) {
		w := o.startWriting(worker)
		o.write("old.yaml", o.hk("cluster", "kubeconfig", "--print").stdout)
		before := o.on(master, "cat /etc/hk/pki/*ca.crt")
		o.killAt(os.Kill, o.node("master", 2), "renew certificates (round 3)", "rotate", "ca", o.name, "--yes")
		w.stop() // its own credential is about to end
		o.Logf("until it was killed, %d of %d writes failed", len(w.usual.failures), len(w.usual.failures)+len(w.usual.acked))
		o.contains(o.exits(2, "rotate", "encryption-key", o.name, "--yes"), "finish that first")
		o.must("rotate", "ca", o.name, "--yes")
		o.settled(3, 3, 1)

		o.contains(o.run("", "kubectl", "--kubeconfig", "old.yaml", "get", "nodes").stderr, "must be logged in")
		o.login()
		o.contains(o.kubectl("logs", "on-"+worker), "serving")
		for _, m := range o.machines() {
			trusted := o.on(m.Name, "cat /etc/kubernetes/pki/*ca.crt; cat /etc/hk/etcd/ca.crt 2>/dev/null || true")
			for _, ca := range strings.SplitAfter(before, "-----END CERTIFICATE-----")[:3] {
				if strings.Contains(trusted, strings.TrimSpace(ca)) {
					o.Fatalf("%s still trusts an old CA", m.Name)
				}
			}
		}
		o.equal("a pod with the CA that it started with", asPod(o, "/root/ca.crt", "/root/pod/token"), "200")
		o.equal("a pod with the CA that it has now", asPod(o, "/root/pod/ca.crt", "/root/pod/token"), "200")
		o.must("add-worker")
		o.podsTalk(worker, o.node("worker", 2))
	})

	o.step("rotate service-account-key", func(o *operator) {
		o.create(`{apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token, metadata: {name: lasting, annotations: {kubernetes.io/service-account.name: default}}}`)
		o.equal("a copy of the token", asPod(o, "/root/ca.crt", "/root/token"), "200")
		w := o.startWriting(worker)
		o.killAt(os.Kill, "", "renew certificates (round 3)", "rotate", "service-account-key", o.name, "--yes")
		o.must("apply", "--yes")
		o.finishClean(w)
		o.settled(3, 3, 2)
		o.equal("the copy afterwards", asPod(o, "/root/ca.crt", "/root/token"), "401")
		o.equal("the pod", asPod(o, "/root/pod/ca.crt", "/root/pod/token"), "200")
		o.put(worker, "/root/lasting", o.kubectl("get", "secret", "lasting", "-o", "go-template={{base64decode .data.token}}"))
		o.equal("a token in a Secret", asPod(o, "/root/ca.crt", "/root/lasting"), "200")
		o.podsTalk(master, worker)
	})
}

// endCertificates signs each of the nodes' certificates again, the same but for its end.
func (o *operator) endCertificates(end time.Time, nodes ...string) {
	signers := map[string]tls.Certificate{}
	for _, name := range []string{"ca", "etcd-ca", "front-proxy-ca"} {
		both := []byte(o.on(o.node("master", 1), "cat /etc/hk/pki/"+name+".{crt,key}"))
		signer, err := tls.X509KeyPair(both, both)
		labCheck(o.T, err)
		signers[signer.Leaf.Subject.CommonName] = signer
	}
	inFile := regexp.MustCompile(`(?s)-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----\n?`)
	shorten := func(text string) string {
		block, _ := pem.Decode([]byte(text))
		cert, err := x509.ParseCertificate(block.Bytes)
		labCheck(o.T, err)
		cert.NotBefore, cert.NotAfter = time.Now().Add(-time.Hour), end
		signer := signers[cert.Issuer.CommonName]
		block.Bytes, err = x509.CreateCertificate(rand.Reader, cert, signer.Leaf, cert.PublicKey, signer.PrivateKey)
		labCheck(o.T, err)
		return string(pem.EncodeToMemory(block))
	}
	embedded := regexp.MustCompile(`client-certificate-data: \S+`)
	for _, node := range nodes {
		paths := o.on(node, `shopt -s nullglob; echo /etc/hk/tls/*.pem /etc/hk/etcd/[am]*.crt /etc/kubernetes/pki/{apiserver*,front*-client}.crt /etc/kubernetes/[acs]*.conf /var/lib/kubelet/pki/*-current.pem`)
		for path := range strings.FieldsSeq(paths) {
			text := embedded.ReplaceAllStringFunc(inFile.ReplaceAllStringFunc(o.on(node, "cat "+path), shorten), func(line string) string {
				key, value, _ := strings.Cut(line, " ")
				cert, err := base64.StdEncoding.DecodeString(value)
				labCheck(o.T, err)
				return key + " " + base64.StdEncoding.EncodeToString([]byte(shorten(string(cert))))
			})
			labCheck(o.T, o.run(text+"\n", "hk-lab", "machine", "exec", node, "--", "tee", path).err())
		}
	}
}
