package distro

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestCheck(t *testing.T) {
	for release, supported := range map[string]bool{"debian 13": true, "ubuntu 22.04": true, "debian 11": false, "debian 24.04": false, "rocky 13": false, " ": false} {
		id, version, _ := strings.Cut(release, " ")
		if err := Check(id, version); (err == nil) != supported {
			t.Errorf("%q: %v", release, err)
		}
	}
}

func TestOnlyAFamilysOwnMachinesGetItsFunctions(t *testing.T) {
	for _, family := range families {
		for _, own := range []bool{true, false} {
			path := t.TempDir()
			if own {
				if err := os.WriteFile(filepath.Join(path, family.Manager), nil, 0o700); err != nil {
					t.Fatal(err)
				}
			}
			bash := exec.Command("bash", "-euc", Library()+"declare -F list_packages install_packages upgrade_packages remove_packages wants_reboot")
			bash.Env = []string{"PATH=" + path}
			if out, err := bash.CombinedOutput(); (err == nil) != own || !own && len(out) > 0 {
				t.Errorf("with %s: %v, got %v: %s", family.Manager, own, err, out)
			}
		}
	}
}
