package component

import (
	"crypto/tls"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/hk/hk/provisioner/pki"
)

func configOf(t *testing.T, n Node) clusterConfiguration {
	t.Helper()
	return document[clusterConfiguration](t, fileOf(t, n, "/kubeadm.yaml").Content, "ClusterConfiguration")
}

func flagsOf(part controlPlanePart) map[string]string {
	flags := map[string]string{}
	for _, a := range part.ExtraArgs {
		flags[a.Name] = a.Value
	}
	return flags
}

func TestAMasterWithEtcdUsesOnlyItsOwnMember(t *testing.T) {
	n := master()
	all := []string{"https://10.240.0.1:2379", "https://10.240.0.2:2379", "https://10.240.0.3:2379"}
	equal(t, configOf(t, n).Etcd.External.Endpoints, []string{"https://127.0.0.1:2379"})
	equal(t, document[clusterConfiguration](t, n.SharedSettings(), "ClusterConfiguration").Etcd.External.Endpoints, all)
	n.IsEtcd = false
	equal(t, configOf(t, n).Etcd.External.Endpoints, all)
}

func TestOnlyANewClusterIsInitialised(t *testing.T) {
	n := master()
	equal(t, n.Component(ControlPlaneName).Vars["init"], "")
	equal(t, strings.Contains(n.Bootstrap(n.Etcd).Vars["bootstrap"], "CLUSTER_STATE=existing\n"), true)
	n.Initialising = true
	equal(t, n.Component(ControlPlaneName).Vars["init"], "yes")
	equal(t, strings.Contains(n.Bootstrap(n.Etcd).Vars["bootstrap"], "CLUSTER_STATE=new\n"), true)
	n.Name = "m2"
	equal(t, n.Component(ControlPlaneName).Vars["init"], "")
}

func TestUsersTextStaysText(t *testing.T) {
	for _, text := range []string{awkward, "yes", "0644", "1e3", "null", "", " a ", "---", "a\n---\nkind: b", "a\x7f\u0085b"} {
		t.Run(text, func(t *testing.T) {
			n := master()
			quoted, _ := json.Marshal(text)
			fields := map[string]json.RawMessage{"text": quoted, "number": json.RawMessage("10000000")}
			n.ControlPlane.APIServer, n.ControlPlane.KubeProxy, n.KubeletSettings = map[string]string{"a": text}, fields, fields
			equal(t, flagsOf(configOf(t, n).APIServer)["a"], text)
			for kind, stream := range map[string][]byte{"KubeletConfiguration": fileOf(t, n, "/50-hk.conf").Content, "KubeProxyConfiguration": n.SharedSettings()} {
				got := document[map[string]json.RawMessage](t, stream, kind)
				equal(t, string(got["text"])+string(got["number"]), string(quoted)+"10000000")
			}
		})
	}
}

func TestFilesThatTheAPIServerReadsAreMounted(t *testing.T) {
	n := master()
	n.ControlPlane = ControlPlane{
		EncryptSecrets: true, AuditPolicy: []byte("policy"), OIDCCA: []byte("ca"),
		APIServer: map[string]string{"audit-log-maxsize": "5"},
	}
	server := configOf(t, n).APIServer
	flags := flagsOf(server)
	for _, flag := range []string{"encryption-provider-config", "audit-policy-file", "oidc-ca-file"} {
		if !slices.ContainsFunc(server.ExtraVolumes, func(v volume) bool { return v.MountPath == flags[flag] && v.ReadOnly }) {
			t.Errorf("--%s=%s is not among %v", flag, flags[flag], server.ExtraVolumes)
		}
	}
	equal(t, string(fileOf(t, n, flags["audit-policy-file"]).Content), "policy")
	equal(t, flags["audit-log-maxsize"], "5")

	before := fileOf(t, n, "/kubeadm.yaml").Content
	n.ControlPlane.AuditPolicy = []byte("another")
	if slices.Equal(before, fileOf(t, n, "/kubeadm.yaml").Content) {
		t.Error("a new policy would not restart the API server")
	}
}

func TestTheCertificateNamesTheWaysIn(t *testing.T) {
	n := master()
	n.ControlPlane.Names = []string{"k8s.example.com"}
	config := configOf(t, n)
	for _, name := range []string{"k8s.example.com", n.Address} {
		if !slices.Contains(config.APIServer.CertSANs, name) {
			t.Errorf("%s is not among %v", name, config.APIServer.CertSANs)
		}
	}
	equal(t, config.ControlPlaneEndpoint, "127.0.0.1:16443")
	equal(t, flagsOf(config.ControllerManager)["allocate-node-cidrs"], "false")
}

func TestAWorkerGetsOnlyItsOwnIdentity(t *testing.T) {
	authority, err := pki.New()
	if err != nil {
		t.Fatal(err)
	}
	script, err := worker().Join(authority.Kubernetes)
	equal(t, err, nil)
	both := []byte(script.Vars["certificate"])
	pair, err := tls.X509KeyPair(both, both)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, pair.Leaf.Subject.String(), "CN=system:node:w1,O=system:nodes")
	equal(t, worker().LacksCertificates(), true)

	n := master()
	equal(t, n.LacksCertificates(), true)
	files, err := n.Certificates(authority)
	equal(t, err, nil)
	n.Facts.Certificates = map[string]bool{}
	for _, file := range files {
		n.Facts.Certificates[file.Path] = true
		equal(t, slices.Equal(file.Content, authority.Etcd.Key), false)
	}
	equal(t, n.LacksCertificates(), false)
}
