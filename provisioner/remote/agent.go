package remote

import (
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

const (
	agentSource      = "ssh-agent"
	agentListTimeout = 5 * time.Second
	// Signing may wait for a confirmation or a touch.
	agentSignTimeout = 15 * time.Second
)

// agentIdentities lists an agent's keys.
func agentIdentities(socket string) ([]identity, error) {
	if socket == "" || socket == "none" {
		return nil, nil
	}
	keys, err := askAgent(socket, agentListTimeout, agent.ExtendedAgent.List)
	var identities []identity
	for _, key := range keys {
		if public, err := ssh.ParsePublicKey(key.Blob); err == nil {
			identities = append(identities, identity{agentSigner{socket, public}, agentSource})
		}
	}
	return identities, err
}

// askAgent connects for one request, so that Keys holds nothing open.
func askAgent[T any](socket string, timeout time.Duration, ask func(agent.ExtendedAgent) (T, error)) (answer T, err error) {
	var conn io.ReadWriteCloser
	if strings.HasPrefix(socket, `\\.\pipe\`) {
		conn, err = os.OpenFile(socket, os.O_RDWR, 0)
	} else {
		conn, err = net.DialTimeout("unix", socket, timeout)
	}
	if err != nil {
		return answer, fmt.Errorf("reach ssh-agent: %w", err)
	}
	defer func() { _ = conn.Close() }()
	defer time.AfterFunc(timeout, func() { _ = conn.Close() }).Stop()
	// With Close hidden the client never reads while it writes, which a Windows
	// pipe would not survive.
	return ask(agent.NewClient(struct{ io.ReadWriter }{conn}))
}

// agentSigner is an ssh.AlgorithmSigner for a key that an agent holds.
type agentSigner struct {
	socket string
	key    ssh.PublicKey
}

func (s agentSigner) PublicKey() ssh.PublicKey { return s.key }

func (s agentSigner) Sign(rand io.Reader, data []byte) (*ssh.Signature, error) {
	return s.SignWithAlgorithm(rand, data, "")
}

func (s agentSigner) SignWithAlgorithm(_ io.Reader, data []byte, algorithm string) (*ssh.Signature, error) {
	var flags agent.SignatureFlags
	switch algorithm {
	case ssh.KeyAlgoRSASHA256:
		flags = agent.SignatureFlagRsaSha256
	case ssh.KeyAlgoRSASHA512:
		flags = agent.SignatureFlagRsaSha512
	}
	return askAgent(s.socket, agentSignTimeout, func(a agent.ExtendedAgent) (*ssh.Signature, error) {
		return a.SignWithFlags(s.key, data, flags)
	})
}
