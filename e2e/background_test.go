//go:build lab

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"

	"k8s.io/client-go/tools/clientcmd"
)

// background is an hk that runs until it is stopped.
type background struct {
	cmd *exec.Cmd
	// log has both of its streams.
	log  string
	wait func() int
}

func (o *operator) start(args ...string) *background {
	o.Helper()
	log, err := os.CreateTemp(o.home, args[0]+"-*.log")
	labCheck(o.T, err)
	b := &background{cmd: o.command(context.Background(), "hk", args...), log: log.Name()}
	b.cmd.Stdout, b.cmd.Stderr = log, log
	labCheck(o.T, b.cmd.Start())
	b.wait = sync.OnceValue(func() int { _, _ = b.cmd.Wait(), log.Close(); return b.cmd.ProcessState.ExitCode() })
	o.Cleanup(func() {
		if b.stop(syscall.SIGKILL); o.Failed() {
			o.Logf("hk %s said:\n%s", args, tail(b.said(), 40))
		}
	})
	return b
}

// stop returns the exit code.
func (b *background) stop(signal syscall.Signal) int {
	_ = b.cmd.Process.Signal(signal)
	return b.wait()
}

func (b *background) said() string {
	text, _ := os.ReadFile(b.log)
	return string(text)
}

// says waits for a line with all of the words, and returns it.
func (o *operator) says(b *background, words ...string) (found string) {
	o.Helper()
	o.eventually(fmt.Sprintf("a line with %q", words), func() error {
	lines:
		for line := range strings.Lines(b.said()) {
			for _, word := range words {
				if !strings.Contains(line, word) {
					continue lines
				}
			}
			found = line
			return nil
		}
		return fmt.Errorf("there is only:\n%s", tail(b.said(), 20))
	})
	return found
}

// tunnel starts one, which kubectl then uses.
func (o *operator) tunnel() *background {
	o.Helper()
	b := o.start("cluster", "tunnel", o.name, "-o", "json")
	var result struct{ Path string }
	labCheck(o.T, json.Unmarshal([]byte(o.says(b, "127.0.0.1", "path")), &result))
	config, err := clientcmd.LoadFromFile(result.Path)
	labCheck(o.T, err)
	labCheck(o.T, clientcmd.WriteToFile(*config, o.kubeconfig()))
	return b
}
