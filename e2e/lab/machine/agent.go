//go:build linux

package machine

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/gofrs/flock"
)

// An Agent is the socket of QEMU's guest agent, which runs commands on a VM without its network.
type Agent string

// Result is how a command ended.
type Result struct {
	Exited    bool   `json:"exited"`
	ExitCode  int    `json:"exitcode"`
	Signal    int    `json:"signal"`
	Stdout    []byte `json:"out-data"`
	Stderr    []byte `json:"err-data"`
	Truncated bool   `json:"out-truncated"`
}

// agentTimeout bounds one call. An agent that takes longer is not running.
const agentTimeout = 30 * time.Second

// Run runs a command as root, and returns its output once it has ended.
func (a Agent) Run(ctx context.Context, args []string, stdin []byte) (Result, error) {
	type process struct {
		PID int `json:"pid"`
	}
	// By way of env, so that a missing program exits 127 as in a shell.
	started, err := call[process](ctx, a, "guest-exec", struct {
		Path    string   `json:"path"`
		Args    []string `json:"arg"`
		Stdin   []byte   `json:"input-data,omitempty"`
		Capture bool     `json:"capture-output"`
	}{"/usr/bin/env", append([]string{"--", "HOME=/root"}, args...), stdin, true})
	var result Result
	// The agent logs each poll, which takes much of an emulated processor.
	for pause := 200 * time.Millisecond; err == nil && !result.Exited; pause = min(pause*5/4, time.Second) {
		time.Sleep(pause)
		result, err = call[Result](ctx, a, "guest-exec-status", started)
	}
	if result.Signal != 0 {
		result.ExitCode = 128 + result.Signal
	}
	if result.Truncated {
		err = errors.New("the command wrote more than the guest agent holds")
	}
	return result, err
}

// call has the socket to itself for one request, since QEMU serves one client at a time.
func call[Reply, Arguments any](ctx context.Context, a Agent, name string, arguments Arguments) (Reply, error) {
	var reply struct {
		ID     int64
		Return Reply
		Error  *struct{ Desc string }
	}
	lock := flock.New(string(a) + ".lock")
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return reply.Return, err
	}
	defer func() { _ = lock.Close() }()
	conn, err := new(net.Dialer).DialContext(ctx, "unix", string(a))
	if err != nil {
		return reply.Return, fmt.Errorf("reach the guest agent: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, agentTimeout)
	defer cancel()
	defer func() { _ = conn.Close() }()
	context.AfterFunc(ctx, func() { _ = conn.Close() })

	id := time.Now().UnixNano()
	request, err := json.Marshal(struct {
		ID        int64     `json:"id"`
		Execute   string    `json:"execute"`
		Arguments Arguments `json:"arguments"`
	}{id, name, arguments})
	if err != nil {
		return reply.Return, err
	}
	// The first byte resets the agent's parser. Answers to it, and to callers who gave up, are passed over.
	_, err = conn.Write(append([]byte{0xff}, request...))
	for lines := bufio.NewReader(conn); err == nil; {
		var line []byte
		var head struct{ ID int64 }
		if line, err = lines.ReadBytes('\n'); json.Unmarshal(line, &head) != nil || head.ID != id {
			continue
		}
		if err := json.Unmarshal(line, &reply); err != nil || reply.Error == nil {
			return reply.Return, err
		}
		err = errors.New(reply.Error.Desc)
	}
	return reply.Return, fmt.Errorf("ask the guest agent: %w", errors.Join(ctx.Err(), err))
}
