package node

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/hk/hk/provisioner/remote"
	"github.com/hk/hk/wireguard"
)

// report is what the facts script prints, with | for a tab.
const report = `clock|1000
os|debian|13
machine|aarch64|2|3932160|20971520
is|systemd
owner|abc
nameserver|2001:db8::53
nameserver|garbage
route|default via 172.31.1.1 dev eth0
route|172.31.1.1 dev eth0 scope link
route|10.244.0.0/14 dev wg0 scope link
uplink|1450|192.0.2.7
listening|tcp/2222
sshd|2222
package|curl
added|curl
download|/opt/hk/runc-1|d1
applied|hook-a|fingerprint|f1|
applied|hook-a|file|/etc/two  spaces|
applied|hook-a|unit|a.service|
applied|hook-a|output|/etc/made|s2
link|/usr/bin/runc|/opt/hk/runc-1/runc
mode|/etc/two  spaces|600
sum|s1  /etc/two  spaces
unit|ActiveState=active|Id=a.service|UnitFileState=disabled
unit|Id=b.service|ActiveState=activating|UnitFileState=enabled
sysctl|vm.swappiness|60
wg0|1370|key|saved|live
state|7|s3
a fact of a later hk|x
`

func tabbed(text string) string { return strings.ReplaceAll(text, "|", "\t") }

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

// shell answers each command by a function, and keeps what is staged.
type shell struct {
	answer func(remote.Command) (string, error)
	staged []string
}

func (s *shell) Run(_ context.Context, c remote.Command) ([]byte, error) {
	out, err := s.answer(c)
	return []byte(out), err
}

func (s *shell) Stage(_ context.Context, content io.Reader) (string, error) {
	data, err := io.ReadAll(content)
	s.staged = append(s.staged, string(data))
	return "/staged", err
}

func answering(out string, err error) Node {
	return Node{Shell: &shell{answer: func(remote.Command) (string, error) { return out, err }}}
}

func TestFactsAreRead(t *testing.T) {
	f, err := answering(tabbed(report), nil).Observe(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	equal(t, fmt.Sprintln(f.OS, f.OSVersion, f.Arch, f.CPUs, f.MemoryMiB, f.DiskMiB, f.Owner), "debian 13 arm64 2 3840 20480 abc\n")
	equal(t, fmt.Sprintln(f.UplinkMTU, f.UplinkAddress, f.Nameservers, f.SSHPorts, f.Listening), "1450 192.0.2.7 [2001:db8::53] [2222] map[tcp/2222:true]\n")
	equal(t, fmt.Sprintln(f.Is, f.Packages, f.Added, f.StateSerial, f.StateDigest), "map[systemd:true] map[curl:true] [curl] 7 s3\n")
	equal(t, f.Routes, []Route{{netip.MustParsePrefix("172.31.1.1/32"), "eth0"}, {netip.MustParsePrefix("10.244.0.0/14"), "wg0"}})
	equal(t, f.Downloads, map[string]string{"/opt/hk/runc-1": "d1"})
	equal(t, f.Applied["hook-a"], &Record{Fingerprint: "f1", Files: []string{"/etc/two  spaces"}, Units: []string{"a.service"}, Outputs: map[string]string{"/etc/made": "s2"}})
	equal(t, f.Files, map[string]FileFact{"/etc/two  spaces": {Sum: "s1", Mode: 0o600}, "/usr/bin/runc": {Link: "/opt/hk/runc-1/runc"}})
	equal(t, f.Units, map[string]Unit{"a.service": {Active: true}, "b.service": {Enabled: true}})
	equal(t, f.Sysctls, map[string]string{"vm.swappiness": "60"})
	equal(t, f.Mesh, &Mesh{MTU: 1370, Key: "key", Peers: wireguard.Digest{Saved: "saved", Live: "live"}})
}

// Half a report would read as a node that lacks the other half.
func TestAProbeThatIsCutShortGivesNoFacts(t *testing.T) {
	whole, dropped := tabbed(report), errors.New("the connection dropped")
	for end := range len(whole) {
		if f, err := answering(whole[:end], dropped).Observe(t.Context()); f != nil || !errors.Is(err, dropped) {
			t.Fatalf("cut at %d: got %v, %v", end, f, err)
		}
		if _, err := answering(whole[:end], nil).Observe(t.Context()); err == nil && end <= strings.Index(whole, "aarch64") {
			t.Errorf("%q passes for a machine", whole[:end])
		}
	}
}

func TestASlowProbeIsNoClockSkew(t *testing.T) {
	for clock, want := range map[int]time.Duration{1000: 0, 1300: 0, 1600: 0, 999: time.Second, 1900: 5 * time.Minute} {
		f, err := parseFacts(tabbed(fmt.Sprintf("clock|%d\nos|debian|13\nmachine|x86_64\n", clock)), time.Unix(1000, 9e8), time.Unix(1600, 0))
		if err != nil || f.Skew != want {
			t.Errorf("clock %d: got %+v (%v), want a skew of %s", clock, f, err, want)
		}
	}
}

func TestReadTellsEmptyFromAbsent(t *testing.T) {
	paths := []string{"/a", "/absent", "/empty"}
	got, err := answering("YQ==\n-\n\n", nil).Read(t.Context(), paths)
	equal(t, err, nil)
	equal(t, got, [][]byte{{'a'}, nil, {}})
	for _, out := range []string{"YQ==\n-\n", "YQ=\n-\n\n"} {
		if _, err := answering(out, nil).Read(t.Context(), paths); err == nil {
			t.Errorf("%q was accepted", out)
		}
	}
}
