//go:build lab

package e2e

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"strings"

	"github.com/hk/hk/e2e/lab/artifacts"
)

var focus = flag.String("focus", "", "a regular expression that picks some of Kubernetes' own tests")

const agnhost = "e2e-test-images/agnhost:2.66.1"

// fetchKubernetesTests has the lab build Kubernetes' own tests, and the images that those to be run need.
func (o *operator) fetchKubernetesTests(images ...string) {
	o.Helper()
	labCheck(o.T, o.fetch("-o", "tests.tar.gz", os.Getenv("HK_MIRRORS_FILES")+"/"+artifacts.ConformanceTests))
	labCheck(o.T, o.run("", "tar", "-xf", "tests.tar.gz", "--strip-components=3").err())
	o.buildImages(images...)
}

// runKubernetesTests runs those that ginkgo's flags pick. One that skips itself has failed, and one that the time ran out on has not run.
func (o *operator) runKubernetesTests(flags ...string) (passed int, failed []string) {
	o.Helper()
	if *focus != "" {
		flags = append(flags, "--focus", *focus)
	}
	ginkgo := o.command(o.Context(), "./ginkgo", append(flags, "--no-color", "--silence-skips", "--json-report=report.json",
		"./e2e.test", "--", "--kubeconfig", o.kubeconfig(), "--disable-log-dump", "--num-nodes=2")...)
	ginkgo.Stdout, ginkgo.Stderr = os.Stdout, os.Stderr
	if err := ginkgo.Run(); err != nil {
		o.Logf("ginkgo: %v", err)
	}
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
		case test.State == "skipped" && test.Failure.Message == "":
		case test.State == "timedout" && strings.Contains(test.Failure.Message, "suite timeout"):
			o.Logf("the time ran out in: %s", test.LeafNodeText)
		case test.State != "passed":
			failed = append(failed, test.LeafNodeType+" "+test.LeafNodeText)
		case test.LeafNodeType == "It":
			passed++
		}
	}
	return passed, failed
}
