package scripts

import (
	"bufio"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

func TestStopKubeletKillsOnlyWhatDoesNotEnd(t *testing.T) {
	for onTerm, want := range map[string]syscall.Signal{"-": syscall.SIGTERM, "": syscall.SIGKILL} {
		apiServer := exec.CommandContext(t.Context(), "bash", "-c", `trap "$0" TERM; echo ready; exec sleep 600`, onTerm)
		stdout, err := apiServer.StdoutPipe()
		if err != nil {
			t.Fatal(err)
		}
		if err := apiServer.Start(); err != nil {
			t.Fatal(err)
		}
		bufio.NewScanner(stdout).Scan()
		ended := make(chan error, 1)
		go func() { ended <- apiServer.Wait() }()

		script := Library + `
systemctl() { :; }
pgrep() { [[ $2 == *apiserver* ]] && echo "$0"; }
grace=1 stop_kubelet`
		if out, err := exec.CommandContext(t.Context(), "bash", "-euc", script, strconv.Itoa(apiServer.Process.Pid)).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		if err := <-ended; err == nil || err.Error() != "signal: "+want.String() {
			t.Errorf("the API server ended with %v, want %v", err, want)
		}
	}
}

func TestTheCgroupOptOutHidesNoOtherFinding(t *testing.T) {
	const cgroups = "\t[ERROR SystemVerification]: cgroups v1 support is deprecated and will be removed\n"
	for findings, want := range map[string]string{
		"":      "ran: join --config file\n",
		cgroups: "ran: join --config file --ignore-preflight-errors SystemVerification\n",
		cgroups + "\t[ERROR SystemVerification]: missing required cgroups: memory\n": "missing required cgroups: memory",
		cgroups + "\t[ERROR Port-10250]: Port 10250 is in use\n":                     "Port 10250 is in use",
		"no such file": "no such file",
	} {
		script := Library + `
kubeadm() { if [[ $2 == phase ]]; then printf %s "$0"; [[ -z $0 ]]; else echo "ran: $*"; fi; }
cgroup_v1=yes run_kubeadm join file`
		out, err := exec.CommandContext(t.Context(), "bash", "-euc", script, findings).CombinedOutput()
		if runs := strings.HasPrefix(want, "ran:"); !strings.Contains(string(out), want) || (err == nil) != runs || strings.Contains(string(out), "ran:") != runs {
			t.Errorf("with the findings %q: got %q (%v), want %q", findings, out, err, want)
		}
	}
}

func TestKubeadmIsTriedAgainOnlyIfContainerdWasLate(t *testing.T) {
	const late = "\t[ERROR CRI]: could not connect to the container runtime: rpc error: code = DeadlineExceeded desc = context deadline exceeded"
	for _, c := range []struct {
		name, cgroupV1, failure string
		failures, pauses        int
		joins                   bool
	}{
		{name: "in time", joins: true},
		{name: "late twice", failure: late, failures: 2, pauses: 2, joins: true},
		{name: "late on cgroup v1", cgroupV1: "yes", failure: late, failures: 2, pauses: 2, joins: true},
		{name: "always late", failure: late, failures: 99, pauses: 5},
		{name: "an image that it did not see", failure: "Failed to get image status: code = DeadlineExceeded\n\t[ERROR ImagePull]: failed to pull image etcd: 403", failures: 1, pauses: 1, joins: true},
		{name: "a slow registry", failure: "\t[ERROR ImagePull]: failed to pull image etcd: code = DeadlineExceeded", failures: 1},
		{name: "another finding", failure: "\t[ERROR Port-10250]: Port 10250 is in use", failures: 1},
		{name: "late after the checks", failure: "error execution phase kubelet-start: code = DeadlineExceeded", failures: 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			script := Library + `
pauses=0 failure=$0 failures=$1 cgroup_v1=$2
sleep() { pauses=$((pauses + 1)) && echo paused; }
kubeadm() { if ((pauses < failures)); then printf %s "$failure" >&2 && false; elif [[ $2 != phase ]]; then echo joined; fi; }
run_kubeadm join file`
			raw, err := exec.CommandContext(t.Context(), "bash", "-euc", script, c.failure, strconv.Itoa(c.failures), c.cgroupV1).CombinedOutput()
			out := string(raw)
			if (err == nil) != c.joins || strings.Contains(out, "joined") != c.joins || strings.Count(out, "paused") != c.pauses || !strings.Contains(out, c.failure) {
				t.Errorf("got %q (%v), want the failure shown, %d pauses, and joined=%t", out, err, c.pauses, c.joins)
			}
		})
	}
}

func TestAResetWaitsForABusyContainerdButNotForADeadOne(t *testing.T) {
	for code, want := range map[string]int{"DeadlineExceeded": 2, "Unavailable": 1} {
		script := Library + `
sleep() { idle=yes; }
kubeadm() { echo ran; [[ ${idle-} ]] || echo "[reset] Failed to remove containers: rpc error: code = $0" >&2; }
reset_node`
		out, err := exec.CommandContext(t.Context(), "bash", "-euc", script, code).CombinedOutput()
		if err != nil || strings.Count(string(out), "ran\n") != want {
			t.Errorf("%s: got %q (%v), want %d runs", code, out, err, want)
		}
	}
}
