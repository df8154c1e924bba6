//go:build lab

package e2e

import (
	"context"
	"crypto/ed25519"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"golang.org/x/crypto/ssh"
)

func TestLabMachineCommands(t *testing.T) {
	const name = "lab-contract"
	address, key := labCreate(t, name)
	if err := labLogin(name+".lab", key, ssh.InsecureIgnoreHostKey()); err != nil {
		t.Fatalf("log in by name: %v", err)
	}
	if source := labShell(t, name, "curl -fsS http://"+os.Getenv("HK_LAB_GATEWAY")); source != address {
		t.Errorf("the gateway saw %s, want %s", source, address)
	}
	if _, code := labRun(t, "exit 7", "machine", "exec", name, "--", "sh"); code != 7 {
		t.Errorf("machine exec exited %d, want 7", code)
	}
	if _, code := labRun(t, "", "machine", "create", name); code == 0 {
		t.Error("a second machine got the same name")
	}

	labMust(t, "machine", "cut", name)
	if labAnswers(address, 22) || labShell(t, name, "curl -sm 1 http://"+os.Getenv("HK_LAB_GATEWAY")+"; echo $?") != "28" {
		t.Error("packets are not dropped both ways during a cut")
	}
	labMust(t, "machine", "mend", name)
	labEventually(t, "sshd after mend", func() bool { return labAnswers(address, 22) })

	labShell(t, name, "echo kept >/root/file; ip link add lost type bridge")
	labMust(t, "machine", "stop", name)
	if running, _ := labState(t, name); running || labAnswers(address, 22) {
		t.Error("a stopped machine is running")
	}
	labMust(t, "machine", "start", name)
	if got := labShell(t, name, "cat /root/file; ip -o link show type bridge"); got != "kept" {
		t.Errorf("after a power loss, want the disk kept and the network new: %s", got)
	}

	for _, reboot := range [][]string{{"machine", "reboot", name}, {"machine", "exec", name, "--", "reboot"}} {
		before := labShell(t, name, bootID)
		labRun(t, "", reboot...)
		labEventually(t, fmt.Sprint("a new boot after ", reboot), func() bool {
			after, code := labRun(t, "systemctl is-active -q ssh && "+bootID, "machine", "exec", name, "--", "sh")
			return code == 0 && after != before
		})
	}
	labRun(t, "", "machine", "exec", name, "--", "poweroff")
	labEventually(t, "poweroff", func() bool { running, _ := labState(t, name); return !running })

	labMust(t, "machine", "destroy", name)
	if _, exists := labState(t, name); exists {
		t.Error("a destroyed machine is listed")
	}
}

func TestLabStaysInItsBox(t *testing.T) {
	const name = "lab-box"
	labCreate(t, name)
	for _, family := range []string{"-4", "-6"} {
		for line := range strings.Lines(labMust(t, "exec", "--", "ip", family, "route")) {
			if !strings.Contains(line, " dev br0 ") && !strings.HasPrefix(line, "fe80:") || strings.Contains(line, "default") || strings.Contains(line, " via ") {
				t.Errorf("a route leads out of the lab: %s", line)
			}
		}
	}
	var missing *net.DNSError
	if _, err := net.DefaultResolver.LookupHost(t.Context(), "outside.test"); !errors.As(err, &missing) || !missing.IsNotFound {
		t.Errorf("a name outside the lab: %v, want not found", err)
	}
	writable := labShell(t, name, "for f in /proc/sys/vm/swappiness /sys/kernel /proc/sys/net/ipv4/ip_forward; do test ! -w $f || echo $f; done")
	if writable != "/proc/sys/net/ipv4/ip_forward" {
		t.Errorf("only the network's sysctls should be writable, got: %s", writable)
	}
	if found := labShell(t, name, "for p in wg wireguard-go nft iptables haproxy apparmor_parser ping conntrack containerd; do command -v $p; done; true"); found != "" {
		t.Errorf("the image has what hk should install: %s", found)
	}
}

func TestLabForgetsTheFlowsOfADestroyedMachine(t *testing.T) {
	o := newOperator(t, "flows")
	o.makeKey()
	old, peer := o.host("old"), o.host("peer")
	const udp = `python3 -c 'import socket; s = socket.socket(type=socket.SOCK_DGRAM); s.bind(("", 7000)); s.settimeout(10); %s'`
	send := fmt.Sprintf(udp, `s.sendto(b"hello", ("%s", 7000))`)
	undo := o.gatewayRules("nat", "chain nat { type nat hook postrouting priority 100; udp dport 7000 masquerade random; }")
	o.on(old.Name, fmt.Sprintf(send, peer.Address))
	undo()
	o.machine("destroy", old.Name)

	replacement := o.host("heir")
	o.equal("the next machine's address", replacement.Address, old.Address)
	o.on(peer.Name, "for _ in {1..20}; do "+fmt.Sprintf(send, replacement.Address)+"; sleep 0.5; done &>/dev/null &")
	o.equal("what it hears", o.on(replacement.Name, fmt.Sprintf(udp, "print(s.recv(9).decode())")), "hello")
}

func TestLabCloudServer(t *testing.T) {
	const name = "lab-cloud"
	ctx := t.Context()
	api := hcloud.NewClient(hcloud.WithEndpoint(os.Getenv("HCLOUD_ENDPOINT")), hcloud.WithToken(os.Getenv("HCLOUD_TOKEN")))
	key, _ := labKey(t)
	hostKey, hostPEM := labKey(t)

	apiKey, _, err := api.SSHKey.Create(ctx, hcloud.SSHKeyCreateOpts{Name: name, PublicKey: labPublic(key)})
	labCheck(t, err)
	labCleanup(t, func(ctx context.Context) error { _, err := api.SSHKey.Delete(ctx, apiKey); return err })
	anywhere := []net.IPNet{{IP: net.IPv4zero.To4(), Mask: net.CIDRMask(0, 32)}, {IP: net.IPv6zero, Mask: net.CIDRMask(0, 128)}}
	allow := func(port string) []hcloud.FirewallRule {
		return []hcloud.FirewallRule{{Direction: "in", Protocol: "tcp", Port: &port, SourceIPs: anywhere}}
	}
	firewall, _, err := api.Firewall.Create(ctx, hcloud.FirewallCreateOpts{Name: name, Rules: allow("22")})
	labCheck(t, err)
	labCleanup(t, func(ctx context.Context) error { _, err := api.Firewall.Delete(ctx, firewall.Firewall); return err })
	created, _, err := api.Server.Create(ctx, hcloud.ServerCreateOpts{
		Name: name, ServerType: &hcloud.ServerType{Name: "cx23"}, Image: &hcloud.Image{Name: "debian-13"},
		SSHKeys: []*hcloud.SSHKey{apiKey}, Firewalls: []*hcloud.ServerCreateFirewall{{Firewall: *firewall.Firewall}},
		UserData: fmt.Sprintf("#cloud-config\nssh_keys:\n  ed25519_private: %q\n  ed25519_public: %q\n", hostPEM, labPublic(hostKey)),
	})
	labCheck(t, err)
	labCleanup(t, func(ctx context.Context) error {
		deleted, _, err := api.Server.DeleteWithResult(ctx, created.Server)
		if err != nil {
			return err
		}
		return api.Action.WaitFor(ctx, deleted.Action)
	})

	addresses := []string{created.Server.PublicNet.IPv4.IP.String()}
	if _, err := os.Stat("/proc/sys/net/ipv6"); err == nil {
		addresses = append(addresses, created.Server.PublicNet.IPv6.IP.String()+"1")
	}
	labEventually(t, "sshd", func() bool { return labAnswers(addresses[0], 22) })
	for _, address := range addresses {
		if err := labLogin(address, key, ssh.FixedHostKey(hostKey.PublicKey())); err != nil {
			t.Fatalf("first login to %s: %v", address, err)
		}
	}
	labShell(t, name, "cloud-init status --wait --long")

	actions, _, err := api.Firewall.SetRules(ctx, firewall.Firewall, hcloud.FirewallSetRulesOpts{Rules: allow("23")})
	labCheck(t, err)
	labCheck(t, api.Action.WaitFor(ctx, actions...))
	peer, _ := labCreate(t, "lab-peer")
	for _, address := range addresses {
		probe := "curl -sm 1 http://" + net.JoinHostPort(address, "22") + "; echo $?"
		if labAnswers(address, 22) || labShell(t, "lab-peer", probe) != "28" {
			t.Errorf("the firewall let packets through to %s", address)
		}
	}
	if banner := labShell(t, name, "timeout 5 bash -c 'head -c 4 </dev/tcp/"+peer+"/22'"); banner != "SSH-" {
		t.Errorf("the firewall kept an answer out: %q", banner)
	}
}

func labRun(t T, stdin string, args ...string) (output string, code int) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 15*time.Minute) // the first VM waits for its image
	defer cancel()
	cmd := exec.CommandContext(ctx, "hk-lab", args...)
	cmd.Stdin = strings.NewReader(stdin)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(out)), cmd.ProcessState.ExitCode()
}

func labMust(t T, args ...string) string {
	t.Helper()
	out, code := labRun(t, "", args...)
	if code != 0 {
		t.Fatalf("hk-lab %q exited %d: %s", args, code, out)
	}
	return out
}

func labShell(t *testing.T, name, script string) string {
	t.Helper()
	return labMust(t, "machine", "exec", name, "--", "sh", "-c", script)
}

func labCreate(t *testing.T, name string) (address string, key ssh.Signer) {
	t.Helper()
	key, _ = labKey(t)
	file := filepath.Join(t.TempDir(), "key.pub")
	labCheck(t, os.WriteFile(file, []byte(labPublic(key)), 0o600))
	address = labMust(t, "machine", "create", name, "--authorize", file)
	t.Cleanup(func() { labRun(t, "", "machine", "destroy", name) })
	return address, key
}

func labState(t *testing.T, name string) (running, exists bool) {
	t.Helper()
	type machine struct {
		Name    string `json:"name"`
		Running bool   `json:"running"`
	}
	var machines []machine
	labCheck(t, json.Unmarshal([]byte(labMust(t, "machine", "list", "-o", "json")), &machines))
	i := slices.IndexFunc(machines, func(m machine) bool { return m.Name == name })
	return i >= 0 && machines[i].Running, i >= 0
}

func labKey(t *testing.T) (signer ssh.Signer, privatePEM []byte) {
	t.Helper()
	_, private, err := ed25519.GenerateKey(nil)
	labCheck(t, err)
	signer, err = ssh.NewSignerFromKey(private)
	labCheck(t, err)
	block, err := ssh.MarshalPrivateKey(private, "")
	labCheck(t, err)
	return signer, pem.EncodeToMemory(block)
}

func labPublic(key ssh.Signer) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key.PublicKey())))
}

func labLogin(host string, key ssh.Signer, check ssh.HostKeyCallback) error {
	client, err := ssh.Dial("tcp", net.JoinHostPort(host, "22"), &ssh.ClientConfig{
		User: "root", Auth: []ssh.AuthMethod{ssh.PublicKeys(key)}, HostKeyCallback: check, Timeout: 10 * time.Second,
	})
	if err != nil {
		return err
	}
	return client.Close()
}

func labAnswers(host string, port int) bool {
	conn, err := net.DialTimeout("tcp", net.JoinHostPort(host, fmt.Sprint(port)), 500*time.Millisecond)
	return err == nil && conn.Close() == nil
}

func labEventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func labCheck(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func labCleanup(t *testing.T, remove func(context.Context) error) {
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		if err := remove(ctx); err != nil {
			t.Errorf("clean up: %v", err)
		}
	})
}
