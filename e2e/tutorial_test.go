//go:build lab

package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
)

// agreeing stands for a reader who says yes, and keeps what create printed.
const agreeing = `set -euo pipefail
hk() {
	case "$*" in
	*" upgrade "* | *" restore "* | *" delete "*) command hk "$@" --yes ;;
	*" create -f "*) command hk "$@" | tee created ;;
	*) command hk "$@" ;;
	esac
}
`

// TestTutorial runs every block of the tutorial in one shell, with the lab's token, versions and image.
func TestTutorial(t *testing.T) {
	o := newOperator(t, "shop").withDefaultAddons()
	page, err := os.ReadFile("docs/tutorial.md")
	labCheck(t, err)
	script := agreeing
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		script += block[1]
	}
	for old, ours := range map[string]string{
		"YOUR_TOKEN":   `"$HCLOUD_TOKEN"`,
		`"1.36"`:       "1.33.4",
		"THE_ADDRESS":  `$(grep -oP 'load balancer is at \K[0-9.]*[0-9]' created)`,
		"busybox:1.37": os.Getenv("HK_LAB_IMAGE"),
	} {
		o.contains(script, old)
		script = strings.ReplaceAll(script, old, ours)
	}
	o.write("tutorial.sh", script)
	r := o.run("", "bash", "tutorial.sh")
	labCheck(t, r.err())
	o.contains(r.stdout, "shop is healthy: Kubernetes "+os.Getenv("HK_KUBERNETES_VERSION"), "Deleted shop.")
	o.equal("the app's answers", fmt.Sprint(strings.Count(r.stdout, "Hello from hk")), "2")
	o.equal("what is left", fmt.Sprint(o.held()), "[]")
}
