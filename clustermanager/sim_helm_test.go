package clustermanager

import (
	"errors"
	"path"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/hk/hk/provisioner/component"
)

const deployed = "deployed"

// helmRelease is the latest revision of one.
type helmRelease struct {
	revision               int
	status, digest, values string
}

// helm has a moment in the middle of its work, which a Helm that dies would leave.
func (s *script) helm() error {
	if s.m.downloads[path.Dir(s.Vars["helm"])] == "" || s.balance(s.m) == nil {
		return errors.New("helm is missing, or reaches no API server")
	}
	name := s.Vars["name"]
	key := s.Vars["namespace"] + "/" + name
	release, exists := s.releases[key]
	if s.Args[0] == "uninstall" {
		if exists {
			release.status = "uninstalling"
			s.releases[key] = release
			s.did(s.m.Node, "begins to uninstall "+name)
		}
		delete(s.releases, key)
		return s.done("uninstalls " + name)
	}

	addons := s.state().Addons()
	addon, _ := addons.Find(name)
	for _, required := range addon.Requires {
		if first, _ := addons.Find(required); s.releases[first.In()+"/"+required].status != deployed {
			s.t.Errorf("%s is installed before %s, which it requires", name, required)
		}
	}
	release = helmRelease{release.revision + 1, "pending-upgrade", strings.TrimPrefix(s.Vars["label"], component.DigestLabel+"="), s.Vars["values"]}
	s.releases[key] = release
	s.did(s.m.Node, "begins to install "+name)
	s.work(name, "install")
	release.status = deployed
	s.releases[key] = release
	return s.done("installs " + name)
}

// listReleases returns the Secrets that Helm keeps them in.
func (s *sim) listReleases() runtime.Object {
	list := &metav1.PartialObjectMetadataList{}
	for key, release := range s.releases {
		list.Items = append(list.Items, metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: path.Dir(key), Labels: map[string]string{
			"name": path.Base(key), "version": strconv.Itoa(release.revision), "status": release.status, component.DigestLabel: release.digest,
		}}})
	}
	return list
}
