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
