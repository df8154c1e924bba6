package scripts

import (
	"os/exec"
	"strings"
	"testing"
)

func TestAnAddonIsNotUpgradedWhileItsClaimsCannotBeRead(t *testing.T) {
	const fakes = `
mktemp() { echo "$0"; }
use_proxy() { :; }
tar() { :; }
kubectl() {
	case $* in
	annotate*) cat >/dev/null && $annotate ;;
	*,version*) echo 1 ;;
	esac
}
fake_helm() { [[ $1 != upgrade ]] || echo upgraded; }
helm=fake_helm name=web namespace=shop timeout=1s staged=$0/chart.tgz
`
	for annotate, upgrades := range map[string]bool{"true": true, "false": false} {
		script := Library + fakes + "annotate=" + annotate + "\n" + Helm
		out, err := exec.CommandContext(t.Context(), "bash", "-euo", "pipefail", "-c", script, t.TempDir(), "install").CombinedOutput()
		if strings.Contains(string(out), "upgraded") != upgrades || (err == nil) != upgrades {
			t.Errorf("with a kubectl that acts as %s: got %q (%v)", annotate, out, err)
		}
	}
}
