//go:build lab

package e2e

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
)

// TestHA follows one cluster with isolated etcd through its life.
func TestHA(t *testing.T) {
	o := newOperator(t, "ha")
	master, worker := o.node("master", 1), o.node("worker", 1)

	o.step("create", func(o *operator) {
		o.contains(o.must("create", o.name, "--ha", "--isolated-etcd"), "a month", o.keyPath(), "hk cluster kubeconfig")
		s := o.settled(3, 3, 1)
		o.login()
		for _, name := range append(s.with("master"), worker) {
			o.equal(name, o.kubectl("get", "node", name, "-o", `jsonpath={.status.conditions[?(@.type=="Ready")].status} {.status.addresses[?(@.type=="InternalIP")].address}`),
				"True "+s.node(name).MeshAddress)
		}
		o.equal("bootstrap tokens", o.kubectl("get", "secrets", "-A", "-o", "name"), "")
		o.contains(o.exits(2, "create", o.name, "--ha", "--isolated-etcd"), "exists already")
	})
	o.step("pods talk, and not in clear", func(o *operator) { o.podsAreEncrypted(master, worker) })
	o.step("kubeconfigs", (*operator).kubeconfigs)
	o.step("only SSH, WireGuard and the API answer", func(o *operator) { o.exposure("on-" + worker) })
	o.step("the token and the first host keys are nowhere", (*operator).secretsStayHome)
	o.step("add-worker loses no packet", func(o *operator) { o.addWorkerDuringPing(master, worker) })

	w := o.startWriting(worker)
	for i, fault := range [][2]string{{"stop", "start"}, {"cut", "mend"}} {
		o.step("master 1: "+fault[0], func(o *operator) {
			o.machine(fault[0], master)
			o.writesGoOn(w)
			s, code := o.status()
			if code != 3 || s.Healthy || s.node(master).Ready || !s.node(worker).Ready {
				o.Fatalf("status exited %d: %+v", code, s)
			}
			o.login()
			o.kubectl("get", "nodes")
			o.equal("master-ip", strings.TrimSpace(o.must("master-ip")), s.node(o.node("master", 2)).Address)
			o.contains(o.must("add-worker"), "Warning: "+master)

			o.machine(fault[1], master)
			o.awaitHealthy()
			o.contains(o.exits(3, "plan", "--exit-code"), master, "peers")
			o.must("apply")
			o.on(master, "ping -c 1 -w 30 "+o.settled(3, 3, 3+i).node(o.node("worker", 3+i)).MeshAddress)
		})
	}
	o.finish(w)

	o.step("every node reboots at once, without hk", func(o *operator) {
		var boots sync.WaitGroup
		for _, verb := range []string{"stop", "start"} {
			for _, m := range o.machines() {
				boots.Go(func() {
					if out, code := labRun(o.T, "", "machine", verb, m.Name); code != 0 {
						o.Errorf("%s %s: %s", verb, m.Name, out)
					}
				})
			}
			boots.Wait()
		}
		began := time.Now()
		o.servePod("after-reboot", o.node("worker", 2), os.Getenv("HK_LAB_IMAGE"))
		o.fetches("after-reboot", "on-"+master)
		o.Logf("a new pod reached a Service %.0f s after the power came back", time.Since(began).Seconds())
		o.awaitHealthy()
		o.settled(3, 3, 4)
	})
	o.step("delete", (*operator).deleteOnlyOurs)
}

func (o *operator) podsAreEncrypted(a, b string) {
	path := filepath.Join(o.home, "bridge.pcap")
	capture := o.command(o.Context(), "tcpdump", "-i", "br0", "-Z", "root", "-U", "--immediate-mode", "-B", "65536", "-s", "1600", "-w", path, "not portrange 4000-4002")
	stderr, err := capture.StderrPipe()
	labCheck(o.T, err)
	labCheck(o.T, capture.Start())
	line, _ := bufio.NewReader(stderr).ReadString('\n')
	o.contains(line, "listening on br0")

	o.podsTalk(a, b)
	o.contains(o.kubectl("logs", "on-"+b), "serving")
	// What leaves the cluster is not encrypted, which shows that the capture can see.
	s, _ := o.status()
	o.equal("a pod's address outside", o.kubectl("exec", "on-"+b, "--", "wget", "-qO-", "http://"+os.Getenv("HK_LAB_GATEWAY")+"/?seen-in-clear"), s.node(b).Address)

	var packets []byte
	o.eventually("the capture", func() (err error) {
		if packets, err = os.ReadFile(path); err == nil && !bytes.Contains(packets, []byte("seen-in-clear")) {
			err = fmt.Errorf("%d bytes lack the request to the gateway", len(packets))
		}
		return err
	})
	labCheck(o.T, capture.Process.Signal(os.Interrupt))
	_ = capture.Wait()
	if carried(packets) < 10<<20 || bytes.Contains(packets, []byte(secretText)) || bytes.Contains(packets, make([]byte, 1000)) {
		o.Fatalf("want the pods' transfers in the capture (%d bytes), and none of it in clear", carried(packets))
	}
}

// carried adds up the packets of a pcap file, which holds only the start of those that the sender had batched.
func carried(pcap []byte) (total int) {
	const fileHeader, packetHeader = 24, 16
	for at := fileHeader; at+packetHeader <= len(pcap); at += packetHeader + int(binary.NativeEndian.Uint32(pcap[at+8:])) {
		total += int(binary.NativeEndian.Uint32(pcap[at+12:]))
	}
	return total
}

func (o *operator) kubeconfigs() {
	o.write(".kube/config", "apiVersion: v1\r\nkind: Config\r\ncurrent-context: mine\r\ncontexts:\r\n- {name: mine, context: {cluster: x, user: x}}\r\n")
	o.must("kubeconfig", "--merge")
	o.contains(o.run("", "kubectl", "config", "get-contexts", "-o", "name").stdout, "mine\n", "hk-ha\n", "hk-"+o.node("master", 3))
	o.equal("the current context", o.run("", "kubectl", "config", "current-context").stdout, "mine\n")
	labCheck(o.T, o.run("", "kubectl", "--context", "hk-"+o.node("master", 3), "get", "nodes").err())
	if own := o.must("kubeconfig", "--print") + o.kubectl("auth", "whoami"); strings.Contains(own, "insecure") || strings.Contains(own, "system:masters") {
		o.Fatalf("the kubeconfig skips verification, or is system:masters:\n%s", own)
	}

	as := func(file string, args ...string) result {
		return o.run("", "kubectl", append([]string{"--kubeconfig", file}, args...)...)
	}
	o.must("kubeconfig", "--user", "ada", "--group", "developers", "--ttl", "1h", "--out", "ada.yaml")
	o.contains(as("ada.yaml", "auth", "whoami").stdout, "ada", "developers")
	o.contains(as("ada.yaml", "get", "secrets").stderr, "Forbidden")
	o.must("kubeconfig", "--user", "brief", "--ttl", "1s", "--out", "brief.yaml")
	o.eventually("the credential to expire", func() error {
		if r := as("brief.yaml", "auth", "whoami"); !strings.Contains(r.stderr, "Unauthorized") {
			return fmt.Errorf("%+v", r)
		}
		return nil
	})
	o.contains(o.exits(2, "kubeconfig", "--user", "eve", "--group", "system:masters"), "system:masters")
}

// exposure takes the cloud firewall off, and tries every port that something listens on.
func (o *operator) exposure(service string) {
	nodePort := o.kubectl("get", "service", service, "-o", "jsonpath={.spec.ports[0].nodePort}")
	s, _ := o.status()
	o.contains(o.on(o.node("master", 2), "curl -fsS -m 5 http://"+s.node(o.node("worker", 1)).MeshAddress+":"+nodePort), secretText)

	firewalls, err := cloud().Firewall.AllWithOpts(o.Context(), hcloud.FirewallListOpts{ListOpts: hcloud.ListOpts{LabelSelector: "hk/cluster=" + o.name}})
	labCheck(o.T, err)
	actions, _, err := cloud().Firewall.RemoveResources(o.Context(), firewalls[0], firewalls[0].AppliedTo)
	labCheck(o.T, err)
	labCheck(o.T, cloud().Action.WaitFor(o.Context(), actions...))

	var probes sync.WaitGroup
	for _, m := range o.machines() {
		ports := strings.Fields(nodePort + " " + o.on(m.Name, `ss -Hltn | awk '{ sub(".*:", "", $4); print $4 }' | sort -u`))
		for _, address := range []string{m.Address, m.IPv6} {
			for _, text := range ports {
				probes.Go(func() {
					var port int
					_, _ = fmt.Sscan(text, &port)
					want := port == 22 || port == 6443
					// One that should answer gets more tries, since a busy machine can be slow.
					got := labAnswers(address, port)
					for try := 0; want && !got && try < 2; try++ {
						got = labAnswers(address, port)
					}
					if got != want {
						o.Errorf("%s, %s port %d: answers = %v", m.Name, address, port, got)
					}
				})
			}
		}
	}
	probes.Wait()
	o.contains(o.exits(3, "plan", "--exit-code"), "firewall")
	o.must("apply")
	o.must("plan", "--exit-code")
}

func (o *operator) secretsStayHome() {
	token := os.Getenv("HCLOUD_TOKEN")
	for _, m := range o.machines() {
		data, err := faults().UserData(o.Context(), m.Name)
		labCheck(o.T, err)
		o.contains(data, "ed25519_public")
		if strings.Contains(data, token) || strings.Contains(data, strings.Fields(o.on(m.Name, "cat /etc/ssh/ssh_host_ed25519_key.pub"))[1]) {
			o.Errorf("the user data of %s holds the token, or its host key", m.Name)
		}
		if r := o.run(token, "hk-lab", "machine", "exec", m.Name, "--", "grep", "-rlFs", "-D", "skip", "-f", "-", "/etc", "/root", "/run/hk", "/var/log", "/var/lib/hk", "/var/lib/cloud"); r.stdout != "" {
			o.Errorf("%s has the token in %s", m.Name, r.stdout)
		}
	}
	o.equal("local files with a secret", o.run(token+"\nPRIVATE KEY", "grep", "-rlF", "-f", "-", o.hkHome()).stdout, o.keyPath()+"\n")
}

func (o *operator) addWorkerDuringPing(a, b string) {
	keys := func() string { return o.on(a, "wg show wg0 public-key; wg show wg0 peers") }
	before := keys()
	s, _ := o.status()
	// The ping ends by count, so that no packet is on its way when it does.
	o.on(a, fmt.Sprintf(`systemd-run -q --unit pings bash -c 'until [[ -e /run/enough ]]; do ping -qn -c 20 -i 0.05 -W 10 %s; done >/run/pings'`, s.node(b).MeshAddress))
	var events []struct{ Node, Step, Status string }
	r := o.hk("cluster", "add-worker", "-o", "json")
	labCheck(o.T, r.err())
	labCheck(o.T, json.Unmarshal([]byte("["+strings.ReplaceAll(strings.TrimSpace(r.stdout), "\n", ",")+"]"), &events))
	for _, e := range events {
		if e.Status == "started" && e.Node != "" && e.Node != o.node("worker", 2) && e.Step != "peers" {
			o.Errorf("add-worker ran %q on %s", e.Step, e.Node)
		}
	}

	pings := o.on(a, "touch /run/enough; while systemctl -q is-active pings; do sleep 0.2; done; grep transmitted /run/pings")
	if rounds := strings.Count(pings, "transmitted"); rounds < 3 || strings.Count(pings, " 20 received") != rounds {
		o.Fatalf("packets were lost:\n%s", pings)
	}
	o.contains(keys(), strings.Fields(before)...)
	o.settled(3, 3, 2)
	o.podsTalk(o.node("worker", 2), b)
}

func (o *operator) deleteOnlyOurs() {
	ctx := o.Context()
	// It has the cluster's name in its own name and label, but not the id.
	foreign, _, err := cloud().Server.Create(ctx, hcloud.ServerCreateOpts{
		Name: o.node("worker", 99), ServerType: &hcloud.ServerType{Name: "cx23"}, Image: &hcloud.Image{Name: "debian-13"},
		Labels: map[string]string{"hk/cluster": o.name},
	})
	labCheck(o.T, err)
	firewall, _, err := cloud().Firewall.Create(ctx, hcloud.FirewallCreateOpts{Name: "somebody-elses"})
	labCheck(o.T, err)

	o.contains(o.exits(2, "delete", o.name), "--yes")
	stranger := *o
	stranger.env = []string{"HCLOUD_TOKEN=" + os.Getenv("HK_LAB_OTHER_TOKEN")}
	o.contains(stranger.exits(2, "delete", o.name, "--yes"), "another")
	o.contains(stranger.exits(2, "apply"), "another")
	o.must("delete", o.name, "--yes")

	if left := o.machines(); len(left) != 1 || left[0].Name != foreign.Server.Name {
		o.Fatalf("want only the foreign server left: %v", left)
	}
	_, err = cloud().Firewall.Delete(ctx, firewall.Firewall)
	labCheck(o.T, err)
	ours := hcloud.ListOpts{LabelSelector: "hk/cluster=" + o.name}
	firewalls, err := cloud().Firewall.AllWithOpts(ctx, hcloud.FirewallListOpts{ListOpts: ours})
	labCheck(o.T, err)
	keys, err := cloud().SSHKey.AllWithOpts(ctx, hcloud.SSHKeyListOpts{ListOpts: ours})
	labCheck(o.T, err)
	groups, err := cloud().PlacementGroup.AllWithOpts(ctx, hcloud.PlacementGroupListOpts{ListOpts: ours})
	labCheck(o.T, err)
	if len(firewalls)+len(keys)+len(groups) > 0 {
		o.Fatalf("left: %d firewalls, %d keys, %d placement groups", len(firewalls), len(keys), len(groups))
	}
	o.equal("the list", strings.TrimSpace(o.must("list", "-o", "json")), "[]")
}
