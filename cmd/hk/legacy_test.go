package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const oldFile = `{
  "active_context_name": "demo",
  "contexts": [{"token": "canary-demo", "name": "demo"}, {"token": "canary-stage", "name": "stage"}],
  "ssh_keys": [{"name": "laptop", "private_key_path": "~/.ssh/id_rsa", "public_key_path": "~/.ssh/id_rsa.pub"}],
  "clusters": [{"name": "shop", "ha_enabled": false, "nodes": null}, {"name": "My_Blog"}]
}`

// migrate is isolate for a user of hetzner-kube, whose file must stay as it is.
func migrate(t *testing.T, content string) (path string) {
	isolate(t)
	t.Setenv("HCLOUD_TOKEN", "")
	path = filepath.Join(os.Getenv("HOME"), ".hetzner-kube", "config.json")
	write(t, path, content)
	t.Cleanup(func() {
		after, _ := os.ReadFile(path)
		equal(t, string(after), content)
	})
	return path
}

// prints checks a command's output, word by word.
func prints(t *testing.T, line, want string) {
	t.Helper()
	out, _ := hk(t, 0, line)
	equal(t, strings.Join(strings.Fields(out), " "), want)
}

func tokenFor(t *testing.T, flags ...string) string {
	t.Helper()
	token, _ := managerFor(t, flags...).Token()
	return token.Secret
}

func TestOldContextsAndKeysAreRead(t *testing.T) {
	migrate(t, oldFile)
	prints(t, "context ls", "NAME ACTIVE demo yes stage -")
	prints(t, "context current", "demo")
	equal(t, tokenFor(t), "canary-demo")
	equal(t, tokenFor(t, "--context", "stage"), "canary-stage")
	prints(t, "ssh-key ls", "NAME PRIVATE KEY FINGERPRINT laptop ~/.ssh/id_rsa -")

	hk(t, 0, "ssh-key delete -n laptop")
	prints(t, "ssh-key list -o json", "[]")
	refused(t, "ssh-key delete --name laptop", "no SSH key")
	prints(t, "context current", "demo")

	hk(t, 0, "context use stage")
	equal(t, tokenFor(t), "canary-stage")
	hk(t, 0, "context delete stage")
	prints(t, "context list", "NAME ACTIVE demo -")
	refused(t, "context current", "no context is active")
	refused(t, "context use stage", "only: demo")
}

func TestOldListsMayBeNull(t *testing.T) {
	path := migrate(t, `{"active_context_name": "", "contexts": null, "ssh_keys": null, "clusters": null}`)
	for _, line := range []string{"context list", "ssh-key list", "cluster ls", "context list --config " + path} {
		prints(t, line+" -o json", "[]")
	}
}

func TestOldFileNamedByConfig(t *testing.T) {
	usual := migrate(t, oldFile)
	other := filepath.Join(t.TempDir(), "other.json")
	write(t, other, "\ufeff"+strings.ReplaceAll(oldFile, "canary", "other"))
	hk(t, 0, "context use stage")
	equal(t, tokenFor(t, "--config", usual), "canary-stage")
	equal(t, tokenFor(t, "--config", other), "other-demo")
	hk(t, 0, "--config "+other+" context use stage")
	equal(t, tokenFor(t, "--config", other), "other-stage")
	equal(t, tokenFor(t), "canary-stage")

	write(t, filepath.Join(os.Getenv("HK_HOME"), "settings.yaml"), "output: json")
	prints(t, "cluster list --config "+other, "[]")
}

func TestOldFileThatIsDamagedLeadsToNoOtherProject(t *testing.T) {
	path := migrate(t, oldFile[:80])
	write(t, filepath.Join(os.Getenv("HOME"), ".config", "hcloud", "cli.toml"), "active_context = 'a'\n[[contexts]]\nname = 'a'\ntoken = 'another'\n")
	hk(t, 0, "version")
	refused(t, "cluster create shop", path)
	equal(t, tokenFor(t), "")
	t.Setenv("HCLOUD_TOKEN", "environment")
	equal(t, tokenFor(t), "environment")
}

func TestOldClustersAreNotAdopted(t *testing.T) {
	migrate(t, oldFile)
	hk(t, 0, "context delete demo") // so that no cloud is asked
	for _, line := range []string{
		"master-ip shop", "master-ip My_Blog", "delete shop", "forget shop", "status shop",
		"kubeconfig shop -f -b", "kubeconfig shop --print --force --backup",
		"add-worker --name shop -n 2 --worker-server-type cx33 --datacenters fsn1-dc14 --cloud-init data",
		"remove-worker -n shop -w shop-worker-01", "remove-worker --name shop --worker shop-worker-01",
		"add-external-worker -n shop -i 192.0.2.10", "remove-external-worker --name shop --ip 192.0.2.10",
		"etcd backup shop", "etcd backup shop -n monday",
		"phase provision shop", "phase network-setup shop", "phase etcd shop -k", "phase etcd shop --keep-data",
		"phase install-masters shop -c -a", "phase install-masters shop --keep-ca --keep-all-certs",
		"phase setup-ha shop", "phase install-workers shop", "phase restart shop",
	} {
		refused(t, "cluster "+line, "cannot adopt")
	}
	refused(t, "cluster etcd restore shop --snapshot-name monday --skip-distribution", "cannot adopt")
	refused(t, "cluster status other", "Only hk cluster create")
}

func TestOldSpellingsRefuseBadInput(t *testing.T) {
	for line, want := range map[string]string{
		"cluster create -n shop --ha-enabled -m 2":                   "use 1 or 3 masters",
		"cluster create -n shop --ha-enabled -m 1":                   "--ha needs",
		"cluster create -n shop --node-cidr 10.96.0.0/24":            "overlaps",
		"cluster create -n shop -k laptop":                           "hk ssh-key add",
		"cluster create -n shop -k laptop --ssh-private-key key":     "leave one out",
		"cluster create blog --name shop":                            "leave one out",
		"cluster create --name=":                                     "--name is empty",
		"cluster create -f absent.yaml --ha-enabled":                 "[file ha]",
		"cluster create -f absent.yaml --datacenters fsn1-dc14":      "[file locations]",
		"cluster add-worker --name shop -n 0":                        "--nodes",
		"cluster add-worker shop --pool a --worker-server-type cx33": "leave out --pool",
		"cluster remove-worker -n shop":                              "worker",
		"cluster add-external-worker -n shop --ip=":                  "--ip is empty",
		"cluster etcd backup shop -n ../monday":                      "no name for a backup",
		"cluster etcd backup shop -n monday --out file":              "snapshot-name",
		"cluster etcd restore shop":                                  "--snapshot-name",
		"cluster phase install-everything shop":                      "unknown command",
		"ssh-key add":                                                "name the key",
		"ssh-key add -n laptop":                                      "no key in ~/.ssh",
		"ssh-key add -n laptop --private-key-path absent":            "absent does not exist",
	} {
		t.Run(line, func(t *testing.T) {
			isolate(t)
			refused(t, line, want)
		})
	}
}

func TestOldSpellingsAreHidden(t *testing.T) {
	isolate(t)
	for line, old := range map[string]string{
		"":                   "--debug",
		"cluster":            "remove-worker external-worker Older",
		"cluster create":     "--name --ha-enabled --node-cidr --datacenters",
		"cluster add-worker": "--name --worker-server-type --datacenters --cloud-init",
		"cluster kubeconfig": "--force --backup",
	} {
		help, _ := hk(t, 0, line+" --help")
		for word := range strings.FieldsSeq(old) {
			if strings.Contains(help, word) {
				t.Errorf("the help of hk %s shows %s", line, word)
			}
		}
	}
}

func TestOldVersionAndDebug(t *testing.T) {
	isolate(t)
	for _, line := range []string{"-d v", "v --debug"} {
		var out strings.Builder
		a := &app{out: &out, errOut: t.Output()}
		if code := run(t.Context(), a, strings.Fields(line)); code != 0 || !a.settings.GetBool("verbose") || !strings.HasPrefix(out.String(), "hk ") {
			t.Errorf("hk %s exits with %d, and prints %q", line, code, &out)
		}
	}
}

func TestOldSnapshotNamesAreListedAndFound(t *testing.T) {
	write(t, filepath.Join(isolate(t), "backups", "shop", "monday.hkbackup"), "garbage")
	t.Setenv("HCLOUD_TOKEN", "")
	if out, _ := hk(t, 0, "cluster backup list shop"); !strings.Contains(out, "monday.hkbackup") {
		t.Errorf("it is not listed:\n%s", out)
	}
	refused(t, "cluster etcd restore shop -n monday -s", "not an hk backup")
	refused(t, "cluster backup restore shop --from monday.hkbackup", "not an hk backup")
	refused(t, "cluster etcd restore shop -n tuesday", "there is no backup")
}
