//go:build lab

package e2e

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hk/hk/e2e/lab/artifacts"
	"github.com/hk/hk/e2e/lab/cache"
)

var conformanceFocus = flag.String("focus", "", "a regular expression that picks some of the conformance tests")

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
	labCheck(t, o.fetch("-o", "tests.tar.gz", os.Getenv("HK_MIRRORS_FILES")+"/"+artifacts.ConformanceTests))
	labCheck(t, o.run("", "tar", "-xf", "tests.tar.gz", "--strip-components=3").err())
	o.buildImages(artifacts.NewCatalog(cache.Store{}).ConformanceImages...)
	o.must("create", o.name, "--worker-count", "2")
	o.settled(1, 1, 2)
	o.login()

	var skip []string
	for name, reason := range leftOut {
		t.Logf("left out: %s: %s", name, reason)
		skip = append(skip, "--skip", regexp.QuoteMeta(name))
	}
	if *conformanceFocus != "" {
		skip = append(skip, "--focus", *conformanceFocus)
	}
	// Ginkgo runs the [Serial] tests alone, after the others.
	ginkgo := o.command(t.Context(), "./ginkgo", append(skip,
		"--label-filter=Conformance", "--procs=10", "--timeout=3h", "--no-color", "--silence-skips", "--json-report=report.json",
		"./e2e.test", "--", "--kubeconfig", o.kubeconfig(), "--disable-log-dump")...)
	ginkgo.Stdout, ginkgo.Stderr = os.Stdout, os.Stderr
	if err := ginkgo.Run(); err != nil {
		t.Errorf("ginkgo: %v", err)
	}

	passed, failed := o.conformanceResults()
	t.Logf("%d conformance tests passed, and %d failed", passed, len(failed))
	if len(failed) > 0 || passed == 0 || *conformanceFocus == "" && passed < leastConformanceTests {
		t.Fatalf("want at least %d to run, and none to fail:\n%s", leastConformanceTests, strings.Join(failed, "\n"))
	}
	o.settled(1, 1, 2)
}

func (o *operator) conformanceResults() (passed int, failed []string) {
	var suites []struct {
		SpecReports []struct {
			LeafNodeType, LeafNodeText, State string
			// Failure has a message also for a test that skipped itself, and none for one that was not picked.
			Failure struct{ Message string }
		}
	}
	report, err := os.ReadFile(filepath.Join(o.home, "report.json"))
	labCheck(o.T, err)
	labCheck(o.T, json.Unmarshal(report, &suites))
	for _, test := range suites[0].SpecReports {
		switch {
		case test.LeafNodeType != "It", test.State == "skipped" && test.Failure.Message == "":
		case test.State == "passed":
			passed++
		default:
			failed = append(failed, test.LeafNodeText)
		}
	}
	return passed, failed
}
