package clustermanager

import (
	"encoding/base64"
	"maps"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/clientcmd"
)

// Every cluster has these Secrets. The value of the first is the id of the key that signed it.
const tokenSecret, plainSecret = "robot-token", "password"

// secret is one in etcd, with the name of the key that it is encrypted with.
type secret struct{ value, key string }

func (w *world) store(through *machine, name, value string) {
	w.secrets[name] = secret{value, through.keys.encryption[0]}
}

func decoded(body []byte, into runtime.Object) bool {
	_, _, err := scheme.Codecs.UniversalDeserializer().Decode(body, nil, into)
	return err == nil
}

func (s *sim) listSecrets(fields string) runtime.Object {
	list := &corev1.SecretList{}
	for _, name := range slices.Sorted(maps.Keys(s.secrets)) {
		object := corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}, Type: corev1.SecretTypeOpaque}
		object.Data = map[string][]byte{corev1.ServiceAccountTokenKey: []byte(s.secrets[name].value)}
		if name == tokenSecret {
			object.Type = corev1.SecretTypeServiceAccountToken
			object.Data[corev1.ServiceAccountTokenKey] = []byte(tokenHeader(s.secrets[name].value) + ".claims.signature")
		}
		if fields == "" || fields == "type="+string(object.Type) {
			list.Items = append(list.Items, object)
		}
	}
	return list
}

func (s *sim) updateSecret(master *machine, body []byte) runtime.Object {
	sent := &corev1.Secret{}
	if !decoded(body, sent) {
		return failure(http.StatusBadRequest, metav1.StatusReasonBadRequest)
	}
	value := string(sent.Data[corev1.ServiceAccountTokenKey])
	if last := s.secrets[sent.Name].value; sent.Name == tokenSecret && value == "" {
		value = s.sign(last)
	} else if sent.Name == tokenSecret {
		value = last
	}
	s.store(master, sent.Name, value)
	s.did(master.Node, "writes the Secret "+sent.Name)
	return sent
}

func (s *sim) answerClusterInfo(verb string, body []byte) runtime.Object {
	if verb == http.MethodPut {
		sent := &corev1.ConfigMap{}
		decoded(body, sent)
		config, err := clientcmd.Load([]byte(sent.Data["kubeconfig"]))
		if err != nil || config.Clusters[""] == nil {
			return failure(http.StatusBadRequest, metav1.StatusReasonBadRequest)
		}
		s.clusterInfo = string(config.Clusters[""].CertificateAuthorityData)
		s.did("cluster-info", "gets other CAs")
	}
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "cluster-info"}, Data: map[string]string{
		"kubeconfig": `{apiVersion: v1, kind: Config, clusters: [{name: "", cluster: {certificate-authority-data: ` + base64.StdEncoding.EncodeToString([]byte(s.clusterInfo)) + `}}]}`,
	}}
}

func (s *sim) answerBindings(verb, name string, body []byte) runtime.Object {
	sent := &rbacv1.ClusterRoleBinding{}
	switch {
	case verb == http.MethodGet:
		list := &rbacv1.ClusterRoleBindingList{}
		for _, user := range slices.Sorted(maps.Keys(s.admins)) {
			list.Items = append(list.Items, rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: user}})
		}
		return list
	case verb == http.MethodDelete:
		delete(s.admins, name)
		s.did(name, "loses their binding")
	case decoded(body, sent):
		s.admins[sent.Name] = true
		s.did(sent.Name, "gets a binding")
	}
	return sent
}
