package kubeconfig

import (
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"

	"golang.org/x/text/encoding/unicode"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

const theirs = `# a comment
apiVersion: v1
kind: Config
current-context: work
preferences: {colors: true}
extensions: [{name: tool, extension: {answer: 42}}]
clusters:
- {name: hk-shop, cluster: {server: "https://work.test", certificate-authority: certs/ca.pem}}
contexts:
- {name: work, context: {cluster: hk-shop, user: jörg, namespace: web}}
- {name: hk-shop, context: {cluster: hk-shop, user: jörg, extensions: [{name: hk, extension: unrelated}]}}
users:
- name: jörg
  user:
    exec: {apiVersion: client.authentication.k8s.io/v1, command: ./login, args: [now], interactiveMode: Never}
`

func fileWith(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config")
	must(t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func merge(t *testing.T, a Access, path string) (config *api.Config, context, backup string) {
	t.Helper()
	context, backup, err := a.Merge(path)
	must(t, err)
	config, err = clientcmd.Load([]byte(read(t, path)))
	must(t, err)
	return config, context, backup
}

func TestMergeLosesNothing(t *testing.T) {
	want, err := clientcmd.Load([]byte(theirs))
	must(t, err)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(theirs)
	must(t, err)
	for name, content := range map[string]string{
		"plain": theirs, "BOM": "\ufeff" + theirs, "CRLF": strings.ReplaceAll(theirs, "\n", "\r\n"), "UTF-16": utf16,
	} {
		t.Run(name, func(t *testing.T) {
			path := fileWith(t, content)
			got, context, backup := merge(t, access("shop", "m1"), path)
			if context != "hk-shop-2" || got.Clusters[got.Contexts[context].Cluster].Server != "https://m1.test:6443" {
				t.Fatalf("context %s in\n%s", context, read(t, path))
			}
			delete(got.Contexts, context)
			delete(got.Clusters, "hk-shop-2")
			delete(got.AuthInfos, "ann@hk-shop")
			if !reflect.DeepEqual(got, want) || read(t, backup) != content {
				t.Errorf("something was lost:\n%s", read(t, path))
			}
			info, err := os.Stat(path)
			must(t, err)
			if runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
				t.Errorf("mode %v", info.Mode())
			}
		})
	}
}

func TestMergeIntoNothing(t *testing.T) {
	for _, path := range []string{filepath.Join(t.TempDir(), ".kube", "config"), fileWith(t, ""), fileWith(t, "\n# empty\n")} {
		before, _ := os.ReadFile(path)
		config, _, backup := merge(t, access("shop", "m1"), path)
		expectNames(t, config.Contexts, "hk-shop")
		if config.CurrentContext != "hk-shop" || (backup != "") != (len(before) > 0) {
			t.Errorf("%q: current context %q, backup %q", before, config.CurrentContext, backup)
		}
	}
}

func TestMergeReplacesItsOwnEntries(t *testing.T) {
	path := fileWith(t, "")
	merge(t, access("blog", "b1"), path)
	config, _, _ := merge(t, access("shop", "m1", "m2"), path)
	config.Contexts["hk-shop"].Namespace = "web"
	config.Contexts["renamed"] = config.Contexts["hk-shop"]
	delete(config.Contexts, "hk-shop")
	config.Contexts["mine"] = &api.Context{Cluster: "hk-m1", AuthInfo: "ann@hk-shop"}
	config.CurrentContext = "hk-m1"
	must(t, clientcmd.WriteToFile(*config, path))

	next := access("shop", "m2", "m3")
	next.Cert = []byte("renewed")
	config, context, _ := merge(t, next, path)
	expectNames(t, config.Contexts, "hk-blog", "hk-m2", "hk-m3", "mine", "renamed")
	expectNames(t, config.Clusters, "hk-blog", "hk-m2", "hk-m3", "hk-shop")
	for what, tc := range map[string][2]string{
		"context":         {context, "renamed"},
		"current context": {config.CurrentContext, "renamed"},
		"namespace":       {config.Contexts["renamed"].Namespace, "web"},
		"server":          {config.Clusters["hk-shop"].Server, "https://m2.test:6443"},
		"certificate":     {string(config.AuthInfos["ann@hk-shop"].ClientCertificateData), "renewed"},
		"their context":   {config.Contexts["mine"].Cluster, "hk-shop"},
	} {
		if tc[0] != tc[1] {
			t.Errorf("%s is %q, want %q", what, tc[0], tc[1])
		}
	}

	// Ann's credential stays, because the context "mine" uses it, and Bob's goes.
	for _, next.User = range []string{"bob", "cy"} {
		config, _, _ = merge(t, next, path)
	}
	expectNames(t, config.AuthInfos, "ann@hk-blog", "ann@hk-shop", "cy@hk-shop")
}

func TestFirstBackupStays(t *testing.T) {
	path := fileWith(t, theirs)
	_, _, first := merge(t, access("shop", "m1"), path)
	merge(t, access("shop", "m2"), path)
	previous := read(t, path)
	_, _, latest := merge(t, access("shop", "m3"), path)
	_, _, unchanged := merge(t, access("shop", "m3"), path)
	if read(t, first) != theirs || read(t, latest) != previous || unchanged != "" {
		t.Errorf("backups %q, %q and %q", first, latest, unchanged)
	}
}

func TestUnreadableFileIsUntouched(t *testing.T) {
	for _, content := range []string{
		"clusters: [", "just text", "apiVersion: v1\nkind: Pod\n", theirs + "unknown: kept\n", theirs + "users: []\n",
		"clusters: [{name: a}, {name: a}]", theirs + "---\n" + theirs,
	} {
		path := fileWith(t, content)
		_, _, err := access("shop", "m1").Merge(path)
		entries, _ := os.ReadDir(filepath.Dir(path))
		if err == nil || read(t, path) != content || len(entries) != 1 {
			t.Errorf("%q: %v, leaving %v", content, err, entries)
		}
	}
}

func TestKubectlLockIsHonoured(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := fileWith(t, theirs)
		must(t, os.WriteFile(path+".lock", nil, 0o600))
		_, _, err := access("shop", "m1").Merge(path)
		if err == nil || !strings.Contains(err.Error(), path+".lock") || read(t, path) != theirs {
			t.Fatalf("Merge() = %v", err)
		}
		merged := make(chan error)
		go func() {
			_, _, err := access("shop", "m1").Merge(path)
			merged <- err
		}()
		synctest.Wait()
		must(t, os.Remove(path+".lock"))
		must(t, <-merged)
	})
}

func TestMergeKeepsALink(t *testing.T) {
	target, link := fileWith(t, theirs), filepath.Join(t.TempDir(), "config")
	if err := os.Symlink(target, link); err != nil {
		t.Skipf("no symbolic links here: %v", err)
	}
	merge(t, access("shop", "m1"), link)
	if !strings.Contains(read(t, target), "m1.test") {
		t.Error("the link's target did not change")
	}
}
