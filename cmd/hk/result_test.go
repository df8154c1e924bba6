package main

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

const validFile = `apiVersion: hk/v1
kind: Cluster
name: shop
pools: [{name: all, roles: [master], count: 1, hetzner: {}}]
`

func TestWithJSONAFailureIsJSONToo(t *testing.T) {
	path := filepath.Join(isolate(t), "cluster.yaml")
	write(t, path, validFile+"nodes: {kubelet: {maxPod: 150}}\n")
	for line, want := range map[string]string{
		"cluster status -o json":              `"error":"there is no cluster here yet`,
		"cluster status -o json --nonsense":   `"error":"unknown flag: --nonsense`,
		"cluster delete -o json":              `"error":"accepts 1 arg`,
		"cluster validate -o json -f " + path: `"problems":[{"path":"nodes.kubelet.maxPod","file":"` + path + `","line":5,`,
	} {
		out, errOut := hk(t, exitRefused, line)
		if !json.Valid([]byte(out)) || !strings.Contains(out, `"status":"result","exitCode":2,`) || !strings.Contains(out, want) || !strings.HasPrefix(errOut, "Error: ") {
			t.Errorf("hk %s printed %s and %s", line, out, errOut)
		}
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

func TestAResultThatCannotBePrintedIsAFailure(t *testing.T) {
	path := filepath.Join(isolate(t), "cluster.yaml")
	write(t, path, validFile)
	for _, line := range []string{"version", "schema", "cluster list", "cluster list -o json", "cluster validate -f " + path} {
		var errOut strings.Builder
		if code := run(t.Context(), &app{out: fullDisk{}, errOut: &errOut}, strings.Fields(line)); code != exitFailed || !strings.Contains(errOut.String(), "no space") {
			t.Errorf("hk %s exits with %d: %s", line, code, &errOut)
		}
	}
}
