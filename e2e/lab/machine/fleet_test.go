//go:build linux

package machine

import (
	"slices"
	"strings"
	"testing"

	"github.com/hk/hk/e2e/lab/network"
)

func TestReserve(t *testing.T) {
	f := &Fleet{machines: map[network.Slot]*machine{3: {name: "taken", slot: 3}}}
	for _, name := range []string{"", "Taken", "../x", "a/b", "a,b", "-a", "a.", strings.Repeat("a", 64)} {
		if _, err := f.Reserve(name); err == nil {
			t.Errorf("%q was accepted", name)
		}
	}
	for i, name := range []string{"a", "b.example"} {
		if slot, err := f.Reserve(name); err != nil || slot != network.Slot(2+2*i) {
			t.Errorf("%s: slot %d, %v", name, slot, err)
		}
	}
}

func TestSpecKeepsMachinesInTheirBox(t *testing.T) {
	spec := containerSpec("id", "host", disk{dir: "/d"}, "/net")
	for _, name := range []string{"CAP_SYS_MODULE", "CAP_SYS_TIME", "CAP_SYS_BOOT", "CAP_SYS_RAWIO"} {
		if slices.Contains(spec.Process.Capabilities.Bounding, name) {
			t.Errorf("a machine has %s", name)
		}
	}
	if strings.HasPrefix(spec.Linux.CgroupsPath, "/") {
		t.Errorf("cgroup %s is outside the caller's", spec.Linux.CgroupsPath)
	}
}

func TestOnlyCloudMachinesRunCloudInit(t *testing.T) {
	const disabled, seed = "etc/cloud/cloud-init.disabled", "var/lib/cloud/seed/nocloud/"
	config := Config{Name: "a.example", AuthorizedKeys: []string{"key"}}
	files, err := firstFiles(config)
	if _, off := files[disabled]; err != nil || !off || files["root/.ssh/authorized_keys"] != (file{"key\n", 0o600}) {
		t.Errorf("bare machine: %v, %v", files, err)
	}
	config.Cloud = &Cloud{InstanceID: "7", UserData: "#cloud-config"}
	files, err = firstFiles(config)
	if _, off := files[disabled]; err != nil || off || files[seed+"user-data"].text != "#cloud-config" ||
		files[seed+"meta-data"].text != `{"instance-id":"7","local-hostname":"a","public-keys":["key"]}` {
		t.Errorf("cloud machine: %v, %v", files, err)
	}
}
