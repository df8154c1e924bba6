package release

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

// wantError checks that err mentions want, or is nil if want is empty.
func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("got the error %v, want %q", err, want)
	}
}

func TestResolveKubernetes(t *testing.T) {
	oldest, newest := minors()[0], minors()[len(minors())-1]
	line, future := fmt.Sprint("1.", oldest.number), fmt.Sprint("1.", newest.number+1)
	for _, c := range []struct {
		asked         string
		untested      bool
		want, problem string
	}{
		{asked: "", want: fmt.Sprintf("1.%d.%d", newest.number, newest.patch)},
		{asked: "v1.34.3", want: "1.34.3"},
		{asked: "1.34.3", want: "1.34.3"},
		{asked: "1.34.0", want: "1.34.0"},
		{asked: "1.34.99", want: "1.34.99"},
		{asked: line, want: fmt.Sprintf("%s.%d", line, oldest.patch)},
		{asked: fmt.Sprint("1.", oldest.number-1), untested: true, problem: "too old"},
		{asked: future + ".1", problem: "--allow-untested-version"},
		{asked: future + ".1", untested: true, want: future + ".1"},
		{asked: future, untested: true, problem: "name one"},
		{asked: "latest", problem: "not a Kubernetes version"},
		{asked: "1", problem: "not a Kubernetes version"},
		{asked: "2.34.0", problem: "not a Kubernetes version"},
		{asked: "1.34.0-rc.1", problem: "not a Kubernetes version"},
		{asked: "1.34.x", problem: "not a Kubernetes version"},
		{asked: "1.34.3.1", problem: "not a Kubernetes version"},
	} {
		t.Run(c.asked, func(t *testing.T) {
			got, err := Resolve(Versions{Kubernetes: c.asked}, c.untested)
			wantError(t, err, c.problem)
			if got.Kubernetes != c.want {
				t.Errorf("got %q, want %q", got.Kubernetes, c.want)
			}
		})
	}
}

// Resolve finds a line by its distance from the oldest, so a gap in the table would shift the rest.
func TestEveryLineGetsItsOwnImagesAndEnd(t *testing.T) {
	for _, line := range minors() {
		v, err := Resolve(Versions{Kubernetes: fmt.Sprint("1.", line.number)}, false)
		if err != nil || v.Minor() != line.number || v.CoreDNS != line.coreDNS || v.Pause != line.pause {
			t.Errorf("%+v resolves to %+v (%v)", line, v, err)
		}
		end, err := time.Parse(time.DateOnly, line.endOfLife)
		wantError(t, err, "")
		if last, next := v.EndOfLife(end), v.EndOfLife(end.AddDate(0, 0, 1)); last != "" || !strings.Contains(next, line.endOfLife) {
			t.Errorf("1.%d warns %q on its last day and %q on the next", line.number, last, next)
		}
	}
}

func TestOverridesLeaveTheRestToTheTable(t *testing.T) {
	want, _ := Resolve(Versions{}, false)
	want.Etcd, want.Runc = "3.5.1", "1.2.3"
	if got, err := Resolve(Versions{Etcd: "v3.5.1", Runc: "1.2.3"}, false); err != nil || got != want {
		t.Errorf("got %+v (%v), want %+v", got, err, want)
	}
}

func TestSatisfy(t *testing.T) {
	running := Versions{Kubernetes: "1.34.12", Etcd: "3.6.5"}
	for asked, want := range map[Versions]bool{
		{}: true, {Kubernetes: "1.34"}: true, {Kubernetes: "v1.34.12", Etcd: "v3.6.5"}: true,
		{Kubernetes: "1.3"}: false, {Kubernetes: "1.34.1"}: false, {Kubernetes: "1.35", Etcd: "3.6.5"}: false, {Etcd: "3.6.6"}: false,
	} {
		if running.Satisfy(asked) != want {
			t.Errorf("%+v: want %t", asked, want)
		}
	}
}

func TestAtLeastComparesNumbers(t *testing.T) {
	got := Versions{Runc: "1.9.0", Etcd: "3.6.10"}.AtLeast(Versions{Runc: "1.10.0", Etcd: "3.6.9"})
	if want := (Versions{Runc: "1.10.0", Etcd: "3.6.10"}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func resolved(t *testing.T, asked Versions) Versions {
	t.Helper()
	v, err := Resolve(asked, false)
	wantError(t, err, "")
	return v
}

func TestUpgradeSkew(t *testing.T) {
	for _, c := range []struct{ kubernetes, etcdFrom, etcdTo, problem string }{
		{"1.34.3", "3.5.26", "3.5.26", ""},
		{"1.34.10", "3.5.26", "3.5.26", ""},
		{"1.35.0", "3.5.26", "3.6.0", ""},
		{"1.34.3", "3.5.26", "3.5.25", ""},
		{"1.34.3", "3.6.11", "3.7.0", ""},
		{"1.34.2", "3.5.26", "3.5.26", "Kubernetes cannot be downgraded"},
		{"1.33.9", "3.5.26", "3.5.26", "Kubernetes cannot be downgraded"},
		{"1.34.3", "3.6.5", "3.5.26", "etcd cannot be downgraded"},
		{"1.34.3", "3.5.26", "3.7.0", "go to 3.6 first"},
		{"1.34.3", "3.5.26", "4.5.0", "etcd cannot skip"},
		{"1.34.3", "3.5.25", "3.6.18", "set components.etcd to 3.5.26"},
		{"1.34.3", "3.6.10", "3.7.0", "set components.etcd to 3.6.11"},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			_, err := Path(resolved(t, Versions{Kubernetes: "1.34.3", Etcd: c.etcdFrom}), resolved(t, Versions{Kubernetes: c.kubernetes, Etcd: c.etcdTo}))
			wantError(t, err, c.problem)
		})
	}
}

func TestAPathHasEachMinorAtItsNewestPatch(t *testing.T) {
	to := resolved(t, Versions{Kubernetes: "1.37.1"})
	want := []Versions{resolved(t, Versions{Kubernetes: "1.35"}), resolved(t, Versions{Kubernetes: "1.36"}), to}
	if got, err := Path(resolved(t, Versions{Kubernetes: "1.34.3"}), to); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %+v (%v), want %+v", got, err, want)
	}
}

func TestComponentsThatAreTooOld(t *testing.T) {
	for asked, problem := range map[Versions]string{
		{Kubernetes: "1.34", Containerd: "2.0.6"}:  "",
		{Kubernetes: "1.36", Containerd: "2.1.9"}:  "set components.containerd to 2.2.0 or later",
		{Kubernetes: "1.33", Containerd: "1.7.30"}: "set components.containerd to 2.0.4 or later",
		{Etcd: "3.4.37"}: "set components.etcd to 3.5.24 or later",
		{Runc: "1.0.3"}:  "set components.runc to 1.1.0 or later",
		{CNI: "0.9.1"}:   "set components.cni to 1.0.0 or later",
	} {
		wantError(t, resolved(t, asked).Check(), problem)
	}
	for _, line := range minors() {
		wantError(t, resolved(t, Versions{Kubernetes: line.newest()}).Check(), "")
	}
}
