package clustermanager

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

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
		answer := s.answer(master, request, body)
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

func (s *sim) answer(master *machine, r *http.Request, body []byte) runtime.Object {
	defer s.visit()()
	if s.named(master.Node) != master || !s.apiReady(master) {
		return nil
	}
	request := r.Method + " " + r.URL.Path
	if r.Method == http.MethodGet && s.staleReads > 0 {
		s.staleReads--
		return failure(http.StatusInternalServerError, metav1.StatusReasonInternalError)
	}
	if request == s.failing {
		return failure(http.StatusInternalServerError, metav1.StatusReasonInternalError)
	}
	if verb, name, ok := strings.Cut(request, " /api/v1/nodes"); ok {
		return s.answerNodes(verb, strings.TrimPrefix(name, "/"), body)
	}
	if verb, name, ok := strings.Cut(request, " /apis/rbac.authorization.k8s.io/v1/clusterrolebindings"); ok {
		return s.answerBindings(verb, strings.TrimPrefix(name, "/"), body)
	}
	if verb, ok := strings.CutSuffix(request, " /api/v1/namespaces/kube-public/configmaps/cluster-info"); ok {
		return s.answerClusterInfo(verb, body)
	}
	if strings.HasPrefix(request, "PUT /api/v1/namespaces/default/secrets/") {
		return s.updateSecret(master, body)
	}
	if answer := s.answerLoad(request, r.URL.Query(), body); answer != nil {
		return answer
	}
	if answer := s.answerPods(request, r.URL.Query().Get("fieldSelector")); answer != nil {
		return answer
	}
	switch request {
	case "GET /api/v1/namespaces", "GET /api/v1/persistentvolumeclaims":
		return &metav1.PartialObjectMetadataList{}
	case "GET /api/v1/secrets":
		if r.URL.Query().Get("labelSelector") == "owner=helm" {
			return s.listReleases()
		}
		return s.listSecrets(r.URL.Query().Get("fieldSelector"))
	case "GET /apis/networking.k8s.io/v1/networkpolicies", "GET /apis/networking.k8s.io/v1/namespaces/kube-system/networkpolicies":
		return &networkingv1.NetworkPolicyList{}
	case "GET /apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kube-controller-manager":
		renewed := time.Now().Truncate(2 * time.Second)
		if !reached(s.controllersAt) {
			renewed = time.Unix(1, 0)
		}
		return &coordinationv1.Lease{Spec: coordinationv1.LeaseSpec{RenewTime: new(metav1.NewMicroTime(renewed))}}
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
	sent, toStatus := &corev1.Node{}, strings.HasSuffix(name, "/status")
	if len(body) > 0 && verb != http.MethodDelete {
		if !decoded(body, sent) {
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
	case verb == http.MethodPost && (sent.Status.Allocatable.Cpu().IsZero() || sent.Status.Allocatable.Memory().IsZero() || sent.Status.Allocatable.Pods().IsZero()):
		s.t.Errorf("the Node %s is made without room, so its kubelet may reject its static pods", name)
	case verb == http.MethodGet:
		return s.withStatus(stored)
	case verb == http.MethodDelete:
		delete(s.nodes, name)
		s.did(name, "loses its Node")
		return stored
	case stored != nil && stored.ResourceVersion != sent.ResourceVersion:
		return failure(http.StatusConflict, metav1.StatusReasonConflict)
	}
	if stored := s.nodes[name]; stored != nil && !toStatus {
		sent.Status = stored.Status
	}
	version, _ := strconv.Atoi(sent.ResourceVersion)
	sent.ResourceVersion, s.nodes[name] = strconv.Itoa(version+1), sent
	s.did(name, "has its Node written")
	return sent
}

// withStatus adds what the node's kubelet reports.
func (w *world) withStatus(stored *corev1.Node) *corev1.Node {
	object := *stored
	object.Status = corev1.NodeStatus{Addresses: stored.Status.Addresses}
	if m := w.named(object.Name); m.up() && m.joined() && m.units[kubeletUnit].Active && m.current(kubeletCert) && w.balance(m) != nil {
		object.Status.NodeInfo = corev1.NodeSystemInfo{BootID: m.bootID(), KubeletVersion: "v" + m.kubelet}
		object.Status.Allocatable = corev1.ResourceList{"cpu": resource.MustParse("2"), "pods": resource.MustParse("110")}
		object.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	}
	return &object
}
