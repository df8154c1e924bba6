//go:build lab

package e2e

import (
	"sync"
	"testing"
	"time"

	"github.com/hk/hk/scripts"
)

// TestLeaderTransfer restarts etcd's leader under so many writes that some arrive while it hands on the lead.
func TestLeaderTransfer(t *testing.T) {
	o := newOperator(t, "transfer")
	s := o.createThreeMasters()
	w := o.startWriting(o.node("worker", 1))

	o.step("no write fails", func(o *operator) {
		busy := writer{put: w.usual.put, overlaps: true, patience: usualPatience}
		stop := busy.start("busy", 10*time.Millisecond)
		defer stop()
		for range 5 {
			o.must("restart", "-l", "name="+o.etcdLeader(s), "--yes")
		}
		stop()
		o.noneFailed("writes", &busy)
		for _, member := range s.with("etcd") {
			o.on(member, "tables=$(nft list tables); [[ $tables != *hk-etcd-pause* ]]")
		}
	})
	o.step("a pause that hk does not end ends by itself", func(o *operator) {
		var pausing sync.WaitGroup
		for _, member := range s.with("etcd") {
			pausing.Go(func() {
				r := o.try(member, "address="+s.node(member).MeshAddress+"; set -- pause\n"+scripts.Etcd+`
					! timeout 0.2 bash -c ': </dev/tcp/127.0.0.1/2379' || exit 1
					sleep 1
					timeout 0.9 bash -c ': </dev/tcp/127.0.0.1/2379'`)
				if err := r.err(); err != nil {
					o.Errorf("the pause on %s did not begin, or did not end: %v", member, err)
				}
			})
		}
		pausing.Wait()
		o.writesGoOn(w)
		o.must("restart", "-l", "name="+o.etcdLeader(s), "--yes")
	})
	o.finishClean(w)
}

// createThreeMasters makes a cluster of those, and of one worker to write through.
func (o *operator) createThreeMasters() status {
	o.Helper()
	o.clusterFile("pools: [{name: master, roles: [master], count: 3, hetzner: {}}, {name: worker, roles: [worker], count: 1, hetzner: {}}]")
	o.must("create", "-f", "cluster.yaml")
	return o.settled(3, 3, 1)
}
