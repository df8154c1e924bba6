package spec

import (
	"strconv"
	"strings"
)

// keyDoc is what the schema and docs/cluster-file.md say about a key.
type keyDoc struct {
	meaning string
	// fallback is what holds where the key is left out.
	fallback string
	choices  []string
}

type keyDocTable map[string]keyDoc

// find knows that a pool's settings are described once, under nodes.
func (t keyDocTable) find(path string) keyDoc {
	if doc, ok := t[path]; ok {
		return doc
	}
	return t[strings.Replace(path, "pools[]", "nodes", 1)]
}

// keyDocs describes every key. After a change, write the tables of the docs
// again: go test ./clustermanager/spec -run Reference -update
func keyDocs() keyDocTable {
	roles := []string{string(Master), string(Etcd), string(Worker), string(Bastion)}
	stages := []string{string(StagePackages), string(StageNetwork), string(StageRuntime), string(StageJoin)}
	onOff, asCreated := []string{string(On), string(Off)}, "as the cluster [was created](addons.md#default-addons), which is `on` for a new one"
	balancerType := keyDoc{meaning: "Its type, at Hetzner.", fallback: "`lb11`"}
	balancerLocation := keyDoc{meaning: "Where it is, at Hetzner. Fixed.", fallback: "the first location of its targets' first pool"}
	docs := keyDocTable{
		"apiVersion":         {meaning: "The format of this file.", choices: []string{APIVersion}},
		"kind":               {meaning: "What this file describes.", choices: []string{Kind}},
		"name":               {meaning: "The cluster's name: up to 51 lower-case letters, digits and `-`. Fixed."},
		"infrastructure":     {meaning: "Who makes and deletes cloud resources: hk, or [your Terraform](terraform.md). Fixed.", fallback: "`managed`", choices: []string{Managed, External}},
		"deletionProtection": {meaning: "Makes hk refuse to delete the cluster.", fallback: "`false`"},

		"etcd":         {meaning: "The etcd cluster."},
		"etcd.flags":   {meaning: "More flags for etcd, named without their dashes, such as `quota-backend-bytes`. Members restart in turn, and the first that refuses one gets its old flags back."},
		"etcd.members": {meaning: "How many members it has: 1, 3, 5 or 7. They go to nodes with the `etcd` role first, then to masters, then to workers.", fallback: "the largest odd number of `etcd` nodes, else of masters, at most 5"},

		"kubernetes":                         {meaning: "The version and the control plane's settings."},
		"kubernetes.version":                 {meaning: "`v1.34.3`, `1.34.3` or `1.34`. hk's table has 1.33 to 1.37.", fallback: "the newest in hk's table, resolved once at `create`"},
		"kubernetes.apiServer":               {meaning: "The API server."},
		"kubernetes.apiServer.flags":         {meaning: "More flags for the API server, named without their dashes."},
		"kubernetes.controllerManager":       {meaning: "The controller manager."},
		"kubernetes.controllerManager.flags": {meaning: "More flags for the controller manager, named without their dashes."},
		"kubernetes.scheduler":               {meaning: "The scheduler."},
		"kubernetes.scheduler.flags":         {meaning: "More flags for the scheduler, named without their dashes."},
		"kubernetes.kubeProxy":               {meaning: "kube-proxy."},
		"kubernetes.kubeProxy.config":        {meaning: "KubeProxyConfiguration fields, except `apiVersion`, `kind` and `clusterCIDR`."},
		"kubernetes.kubeProxy.disabled":      {meaning: "Runs no kube-proxy, for a `network.cni` of `cilium` or `none`. Fixed.", fallback: "`false`"},
		"kubernetes.coreDNS":                 {meaning: "The cluster's DNS server."},
		"kubernetes.coreDNS.corefile":        {meaning: "Its whole configuration, with the plugins `kubernetes`, `health` and `ready`. If CoreDNS does not start with it, the old one is put back.", fallback: "kubeadm's"},
		"kubernetes.oidc":                    {meaning: "Makes the API server accept the tokens of an OpenID Connect issuer."},
		"kubernetes.oidc.issuerURL":          {meaning: "The issuer's `https://` URL. Needed with any other OIDC key."},
		"kubernetes.oidc.clientID":           {meaning: "The audience that tokens must name. Needed with any other OIDC key."},
		"kubernetes.oidc.usernameClaim":      {meaning: "The claim that holds the user's name.", fallback: "the API server's"},
		"kubernetes.oidc.usernamePrefix":     {meaning: "Put before each user name.", fallback: "the API server's"},
		"kubernetes.oidc.groupsClaim":        {meaning: "The claim that holds the user's groups."},
		"kubernetes.oidc.groupsPrefix":       {meaning: "Put before each group name."},
		"kubernetes.oidc.ca":                 {meaning: "The PEM certificates that the issuer is trusted by.", fallback: "the system's"},
		"kubernetes.audit":                   {meaning: "The API server's audit log."},
		"kubernetes.audit.policy":            {meaning: "An `audit.k8s.io/v1` Policy. With one, each master writes `/var/log/kubernetes/audit.log`."},
		"kubernetes.encryption":              {meaning: "Encryption of Secrets in etcd."},
		"kubernetes.encryption.disabled":     {meaning: "Stores Secrets in clear. Fixed.", fallback: "`false`"},

		"autoscale":              {meaning: "Limits for all pools together."},
		"autoscale.monthlyLimit": {meaning: "The most that the cluster's servers and load balancers [may cost a month](autoscaling.md#limits), in the cloud's currency and without VAT.", fallback: "none"},

		"ssh":            {meaning: "How hk logs in to nodes."},
		"ssh.privateKey": {meaning: "The path of a private key. Changing it is no change to the cluster.", fallback: "`HK_SSH_PRIVATE_KEY`, else an agent's or your usual key, else a new one"},

		"pools":                         {meaning: "Groups of like nodes. Each has one [provider](providers.md), or `hosts`, or `terraform`, and takes every key of `nodes` too."},
		"pools[].name":                  {meaning: "Lower-case letters, digits and `-`. Cloud nodes are named `CLUSTER-POOL-NN`."},
		"pools[].roles":                 {meaning: "The jobs of the pool's nodes. Fixed.", choices: roles},
		"pools[].count":                 {meaning: "The number of servers in a cloud pool. With `autoscale`, it is only the size that the pool begins with.", fallback: "`0`, or `autoscale.min`"},
		"pools[].autoscale":             {meaning: "Lets [the autoscaler](autoscaling.md) size a pool of workers by its pods.", fallback: "a fixed size"},
		"pools[].autoscale.min":         {meaning: "The fewest nodes.", fallback: "`0`"},
		"pools[].autoscale.max":         {meaning: "The most servers, with spares. A cloud pool needs it.", fallback: "all of the pool's hosts"},
		"pools[].autoscale.idle":        {meaning: "How long a node must be unneeded before it goes. At least `10s`.", fallback: "`" + defaultIdle + "`"},
		"pools[].spares":                {meaning: "Machines that are [ready to join](autoscaling.md#spares) a pool of workers."},
		"pools[].spares.count":          {meaning: "How many a cloud pool keeps.", fallback: "`0`"},
		"pools[].spares.state":          {meaning: "How they wait. A stopped server is billed like a running one at Hetzner.", fallback: "`" + Running + "`", choices: []string{Running, Stopped}},
		"pools[].spares.images":         {meaning: "Images that each spare pulls beforehand."},
		"pools[].autoRepair":            {meaning: "Lets [the daemon](daemon.md#dead-nodes) reboot, and then replace, the pool's dead servers. `{}` takes every default.", fallback: "it only reports them"},
		"pools[].autoRepair.grace":      {meaning: "How long a node must be dead before its reboot, and again before its replacement. At least `10s`.", fallback: "`" + defaultGrace + "`"},
		"pools[].autoRepair.dailyLimit": {meaning: "How many reboots the pool may have in 24 hours, and how many replacements.", fallback: "`" + strconv.Itoa(defaultDailyLimit) + "`"},
		"pools[].terraform":             {meaning: "Reads `hosts` from [an output of Terraform](terraform.md#hosts-from-terraform), whenever the file is read."},
		"pools[].terraform.output":      {meaning: "The output's name."},
		"pools[].terraform.folder":      {meaning: "Where hk runs `terraform output -json`. Not with `file`."},
		"pools[].terraform.file":        {meaning: "What that command printed."},
		"pools[].terraform.user":        {meaning: "Who logs in where the output does not say.", fallback: "as for `hosts`"},
		"pools[].hosts":                 {meaning: "Your own machines, reached over SSH."},
		"pools[].hosts[].name":          {meaning: "The node's name: up to 63 lower-case letters, digits and `-`."},
		"pools[].hosts[].address":       {meaning: "An IPv4 or IPv6 address, a DNS name, or a `Host` of `~/.ssh/config`."},
		"pools[].hosts[].user":          {meaning: "Who logs in: root, or a user with sudo.", fallback: "from `~/.ssh/config`, else `root`"},
		"pools[].hosts[].port":          {meaning: "The SSH port.", fallback: "from `~/.ssh/config`, else `22`"},
		"pools[].hosts[].bastion":       {meaning: "The way to the host, as `[user@]host[:port]`."},
		"pools[].hosts[].endpoint":      {meaning: "Where other nodes send WireGuard packets, as `host` or `host:port`.", fallback: "`address`, port 51820"},
		"pools[].hosts[].behindNAT":     {meaning: "Other nodes cannot reach this host first, so it dials them.", fallback: "`false`"},

		"nodes":                           {meaning: "Settings for every node. A pool's own are laid over them."},
		"nodes.labels":                    {meaning: "Kubernetes node labels."},
		"nodes.taints":                    {meaning: "Kubernetes node taints, as `key=value:Effect` or `key:Effect`."},
		"nodes.kubelet":                   {meaning: "KubeletConfiguration fields, except `apiVersion`, `kind`, `staticPodPath`, `cgroupDriver`, `containerRuntimeEndpoint`, `providerID`, `tlsCertFile`, `tlsPrivateKeyFile` and `serverTLSBootstrap`. hk refuses a field or a value that Kubernetes' own type does not take."},
		"nodes.packages":                  {meaning: "More apt packages, by name."},
		"nodes.sysctls":                   {meaning: "Kernel parameters, each with a value of one line. `net.ipv4.ip_forward` can only be 1."},
		"nodes.cloudInit":                 {meaning: "More user data for new cloud servers. It starts with `#cloud-config` or `#!`."},
		"nodes.files":                     {meaning: "Files to put on the node."},
		"nodes.files[].path":              {meaning: "An absolute, clean path."},
		"nodes.files[].content":           {meaning: "What the file holds, byte for byte. `\"\"` is an empty file."},
		"nodes.files[].mode":              {meaning: "Octal permissions, up to `0777`.", fallback: "`0644`, or `0600` where `content` is a reference"},
		"nodes.files[].roles":             {meaning: "Limits the file to nodes with one of these roles.", fallback: "every node", choices: roles},
		"nodes.hooks":                     {meaning: "Your own steps. Each has one of `script`, `unit` and `container`, and runs again only when it changes."},
		"nodes.hooks[].name":              {meaning: "Up to 63 lower-case letters, digits and `-`."},
		"nodes.hooks[].before":            {meaning: "The stage that the hook runs before. Not with `after`.", choices: stages},
		"nodes.hooks[].after":             {meaning: "The stage that the hook runs after.", fallback: "`join`", choices: stages},
		"nodes.hooks[].roles":             {meaning: "Limits the hook to nodes with one of these roles.", fallback: "every node", choices: roles},
		"nodes.hooks[].script":            {meaning: "Runs as root, by its `#!` line or else with bash."},
		"nodes.hooks[].unit":              {meaning: "The text of a systemd service, which is enabled and started."},
		"nodes.hooks[].container":         {meaning: "Runs privileged on the host's network, with the host's files at `/host`. Only after `runtime`, or before or after `join`."},
		"nodes.hooks[].container.image":   {meaning: "The image to run."},
		"nodes.hooks[].container.command": {meaning: "The program and its arguments.", fallback: "the image's"},
		"nodes.runtimes":                  {meaning: "More runtimes for containerd, each with a `type` or a `binary`. You install the programs, and make a RuntimeClass."},
		"nodes.runtimes[].name":           {meaning: "The `handler` of the RuntimeClass. `runc` changes the default runtime."},
		"nodes.runtimes[].type":           {meaning: "Its shim, such as `io.containerd.runsc.v1` for gVisor."},
		"nodes.runtimes[].binary":         {meaning: "A program that takes the place of runc, such as `/usr/bin/nvidia-container-runtime`."},
		"nodes.automaticUpdates":          {meaning: "Turns unattended-upgrades on or off.", fallback: "as the image has it"},

		"network":          {meaning: "The cluster's network. Its IPv4 ranges overlap neither each other nor a host's address."},
		"network.mesh":     {meaning: "The nodes' WireGuard addresses. Fixed.", fallback: "`" + defaultMesh + "`"},
		"network.pods":     {meaning: "Pod addresses: a /24 for each node. Fixed.", fallback: "`" + defaultPods + "`"},
		"network.services": {meaning: "Service addresses: from a /12 to a /27. Fixed.", fallback: "`" + defaultServices + "`"},
		"network.ipv6":     {meaning: "Gives the mesh, pods and Services [both families](network.md#ipv6). Fixed.", fallback: "`false`"},
		"network.cni":      {meaning: "The [pod network](network.md#pod-networks). Fixed.", fallback: "`mesh`", choices: podNetworks()},
		"network.policy":   {meaning: "Enforces [NetworkPolicy](network.md#networkpolicy) on a pod network that does not.", fallback: asCreated, choices: onOff},
		"network.mtu":      {meaning: "The MTU of `wg0`, from 1200 to 8920.", fallback: "from the smallest underlay"},

		"storage":              {meaning: "What serves volume claims."},
		"storage.local":        {meaning: "Gives claims [folders on the nodes' disks](addons.md#storage), as the StorageClass `local-path`.", fallback: asCreated, choices: onOff},
		"metrics":              {meaning: "What the cluster tells of itself."},
		"metrics.server":       {meaning: "Runs metrics-server, for `kubectl top` and HorizontalPodAutoscalers.", fallback: asCreated, choices: onOff},
		"metrics.controlPlane": {meaning: "Offers the metrics of etcd, the scheduler, the controller manager and kube-proxy [on the mesh](addons.md#metrics).", fallback: "`false`"},

		"api":                       {meaning: "How people reach the Kubernetes API."},
		"api.hostname":              {meaning: "A DNS name for the masters, or for their balancer. With `dns`, hk keeps its records."},
		"api.extraNames":            {meaning: "More DNS names or addresses for the API's certificate."},
		"api.loadBalancer":          {meaning: "A [load balancer](hetzner.md#load-balancers) in front of the masters. `{}` takes every default."},
		"api.loadBalancer.type":     balancerType,
		"api.loadBalancer.location": balancerLocation,

		"ingress":               {meaning: "How the world reaches workloads."},
		"dns":                   {meaning: "The zone in which hk [keeps the records](dns.md) of `api.hostname` and `ingress.hostnames`, and the one service that holds it.", fallback: "hk keeps none"},
		"dns.zone":              {meaning: "The zone's name. It must exist. Fixed."},
		"dns.ttl":               {meaning: "The records' time to live in seconds, up to 1800, which a removal waits for. Only `rfc2136` takes less than 60.", fallback: "`60`"},
		"dns.resolver":          {meaning: "`HOST:PORT` of the resolver that is asked whether the zone is delegated.", fallback: "this machine's"},
		"dns.cloudflare":        {meaning: "Says that the zone is at Cloudflare. `{}` takes every default."},
		"dns.cloudflare.token":  {meaning: "An API token with Zone Read and DNS Write.", fallback: "`CLOUDFLARE_API_TOKEN`"},
		"dns.rfc2136":           {meaning: "Says that the zone is at a name server that takes dynamic updates."},
		"dns.rfc2136.server":    {meaning: "`HOST:PORT` of the zone's primary server, which hk reaches over TCP."},
		"dns.rfc2136.keyName":   {meaning: "The name of the TSIG key."},
		"dns.rfc2136.secret":    {meaning: "The key, in base64."},
		"dns.rfc2136.algorithm": {meaning: "The key's algorithm.", fallback: "`" + tsigAlgorithms[0] + "`", choices: tsigAlgorithms},

		"ingress.hostnames":                         {meaning: "Names that [`dns`](dns.md) points at the load balancer, or else at the workers. One may begin with `*.`."},
		"ingress.loadBalancer":                      {meaning: "A [load balancer](hetzner.md#load-balancers) in front of the workers. `{}` takes every default."},
		"ingress.loadBalancer.type":                 balancerType,
		"ingress.loadBalancer.location":             balancerLocation,
		"ingress.loadBalancer.listeners":            {meaning: "The TCP ports that it passes on.", fallback: "80 to 30080 and 443 to 30443, where the catalogue's Traefik listens"},
		"ingress.loadBalancer.listeners[].port":     {meaning: "The balancer's port."},
		"ingress.loadBalancer.listeners[].nodePort": {meaning: "The nodes' port, which opens to the balancer alone."},
		"ingress.loadBalancer.proxyProtocol":        {meaning: "Begins each connection with the client's address, by the PROXY protocol.", fallback: "`false`"},
		"ingress.loadBalancer.keep":                 {meaning: "Lets it and its address outlast the cluster, for the next one of that name. Only at Hetzner.", fallback: "`false`"},

		"access":      {meaning: "Who reaches SSH and the API [from outside the mesh](access.md)."},
		"access.mode": {meaning: "`mesh` closes both, and hk comes in over WireGuard.", fallback: "`public`", choices: []string{Public, Mesh}},
		"access.ssh":  {meaning: "Up to 100 addresses or ranges that reach SSH. In `public` mode, yours must be among them.", fallback: "everyone, or nobody in `mesh` mode"},
		"access.api":  {meaning: "Up to 100 addresses or ranges that reach the API.", fallback: "everyone, or nobody in `mesh` mode"},

		"firewall":                  {meaning: "What may reach nodes from outside, beyond SSH, WireGuard and the API."},
		"firewall.rules":            {meaning: "Rules that let traffic in, at the cloud firewall and on the nodes alike."},
		"firewall.rules[].name":     {meaning: "Up to 100 bytes of printable text, unique among the rules."},
		"firewall.rules[].protocol": {meaning: "The protocol.", fallback: "`tcp`", choices: []string{"tcp", "udp"}},
		"firewall.rules[].port":     {meaning: "One port, or a range such as `30000-32767`."},
		"firewall.rules[].from":     {meaning: "Up to 100 addresses or ranges, IPv4 or IPv6.", fallback: "`0.0.0.0/0` and `::/0`"},

		"components":            {meaning: "Overrides versions of hk's table. Each is written `1.2.3` or `v1.2.3`."},
		"components.containerd": {meaning: "The version of containerd.", fallback: "from hk's table"},
		"components.runc":       {meaning: "The version of runc.", fallback: "from hk's table"},
		"components.cni":        {meaning: "The version of the CNI plugins.", fallback: "from hk's table"},
		"components.etcd":       {meaning: "The version of etcd.", fallback: "from hk's table"},

		"mirrors":        {meaning: "Replacements for the upstream sources, as URLs without credentials."},
		"mirrors.files":  {meaning: "Release files and charts come from `MIRROR/HOST/PATH` instead of `https://HOST/PATH`."},
		"mirrors.images": {meaning: "containerd's mirror for every registry that has none of its own."},

		"registries":            {meaning: "How nodes reach image registries."},
		"registries[].host":     {meaning: "The registry as images spell it, with an optional port. `HOST` and `HOST:443` are the same."},
		"registries[].mirrors":  {meaning: "URLs that are tried in order before the registry. One may have a path."},
		"registries[].ca":       {meaning: "The PEM certificates that the registry and its mirrors are trusted by.", fallback: "the system's"},
		"registries[].username": {meaning: "Who logs in. Needs `password`."},
		"registries[].password": {meaning: "The password or token. Needs `username`."},

		"proxy":          {meaning: "The nodes' HTTP proxy, for apt, downloads, containerd and the kubelet."},
		"proxy.url":      {meaning: "`http://HOST:PORT` or `https://HOST:PORT`, without credentials. Needed with any other proxy key."},
		"proxy.username": {meaning: "Who logs in. Needs `password`."},
		"proxy.password": {meaning: "The password. Needs `username`."},
		"proxy.noProxy":  {meaning: "Names, domains, addresses or ranges to reach directly, one an item. The cluster's own are added."},

		"operators":           {meaning: "The people who run the cluster."},
		"operators[].name":    {meaning: "Up to 61 lower-case letters, digits, `.`, `_`, `@` and `-`, unique among the operators. The Kubernetes user is `hk:NAME`."},
		"operators[].sshKeys": {meaning: "SSH public keys, each the line of a `.pub` file, without options. No key is listed twice."},

		"backups":                 {meaning: "Encrypted backups of etcd, the PKI and hk's state."},
		"backups.volumes":         {meaning: "Puts [local volumes](backups.md#volumes) in each scheduled backup. It needs `schedule` and `s3`.", fallback: "`false`"},
		"backups.schedule":        {meaning: "When the masters make one: a systemd `OnCalendar` expression in UTC, such as `daily` or `\"*:0/30\"`.", fallback: "never"},
		"backups.retention":       {meaning: "How many backups the schedule keeps: 1 or more.", fallback: "`" + strconv.Itoa(defaultRetention) + "`"},
		"backups.s3":              {meaning: "S3-compatible storage for backups. It needs `endpoint`, `bucket` and both keys.", fallback: "each master's `/var/lib/hk/backups`"},
		"backups.s3.endpoint":     {meaning: "`https://HOST[:PORT]` or `http://HOST[:PORT]`, without the bucket, which is addressed by path."},
		"backups.s3.region":       {meaning: "The region that requests are signed for.", fallback: "the one in the endpoint, for the services that [hk knows](backups.md), else `" + defaultRegion + "`"},
		"backups.s3.bucket":       {meaning: "A bucket that exists."},
		"backups.s3.prefix":       {meaning: "A folder in the bucket, such as `hk/prod`, of letters, digits, `_`, `.` and `-`.", fallback: "the top of the bucket"},
		"backups.s3.accessKey":    {meaning: "The access key's id. It must be allowed to list, read, write and delete."},
		"backups.s3.secretKey":    {meaning: "The secret key. With a schedule, every master holds both keys, for root alone."},
		"backups.s3.sessionToken": {meaning: "The token that goes with temporary keys. Scheduled backups fail once it has expired, until `apply` brings a new one."},
		"backups.s3.ca":           {meaning: "The PEM certificates that the endpoint is trusted by.", fallback: "the system's"},
		"backups.recipients":      {meaning: "More keys that open backups: X25519 age recipients (`age1...`), or ed25519 or RSA SSH public keys."},

		"addons":                    {meaning: "Helm charts and manifests that [hk installs](addons.md). Each has a `chart` or a `manifest`, or else its name is in the catalogue."},
		"addons[].name":             {meaning: "The Helm release's name: up to 53 lower-case letters, digits and `-`."},
		"addons[].namespace":        {meaning: "Where it goes. hk makes the namespace, and never deletes it.", fallback: "`name`"},
		"addons[].chart":            {meaning: "A chart, from `repository` or `path`."},
		"addons[].chart.repository": {meaning: "An `https://`, `http://` or `oci://` URL, without the chart's name."},
		"addons[].chart.name":       {meaning: "The chart's name there.", fallback: "the addon's"},
		"addons[].chart.version":    {meaning: "One version, not a range. Needed with `repository`. Alone, it overrides the catalogue's."},
		"addons[].chart.path":       {meaning: "A chart's folder on your machine, of up to 16 MiB, with its dependencies in it."},
		"addons[].manifest":         {meaning: "Kubernetes objects, as YAML. They are no template."},
		"addons[].values":           {meaning: "The chart's values."},
		"addons[].secretValues":     {meaning: "A YAML file of values that must not be stored, laid over `values`."},
		"addons[].requires":         {meaning: "Other addons, which are ready before this one and leave after it."},
		"addons[].timeout":          {meaning: "How long it gets to become ready, up to `15m`.", fallback: "`" + defaultAddonTimeout + "`"},
	}
	for _, name := range Providers() {
		cloud, _ := Cluster{}.Cloud(name)
		for path, doc := range cloud.Docs() {
			docs[path] = keyDoc{doc.Meaning, doc.Default, doc.Choices}
		}
	}
	return docs
}
