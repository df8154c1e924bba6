//go:build lab

package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/hk/hk/e2e/lab/artifacts"
	"github.com/hk/hk/e2e/lab/cache"
)

// leftOut has the conformance tests that cannot run in the lab, by a part of their name, with the reason.
var leftOut = map[string]string{
	"ImageVolume should succeed with pod and pull policy of Always": `it wants "Alpine Linux" in the image's /etc/os-release, and the lab's images are Debian's`,
}

// leastConformanceTests keeps a run that picked too few from passing.
const leastConformanceTests = 380

// TestConformance runs Kubernetes' own conformance tests against a cluster with hk's defaults.
func TestConformance(t *testing.T) {
	o := newOperator(t, "conform").withDefaultAddons()
	o.needsDefaults()
	o.fetchKubernetesTests(artifacts.NewCatalog(cache.Store{}).ConformanceImages...)
	o.must("create", o.name, "--worker-count", "2")
	o.settled(1, 1, 2)
	o.login()

	var skip []string
	for name, reason := range leftOut {
		t.Logf("left out: %s: %s", name, reason)
		skip = append(skip, "--skip", regexp.QuoteMeta(name))
	}
	// Ginkgo runs the [Serial] tests alone, after the others.
	passed, failed := o.runKubernetesTests(append(skip, "--label-filter=Conformance", "--procs=10", "--timeout=3h")...)
	t.Logf("%d conformance tests passed, and %d failed", passed, len(failed))
	if len(failed) > 0 || passed == 0 || *focus == "" && passed < leastConformanceTests {
		t.Fatalf("want at least %d to run, and none to fail:\n%s", leastConformanceTests, strings.Join(failed, "\n"))
	}
	o.settled(1, 1, 2)
}
