//go:build lab

package e2e

import (
	"fmt"
	"strings"
)

// savedPlan reviews a change in one home folder and applies it from another, as a pull request and its merge do.
func (o *operator) savedPlan(worker string) {
	undo := o.extendFile("nodes: {kubelet: {maxPods: 150}}")
	shown := o.must("plan", "-f", "cluster.yaml", "--save", "plan.json")
	o.contains(shown, "restarts something on 5 nodes, and destroys nothing")
	if strings.Count(shown, "+maxPods: 150") != 1 || strings.Contains(shown, "\n      -") {
		o.Errorf("want the new line once, and none removed:\n%s", shown)
	}
	o.contains(o.exits(2, "plan", "-f", "cluster.yaml", "--save", "cluster.yaml"), "is not a saved plan")

	apply := []string{"apply", "-f", o.home + "/cluster.yaml", "--plan", o.home + "/plan.json", "-o", "json"}
	o.on(worker, "cp /etc/hk/haproxy.cfg /root; echo '# by hand' >>/etc/hk/haproxy.cfg")
	o.contains(o.colleague().exits(2, apply...), `"exitCode":2`, "no longer the saved one", "-# by hand")
	o.on(worker, "cat /root/haproxy.cfg >/etc/hk/haproxy.cfg; rm /root/haproxy.cfg")
	lines := strings.Split(strings.TrimSpace(o.colleague().hk(append([]string{"cluster"}, apply...)...).stdout), "\n")
	o.contains(lines[len(lines)-1], fmt.Sprintf(`"status":"result","exitCode":0,"cluster":%q,"changed":true`, o.name))
	o.must("plan", "-f", "cluster.yaml", "--exit-code")
	o.contains(o.exits(2, apply...), "no longer the saved one")
	undo()
	o.applyFile()

	full := o.run("", "sh", "-c", "hk cluster plan >/dev/full")
	o.contains(fmt.Sprint(full.code, " ", full.stderr), "1 Error: ", "no space left")
	o.contains(o.hk("cluster", "kubeconfig", "--out", "-").stdout, "kind: Config")
}
