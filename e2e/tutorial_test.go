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

// follow runs every block of a tutorial in one shell, with some of its words replaced, and returns what that printed.
func (o *operator) follow(tutorial string, replacements map[string]string) string {
	page, err := os.ReadFile(tutorial)
	labCheck(o.T, err)
	script := agreeing
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		script += block[1]
	}
	replacements["busybox:1.37"] = os.Getenv("HK_LAB_IMAGE")
	for old, ours := range replacements {
		o.contains(script, old)
		script = strings.ReplaceAll(script, old, ours)
	}
	o.write("tutorial.sh", script)
	r := o.run("", "bash", "tutorial.sh")
	labCheck(o.T, r.err())
	o.equal("what is left", fmt.Sprint(o.held()), "[]")
	return r.stdout
}

const printedAddress = `grep -oP 'load balancer is at \K[0-9.]*[0-9]' created`

// TestTutorial follows it with the lab's token, versions and image.
func TestTutorial(t *testing.T) {
	o := newOperator(t, "shop").withDefaultAddons()
	out := o.follow("docs/tutorial.md", map[string]string{"YOUR_TOKEN": `"$HCLOUD_TOKEN"`, `"1.36"`: "1.33.4", "THE_ADDRESS": "$(" + printedAddress + ")"})
	o.contains(out, "shop is healthy: Kubernetes "+os.Getenv("HK_KUBERNETES_VERSION"), "Deleted shop.")
	o.equal("the app's answers", fmt.Sprint(strings.Count(out, "Hello from hk")), "2")
}
