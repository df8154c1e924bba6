package state

// Command is a kind of operation, named as the user types it.
type Command string

// Traits say what an operation needs and may do, so that no code has to ask for its name.
// The zero value suits one that edits the spec and works only on the nodes which that affects.
type Traits struct {
	Scope Scope
	// Turn is what it does to each node of Operation.Pending.
	Turn Turn

	// Creates says that it makes a new cluster.
	Creates bool
	// Reconciles says that it finishes any other operation, replaces servers that are gone or
	// outdated, and may call off a removal. It names no node, so a removal needs a flag.
	Reconciles bool
	// ReplacesData says that it takes etcd back to a backup. It runs though no node answers, and deletes no server.
	ReplacesData bool
	// NewestVersions has it choose anew the versions that the spec leaves open.
	NewestVersions bool
	// AdvancesRotation has it take an unfinished rotation through its stages.
	AdvancesRotation bool
	// PassesDeadNodes lets it run during an upgrade while other nodes are silent, since it deals with one at a time.
	PassesDeadNodes bool
	// ReplacesNode says that it orders a successor for one node, which may be the only way to the others.
	ReplacesNode bool
	// Disposable says that nobody need finish it: the next plan finds whatever it left.
	Disposable bool
	// Autoscales says that the autoscaler decides what it does.
	Autoscales bool
	// Final says that no other operation may follow once it has begun.
	Final bool
}

// Scope says which steps of a plan belong to an operation.
type Scope int

// The scopes.
const (
	// OwnNodes is the steps on the nodes that it is about, and what those affect on others.
	OwnNodes Scope = iota
	WholeCluster
	// Certificates is the steps that issue certificates and rotate root secrets.
	Certificates
	// OneAddon is the steps of the addon that Operation.Request names after its first word.
	OneAddon
	// SafeRepairs is the steps that restart, remove and order nothing.
	SafeRepairs
	// PowerOnly is a power cycle of the node that Operation.Request names.
	PowerOnly
	// PeersOnly is new WireGuard peers on each node. It leaves the state's operation as it is.
	PeersOnly
)

// Turn is the work on one node of a rolling operation.
type Turn int

// The turns.
const (
	NoTurn Turn = iota
	// Patch installs OS updates, and reboots the node if those ask for it.
	Patch
	Reboot
	// Restart restarts the cluster's services on the node.
	Restart
)

var defined = map[Command]Traits{}

// Define declares an operation, in a package-level variable of its own file. The name is stored, so it must
// never change. A program knows the traits only if it links package ops.
func Define(name Command, traits Traits) Command {
	if _, taken := defined[name]; taken {
		panic("two operations are called " + name)
	}
	defined[name] = traits
	return name
}

// Traits returns the operation's. One that only a newer hk knows has none.
func (c Command) Traits() Traits { return defined[c] }

// Traits returns those of an operation, which may be nil.
func (o *Operation) Traits() Traits {
	if o == nil {
		return Traits{}
	}
	return o.Kind.Traits()
}
