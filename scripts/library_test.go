package scripts

import (
	"bufio"
	"os/exec"
	"strconv"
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
