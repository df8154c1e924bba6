package release

import (
	"fmt"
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

func TestUpgradeSkew(t *testing.T) {
	for _, c := range []struct{ kubernetes, etcd, problem string }{
		{"1.34.3", "3.5.9", ""},
		{"1.34.10", "3.5.9", ""},
		{"1.35.0", "3.6.0", ""},
		{"1.34.3", "3.5.8", ""},
		{"1.34.2", "3.5.9", "Kubernetes cannot be downgraded"},
		{"1.33.9", "3.5.9", "Kubernetes cannot be downgraded"},
		{"1.36.0", "3.5.9", "go to 1.35 first"},
		{"1.34.3", "3.4.30", "etcd cannot be downgraded"},
		{"1.34.3", "3.7.0", "go to 3.6 first"},
		{"1.34.3", "4.5.0", "etcd cannot skip"},
	} {
		t.Run(c.kubernetes+" "+c.etcd, func(t *testing.T) {
			wantError(t, CheckUpgrade(Versions{Kubernetes: "1.34.3", Etcd: "3.5.9"}, Versions{Kubernetes: c.kubernetes, Etcd: c.etcd}), c.problem)
		})
	}
}
