package topology

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hk/hk/clustermanager/spec"
	"github.com/hk/hk/clustermanager/state"
	clouds "github.com/hk/hk/provisioner/cloud/all/config"
	hetzner "github.com/hk/hk/provisioner/cloud/hetzner/config"
)

// sized returns a cloud cluster whose nodes are called c-m-01, c-e-01 and c-w-01.
func sized(masters, dedicated, workers, members int) spec.Cluster {
	c := spec.Cluster{APIVersion: spec.APIVersion, Kind: spec.Kind, Name: "c", Etcd: spec.EtcdMembers{Members: members}}
	for i, count := range []int{masters, dedicated, workers} {
		if role := []spec.Role{spec.Master, spec.Etcd, spec.Worker}[i]; count > 0 {
			c.Pools = append(c.Pools, spec.Pool{Name: string(role[0]), Roles: []spec.Role{role}, Count: count, CloudPool: clouds.DefaultPool()})
		}
	}
	return c
}

func ofType(c spec.Cluster, serverType string) spec.Cluster {
	for i := range c.Pools {
		c.Pools[i].Hetzner = &hetzner.Pool{Type: serverType}
	}
	return c
}

// finished returns the list of nodes as a run that succeeds leaves it.
func finished(c spec.Cluster, allNodes []state.Node) []state.Node {
	allNodes = slices.DeleteFunc(slices.Clone(allNodes), func(n state.Node) bool { return n.Leaving })
	for i := range allNodes {
		n := &allNodes[i]
		if n.Stage, n.Replaces = state.Ready, ""; n.KeepsEtcd() {
			n.Etcd = state.Voter
		} else {
			n.Etcd = ""
		}
		if pool, _ := c.Pool(n.Pool); n.Server == nil && n.Host == nil {
			n.Server = &state.Server{Type: pool.Hetzner.Type}
		}
	}
	return allNodes
}

func built(t *testing.T, c spec.Cluster) []state.Node {
	t.Helper()
	allNodes, err := Reconcile(c, nil, Hints{})
	if err != nil {
		t.Fatal(err)
	}
	return finished(c, allNodes)
}

// motion describes what is under way: +name is new, -name leaves, and a suffix is its etcd member's way.
func motion(allNodes []state.Node) string {
	var words []string
	for _, n := range allNodes {
		word := strings.TrimPrefix(n.Name, "c-")
		if n.Leaving {
			word = "-" + word
		} else if n.Stage == state.Planned {
			word = "+" + word
		}
		if n.HasEtcd() && n.Etcd != state.Voter {
			word = fmt.Sprintf("%s:%s", word, n.Etcd)
		}
		if n.InMotion() {
			words = append(words, word)
		}
	}
	return strings.Join(words, " ")
}

func down(names ...string) map[string]bool {
	set := map[string]bool{}
	for _, name := range names {
		set["c-"+name] = true
	}
	return set
}

func edited(name string, edit func(*state.Node)) func([]state.Node) {
	return func(allNodes []state.Node) {
		edit(&allNodes[slices.IndexFunc(allNodes, func(n state.Node) bool { return n.Name == "c-"+name })])
	}
}

func TestReconcile(t *testing.T) {
	unfinished := func(n *state.Node) { n.Stage = state.Claimed }
	leaving := func(n *state.Node) { n.Leaving = true }
	for name, c := range map[string]struct {
		from, to spec.Cluster
		edit     func([]state.Node)
		hints    Hints
		// want is the motion, or the start of an error.
		want string
	}{
		"nothing":               {from: sized(3, 0, 2, 0), to: sized(3, 0, 2, 0)},
		"a worker":              {from: sized(1, 0, 1, 0), to: sized(1, 0, 2, 0), want: "+w-02"},
		"1 to 3 masters":        {from: sized(1, 0, 0, 0), to: sized(3, 0, 0, 0), want: "+m-02:entering +m-03:entering"},
		"a fourth master":       {from: sized(3, 0, 0, 0), to: sized(4, 0, 0, 0), want: "+m-04"},
		"3 to 1 masters":        {from: sized(3, 0, 0, 0), to: sized(1, 0, 0, 0), want: "-m-02:exiting -m-03:exiting"},
		"stacked to isolated":   {from: sized(1, 0, 0, 0), to: sized(1, 1, 0, 0), want: "m-01:exiting +e-01:entering"},
		"isolated to stacked":   {from: sized(1, 1, 0, 0), to: sized(1, 0, 0, 0), want: "m-01:entering -e-01:exiting"},
		"masters, then workers": {from: sized(1, 1, 2, 0), to: sized(1, 1, 2, 3), want: "m-01:entering w-01:entering"},

		"the newest goes":     {from: sized(1, 0, 3, 0), to: sized(1, 0, 2, 0), want: "-w-03"},
		"the named goes":      {from: sized(1, 0, 3, 0), to: sized(1, 0, 2, 0), hints: Hints{Remove: "c-w-01", Down: down("w-02")}, want: "-w-01"},
		"the broken goes":     {from: sized(1, 0, 3, 0), to: sized(1, 0, 2, 0), hints: Hints{Down: down("w-02")}, want: "-w-02"},
		"the unfinished goes": {from: sized(1, 0, 3, 0), to: sized(1, 0, 2, 0), edit: edited("w-01", unfinished), hints: Hints{Down: down("w-02")}, want: "-w-01"},
		"a leaver is kept":    {from: sized(1, 0, 2, 0), to: sized(1, 0, 2, 0), edit: edited("w-02", leaving)},
		"a dead one is not":   {from: sized(1, 0, 2, 0), to: sized(1, 0, 2, 0), edit: edited("w-02", leaving), hints: Hints{Down: down("w-02")}, want: "-w-02 +w-03"},

		"a spare master inherits":  {from: sized(4, 0, 1, 0), to: sized(3, 0, 1, 0), hints: Hints{Remove: "c-m-01"}, want: "-m-01:exiting m-04:entering"},
		"not one that is down":     {from: sized(1, 0, 3, 0), to: sized(1, 0, 3, 3), hints: Hints{Down: down("w-01")}, want: "w-02:entering w-03:entering"},
		"not an unfinished one":    {from: sized(1, 0, 3, 0), to: sized(1, 0, 3, 3), edit: edited("w-01", unfinished), want: "w-01 w-02:entering w-03:entering"},
		"too few are up":           {from: sized(1, 0, 2, 0), to: sized(1, 0, 2, 3), hints: Hints{Down: down("w-01")}, want: "etcd should have 3 members"},
		"the healthy member stays": {from: sized(3, 0, 0, 0), to: sized(3, 0, 0, 1), hints: Hints{Down: down("m-01")}, want: "m-01:exiting m-03:exiting"},

		"an heir":               {from: sized(3, 0, 2, 3), to: sized(2, 0, 2, 3), hints: Hints{Remove: "c-m-01", Replacement: "c-w-02"}, want: "-m-01:exiting w-02:entering"},
		"an heir that votes":    {from: sized(3, 0, 2, 3), to: sized(2, 0, 2, 3), hints: Hints{Remove: "c-m-01", Replacement: "c-m-02"}, want: "c-m-02 cannot take over"},
		"an heir that is down":  {from: sized(3, 0, 2, 3), to: sized(2, 0, 2, 3), hints: Hints{Remove: "c-m-01", Replacement: "c-w-02", Down: down("w-02")}, want: "c-w-02 cannot take over"},
		"an unfinished heir":    {from: sized(3, 0, 2, 3), to: sized(2, 0, 2, 3), edit: edited("w-02", unfinished), hints: Hints{Remove: "c-m-01", Replacement: "c-w-02"}, want: "c-w-02 cannot take over"},
		"an heir that is worse": {from: sized(4, 0, 1, 0), to: sized(3, 0, 1, 0), hints: Hints{Remove: "c-m-01", Replacement: "c-w-01"}, want: "c-w-01 cannot take over"},

		"a successor inherits":    {from: sized(4, 0, 0, 0), to: sized(4, 0, 0, 0), hints: Hints{Replace: []string{"c-m-02"}}, want: "-m-02:exiting +m-05:entering"},
		"no such node":            {from: sized(1, 0, 0, 0), to: sized(1, 0, 0, 0), hints: Hints{Replace: []string{"x"}}, want: "the cluster has no node x"},
		"a new type, one by one":  {from: sized(1, 0, 2, 0), to: ofType(sized(1, 0, 2, 0), "big"), want: "-m-01:exiting +m-02:entering"},
		"a new type is held":      {from: sized(1, 0, 2, 0), to: ofType(sized(1, 0, 2, 0), "big"), hints: Hints{Hold: true}},
		"a new type after growth": {from: sized(1, 0, 1, 0), to: ofType(sized(1, 0, 2, 0), "big"), want: "+w-02"},
		"a new type after etcd":   {from: sized(3, 0, 0, 0), to: ofType(sized(3, 0, 0, 1), "big"), want: "m-02:exiting m-03:exiting"},
	} {
		t.Run(name, func(t *testing.T) {
			allNodes := built(t, c.from)
			if c.edit != nil {
				c.edit(allNodes)
			}
			allNodes, err := Reconcile(c.to, allNodes, c.hints)
			if err != nil && (c.want == "" || !strings.HasPrefix(err.Error(), c.want)) || err == nil && motion(allNodes) != c.want {
				t.Errorf("got %q (%v), want %q", motion(allNodes), err, c.want)
			}
		})
	}
}

func TestASuccessorStaysInItsLocation(t *testing.T) {
	c := sized(1, 0, 0, 0)
	allNodes := built(t, c)
	allNodes[0].Location = "hel1"
	for want, allowed := range map[string][]string{"hel1": {"fsn1", "hel1"}, "": {"fsn1"}} {
		c.Pools[0].Hetzner.Locations = allowed
		if got, err := Reconcile(c, allNodes, Hints{Replace: []string{"c-m-01"}}); err != nil || got[1].Location != want {
			t.Errorf("with %v allowed: got %+v (%v), want it in %q", allowed, got, err, want)
		}
	}
}

func TestOwnHosts(t *testing.T) {
	rack := func(names ...string) spec.Cluster {
		pool := spec.Pool{Name: "rack", Roles: []spec.Role{spec.Master}}
		for i, name := range names {
			pool.Hosts = append(pool.Hosts, spec.Host{Name: name, Address: fmt.Sprint("192.0.2.", i+1)})
		}
		return spec.Cluster{Name: "c", Pools: []spec.Pool{pool}}
	}
	allNodes := built(t, rack("a", "b", "c"))
	if _, err := Reconcile(rack("a", "b", "c"), allNodes, Hints{Replace: []string{"a"}}); err == nil {
		t.Error("hk would order a successor for an own host")
	}
	swapped, err := Reconcile(rack("x", "b", "c"), allNodes, Hints{})
	if want := "-a:exiting +x:entering"; motion(swapped) != want {
		t.Fatalf("got %q (%v), want %q", motion(swapped), err, want)
	}
	back, err := Reconcile(rack("b", "c", "a"), swapped, Hints{})
	if want := "a:entering -x:exiting"; motion(back) != want || back[0].Address != "192.0.2.3" {
		t.Errorf("got %q (%v), want %q and the address in the file", motion(back), err, want)
	}
	elsewhere := rack("a", "b", "c")
	elsewhere.Pools[0].Name = "other"
	if _, err := Reconcile(elsewhere, swapped, Hints{}); err == nil {
		t.Error("a host was called back to another pool")
	}
	swapped[0].Stage = state.Retired
	if _, err := Reconcile(rack("a", "b", "c"), swapped, Hints{}); err == nil {
		t.Error("a host that has left was called back")
	}
}
