package etcd

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/hk/hk/provisioner/node"
	"github.com/hk/hk/provisioner/remote"
)

type answer struct {
	out string
	err error
}

// etcdctl answers the commands that it has, and fails any other.
type etcdctl struct {
	node.Shell
	answers map[string]answer
}

func (e etcdctl) Run(_ context.Context, c remote.Command) ([]byte, error) {
	a, known := e.answers[strings.Join(c.Args, " ")]
	if !known {
		return nil, fmt.Errorf("unexpected command %q", c.Args)
	}
	return []byte(a.out), a.err
}

func clusterOf(answers map[string]answer) Cluster {
	return Cluster{node.Node{Shell: etcdctl{answers: answers}}}
}

// degraded has a leader, a voter that is down and a learner that has not started.
// The first two ids are the same once rounded to a float.
func degraded() map[string]answer {
	return map[string]answer{
		"member list": {out: `{"header":{"member_id":18446744073709551001},"members":[
			{"ID":18446744073709551001,"name":"a","peerURLs":["https://10.240.0.1:2380"]},
			{"ID":18446744073709551002,"name":"b","peerURLs":["https://10.240.0.2:2380"]},
			{"ID":3,"peerURLs":["https://10.240.0.3:2380"],"isLearner":true}]}`},
		"endpoint health --cluster": {err: &remote.ExitError{Code: 1, Stderr: "Error: unhealthy cluster"}, out: `[
			{"endpoint":"https://10.240.0.2:2379","health":false,"error":"context deadline exceeded"},
			{"endpoint":"https://10.240.0.1:2379","health":true}]`},
		"endpoint status": {out: `[{"Endpoint":"https://127.0.0.1:2379","Status":{"leader":18446744073709551001}}]`},
	}
}

func TestMembersOfADegradedCluster(t *testing.T) {
	want := []Member{
		{ID: 18446744073709551001, Address: netip.MustParseAddr("10.240.0.1"), Name: "a", Healthy: true, Leader: true},
		{ID: 18446744073709551002, Address: netip.MustParseAddr("10.240.0.2"), Name: "b"},
		{ID: 3, Address: netip.MustParseAddr("10.240.0.3"), Learner: true},
	}
	if got, err := clusterOf(degraded()).Members(t.Context()); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %+v (%v), want %+v", got, err, want)
	}
}

// A member that looks down may be stopped at will, so no answer must not read as that.
func TestNoAnswerIsAnError(t *testing.T) {
	dropped := errors.New("the connection dropped")
	for command, whole := range degraded() {
		for _, out := range []string{"", whole.out[:len(whole.out)/2]} {
			answers := degraded()
			answers[command] = answer{out, dropped}
			if got, err := clusterOf(answers).Members(t.Context()); got != nil || !errors.Is(err, dropped) {
				t.Errorf("%s gave %q, and Members %v, %v", command, out, got, err)
			}
		}
	}
}

// etcdctl prints ids in decimal and takes them in hexadecimal.
func TestMembershipCommands(t *testing.T) {
	c := clusterOf(map[string]answer{
		"member add d --learner --peer-urls https://10.240.0.4:2380": {},

		"member promote ff": {}, "member remove ffffffffffffffff": {}, "move-leader 10": {},
	})
	ctx := t.Context()
	if err := errors.Join(c.AddLearner(ctx, "d", netip.MustParseAddr("10.240.0.4")), c.Promote(ctx, 255), c.Remove(ctx, 1<<64-1), c.MoveLeader(ctx, netip.MustParseAddr("10.240.0.1"), 16)); err != nil {
		t.Error(err)
	}
}
