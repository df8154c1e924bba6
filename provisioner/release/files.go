package release

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// File is one upstream release file.
type File struct {
	Name, Version string
	// URL is upstream's, and is what the checksum is remembered by.
	URL string
	// SumURL is the checksum file beside it.
	SumURL   string
	Programs []Program
}

// Folder is where the file's programs are on a node. Each version has its own,
// so fetching one disturbs nothing: only a link at Program.Path puts it to use.
func (f File) Folder() string { return "/opt/hk/" + f.Name + "-" + f.Version }

// Program is what a File installs.
type Program struct {
	// Member is its path in the archive, or empty if the file is the program.
	Member string
	Path   string
}

// Kube returns kubeadm, kubelet or kubectl.
func (v Versions) Kube(program, arch string) File {
	url := fmt.Sprintf("https://dl.k8s.io/release/v%s/bin/linux/%s/%s", v.Kubernetes, arch, program)
	return File{Name: program, Version: v.Kubernetes, URL: url, SumURL: url + ".sha256", Programs: []Program{{Path: "/usr/local/bin/" + program}}}
}

// Runtime returns containerd and runc.
func (v Versions) Runtime(arch string) []File {
	containerd := github("containerd/containerd", v.Containerd) + fmt.Sprintf("containerd-%s-linux-%s.tar.gz", v.Containerd, arch)
	runc := github("opencontainers/runc", v.Runc)
	return []File{
		{"containerd", v.Containerd, containerd, containerd + ".sha256sum", members("bin", "/usr/local/bin", "containerd", "containerd-shim-runc-v2", "ctr")},
		{"runc", v.Runc, runc + "runc." + arch, runc + "runc.sha256sum", []Program{{Path: "/usr/local/sbin/runc"}}},
	}
}

// Plugins returns some of the standard CNI plugins.
func (v Versions) Plugins(arch string, names ...string) File {
	url := github("containernetworking/plugins", v.CNI) + fmt.Sprintf("cni-plugins-linux-%s-v%s.tgz", arch, v.CNI)
	return File{"cni", v.CNI, url, url + ".sha256", members(".", "/opt/cni/bin", names...)}
}

// EtcdFile returns etcd with its tools.
func (v Versions) EtcdFile(arch string) File {
	folder := fmt.Sprintf("etcd-v%s-linux-%s", v.Etcd, arch)
	base := github("etcd-io/etcd", v.Etcd)
	return File{"etcd", v.Etcd, base + folder + ".tar.gz", base + "SHA256SUMS", members(folder, "/usr/local/bin", "etcd", "etcdctl", "etcdutl")}
}

// HelmVersion is what a cluster gets with its first addon.
const HelmVersion = "4.2.0"

// Helm returns that version of it.
func Helm(version, arch string) File {
	url := fmt.Sprintf("https://get.helm.sh/helm-v%s-linux-%s.tar.gz", version, arch)
	return File{"helm", version, url, url + ".sha256sum", members("linux-"+arch, "/usr/local/bin", "helm")}
}

// PauseImage returns the image that holds a pod's namespaces.
func (v Versions) PauseImage() string { return "registry.k8s.io/pause:" + v.Pause }

// NodeImages returns the images that every Kubernetes node runs.
func (v Versions) NodeImages() []string {
	return []string{v.PauseImage(), "registry.k8s.io/kube-proxy:v" + v.Kubernetes}
}

// CoreDNSImage returns that of the cluster's DNS.
func (v Versions) CoreDNSImage() string { return "registry.k8s.io/coredns/coredns:v" + v.CoreDNS }

// ControlPlaneImages returns those that only masters run.
func (v Versions) ControlPlaneImages() []string {
	var images []string
	for _, part := range []string{"apiserver", "controller-manager", "scheduler"} {
		images = append(images, "registry.k8s.io/kube-"+part+":v"+v.Kubernetes)
	}
	return images
}

// Images returns every image that Kubernetes itself runs.
func (v Versions) Images() []string {
	return slices.Concat(v.NodeImages(), []string{v.CoreDNSImage()}, v.ControlPlaneImages())
}

// Mirrored returns where url is on a file mirror, or url itself without one.
func Mirrored(mirror, url string) string {
	if mirror == "" {
		return url
	}
	return strings.TrimRight(mirror, "/") + "/" + strings.TrimPrefix(url, "https://")
}

func github(repository, version string) string {
	return "https://github.com/" + repository + "/releases/download/v" + version + "/"
}

func members(from, to string, names ...string) []Program {
	var programs []Program
	for _, name := range names {
		programs = append(programs, Program{Member: path.Join(from, name), Path: path.Join(to, name)})
	}
	return programs
}
