package clustermanager

import (
	"crypto/tls"
	"io/fs"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hk/hk/provisioner"
	"github.com/hk/hk/provisioner/dns"
	"github.com/hk/hk/provisioner/node"
)

// world is all that outlives hk's process, but for its home folder. It is only
// data, so that any moment can be kept and gone back to.
type world struct {
	machines []*machine
	// ordered counts the servers and load balancers that were ever made.
	ordered int
	// Each of these has the id of the cluster that a cloud holds it for.
	prepared, preparedElsewhere, established string
	// closed says that its firewall keeps SSH out.
	closed bool
	// balancers has the cloud's by purpose.
	balancers map[string]provisioner.Balancer
	// targets has the pools behind each.
	targets map[string][]string
	// zone has the sets of DNS records by name and type, and cachedUntil when resolvers forget each address that was in one.
	zone                               map[string]dns.Set
	cachedUntil                        map[string]time.Time
	zoneDown, zoneReadOnly, bucketDown bool
	// soldOut is a type that only an order finds to be so.
	soldOut string
	// brokenPool has machines that never join.
	brokenPool string
	// dnsDown has the cluster's DNS answer no node.
	dnsDown bool
	// listenersFail leaves each new load balancer bare.
	listenersFail bool
	// natGateway is where the private network's route leads.
	natGateway netip.Addr
	// held says that something of somebody else's keeps the firewall in use.
	held bool
	// cgroupV1 gives every machine the old cgroups.
	cgroupV1 bool
	// cannotQueue gives every machine a kernel that cannot enforce NetworkPolicy.
	cannotQueue bool
	// uplinks has the MTU of each machine whose network has less than 1500.
	uplinks map[string]string

	members []member
	leader  uint64
	// failingTransfers is how many transfers of the lead are still to fail.
	failingTransfers int
	lastID           uint64
	// quorate says that etcd has had a quorum.
	quorate bool
	// restored is what its members began anew from, if they have.
	restored seed

	// cas has each of etcd's that there has been, and rotations how many were asked for.
	cas       chain
	rotations int
	inits     int
	// founder is the first master as kubeadm init left it.
	founder *machine

	objects
	// snapshots has what etcd held at each backup.
	snapshots []objects

	// controllersAt is when a controller manager leads again.
	controllersAt time.Time

	// doomed lifts the rules, for a cluster that is being deleted or that a test has broken.
	doomed bool
	// outage lifts those on what must answer, until the cluster has settled.
	outage bool
}

// objects is what Kubernetes keeps in etcd. Each is replaced, never written to.
type objects struct {
	nodes   map[string]*corev1.Node
	volumes []corev1.PersistentVolume
	// published is the kubeadm configuration in the cluster, which comes with the addons.
	published string
	// clusterInfo has the CAs that a joining node gets.
	clusterInfo string
	secrets     map[string]secret
	admins      map[string]bool
	// releases has Helm's by NAMESPACE/NAME.
	releases map[string]helmRelease
	// guarded is the node that has guardedPod, if any.
	guarded string
	// load is how many pods there are that each fill a worker.
	load int
}

func (o objects) clone() objects {
	o.nodes, o.secrets, o.admins, o.releases = copyOf(o.nodes), copyOf(o.secrets), copyOf(o.admins), copyOf(o.releases)
	return o
}

// machine is a server or, with no ID, one of the user's hosts.
type machine struct {
	provisioner.Machine
	// label is the id of the cluster that the cloud has it for.
	label string
	// sshKey is the fingerprint of the host key in use.
	sshKey string
	// authorized has the keys that may log in.
	authorized map[string]bool
	// abandoned says that a restore may leave it behind.
	abandoned bool
	// It is starting until upAt, as are its etcd and its API server until theirs.
	upAt, etcdUpAt, apiUpAt  time.Time
	boots, restarts, patches int
	wantsReboot              bool
	// healthBlocked makes the probe of its etcd member fail, however the member is.
	healthBlocked bool
	// disconnected is the member with which it last reset its connections.
	disconnected netip.Addr
	// paused says that hk has paused its member's clients, and not resumed them.
	paused, cannotPause bool

	files     map[string]file
	records   map[string]node.Record
	units     map[string]node.Unit
	packages  map[string]bool
	downloads map[string]string
	images    []string
	// offers says that others can copy its downloads, and copied how many it has got that way.
	offers bool
	copied int

	meshKey string
	mesh    netip.Addr
	mtu     string
	routes  []string
	// peers has each as "KEY ALLOWED ENDPOINT", by its key.
	peers map[string]string

	lease struct {
		id, holder string
		until      time.Time
	}
	// etcdID is the member whose data it has, and etcd the version that runs.
	etcdID uint64
	etcd   string
	// etcdCAs are those that the member read as it started.
	etcdCAs chain
	// prepared is restored data beside the member's, and seed such data that it has yet to start on.
	prepared, seed seed
	// kubelet is the version that runs, once the node has joined.
	kubelet string
	api     *apiServer
	keys    apiKeys
	serving *tls.Config
	// token is the id of the key that signed its pods' tokens. They use the one before until cachedUntil.
	token, cachedToken string
	cachedUntil        time.Time
}

type file struct {
	content, sum string
	mode         fs.FileMode
	link         string
	certs        chain
}

func (w world) clone() world {
	w.members, w.objects, w.balancers = slices.Clone(w.members), w.objects.clone(), copyOf(w.balancers)
	w.targets, w.zone, w.cachedUntil = copyOf(w.targets), copyOf(w.zone), copyOf(w.cachedUntil)
	w.machines = slices.Clone(w.machines)
	for i, m := range w.machines {
		w.machines[i] = m.clone()
	}
	return w
}

func (m machine) clone() *machine {
	m.files, m.records, m.units = copyOf(m.files), copyOf(m.records), copyOf(m.units)
	m.packages, m.downloads, m.peers = copyOf(m.packages), copyOf(m.downloads), copyOf(m.peers)
	m.authorized = copyOf(m.authorized)
	return &m
}

// copyOf never returns nil, so the clone of a zero value is ready for use.
func copyOf[V any](from map[string]V) map[string]V {
	to := make(map[string]V, len(from))
	maps.Copy(to, from)
	return to
}

func (w *world) find(match func(*machine) bool) *machine {
	if i := slices.IndexFunc(w.machines, match); i >= 0 {
		return w.machines[i]
	}
	return nil
}

func (w *world) named(name string) *machine {
	return w.find(func(m *machine) bool { return m.Node == name })
}

func (w *world) onMesh(address netip.Addr) *machine {
	return w.find(func(m *machine) bool { return m.mesh == address })
}

// destroy takes a server away.
func (w *world) destroy(name string) {
	w.machines = slices.DeleteFunc(w.machines, func(m *machine) bool { return m.Node == name })
}

func reached(t time.Time) bool { return !time.Now().Before(t) }

func (m *machine) up() bool { return m != nil && m.Running && reached(m.upAt) }

// reaches reports whether packets cross the mesh between the two.
func (m *machine) reaches(other *machine) bool {
	return m.up() && other.up() && (m == other || m.peers[other.meshKey] != "" && other.peers[m.meshKey] != "")
}

func (m *machine) write(path, content string, mode fs.FileMode) {
	f := file{content: content, sum: node.Sum([]byte(content)), mode: mode}
	if strings.HasSuffix(path, ".crt") || strings.HasSuffix(path, ".pem") {
		f.certs = parseChain(content)
	}
	m.files[path] = f
}

func (m *machine) read(path string) string { return m.files[path].content }

func (m *machine) setActive(unit string, active bool) {
	m.units[unit] = node.Unit{Active: active, Enabled: m.units[unit].Enabled}
}
