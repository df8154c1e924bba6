package clustermanager

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/hk/hk/clustermanager/kube"
	"github.com/hk/hk/provisioner/pki"
)

// issueServing gives the API a certificate from the CA on this master.
func (s *script) issueServing() error {
	ca, err := tls.X509KeyPair([]byte(s.m.read(pki.Folder+"ca.crt")), []byte(s.m.read(pki.Folder+"ca.key")))
	if err != nil {
		return err
	}
	template := &x509.Certificate{DNSNames: []string{kube.ServerName}, NotAfter: ca.Leaf.NotAfter}
	cert, err := x509.CreateCertificate(rand.Reader, template, ca.Leaf, ca.Leaf.PublicKey, ca.PrivateKey)
	s.serving = &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{cert}, PrivateKey: ca.PrivateKey}},
		ClientAuth:   tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool(), SessionTicketsDisabled: true,
		CurvePreferences: []tls.CurveID{tls.X25519},
	}
	s.serving.ClientCAs.AddCert(ca.Leaf)
	return err
}

// serveAPI answers on one connection, which ends with the master's API server.
func (s *sim) serveAPI(raw net.Conn, master *machine, config *tls.Config) {
	defer func() { _ = raw.Close() }()
	conn := tls.Server(raw, config)
	for requests := bufio.NewReader(conn); ; {
		request, err := http.ReadRequest(requests)
		if err != nil {
			return
		}
		body, _ := io.ReadAll(request.Body)
		answer := s.answer(master, request.Method+" "+request.URL.Path, body)
		if answer == nil {
			return
		}
		response := http.Response{ProtoMajor: 1, ProtoMinor: 1, StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}}
		if status, failed := answer.(*metav1.Status); failed {
			response.StatusCode = int(status.Code)
		}
		data, _ := json.Marshal(answer)
		response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(data)), int64(len(data))
		var whole bytes.Buffer
		_ = response.Write(&whole)
		if _, err := conn.Write(whole.Bytes()); err != nil {
			return
		}
	}
}

func failure(code int32, reason metav1.StatusReason) *metav1.Status {
	return &metav1.Status{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusFailure, Code: code, Reason: reason}
}

func (s *sim) answer(master *machine, request string, body []byte) runtime.Object {
	defer s.visit()()
	if s.named(master.Node) != master || !s.apiReady(master) {
		return nil
	}
	if verb, name, ok := strings.Cut(request, " /api/v1/nodes"); ok {
		return s.answerNodes(verb, strings.TrimPrefix(name, "/"), body)
	}
	switch request {
	case "GET /api/v1/pods":
		return &corev1.PodList{}
	case "GET /api/v1/persistentvolumes":
		return &corev1.PersistentVolumeList{Items: s.volumes}
	case "GET /apis/apps/v1/namespaces/kube-system/deployments/coredns", "GET /apis/apps/v1/namespaces/kube-system/daemonsets/kube-proxy":
		if s.published == "" {
			return failure(http.StatusNotFound, metav1.StatusReasonNotFound)
		}
		return &appsv1.Deployment{}
	}
	s.t.Errorf("the simulator has no model of %s", request)
	return nil
}

func (s *sim) answerNodes(verb, name string, body []byte) runtime.Object {
	sent := &corev1.Node{}
	if len(body) > 0 && verb != http.MethodDelete {
		if _, _, err := scheme.Codecs.UniversalDeserializer().Decode(body, nil, sent); err != nil {
			return failure(http.StatusBadRequest, metav1.StatusReasonBadRequest)
		}
		name = sent.Name
	}
	switch stored := s.nodes[name]; {
	case name == "":
		list := &corev1.NodeList{}
		for _, object := range s.nodes {
			list.Items = append(list.Items, *s.withStatus(object))
		}
		return list
	case stored == nil && verb != http.MethodPost:
		return failure(http.StatusNotFound, metav1.StatusReasonNotFound)
	case stored != nil && verb == http.MethodPost:
		return failure(http.StatusConflict, metav1.StatusReasonAlreadyExists)
	case verb == http.MethodGet:
		return s.withStatus(stored)
	case verb == http.MethodDelete:
		delete(s.nodes, name)
		s.did(name, "loses its Node")
		return stored
	case stored != nil && stored.ResourceVersion != sent.ResourceVersion:
		return failure(http.StatusConflict, metav1.StatusReasonConflict)
	}
	version, _ := strconv.Atoi(sent.ResourceVersion)
	sent.ResourceVersion, s.nodes[name] = strconv.Itoa(version+1), sent
	s.did(name, "has its Node written")
	return sent
}

// withStatus adds what the node's kubelet reports.
func (w *world) withStatus(stored *corev1.Node) *corev1.Node {
	object := *stored
	object.Status = corev1.NodeStatus{}
	if m := w.named(object.Name); m.up() && m.joined() && m.units[kubeletUnit].Active && w.balance(m) != nil {
		object.Status.NodeInfo = corev1.NodeSystemInfo{BootID: m.bootID(), KubeletVersion: "v" + m.kubelet}
		object.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	}
	return &object
}
