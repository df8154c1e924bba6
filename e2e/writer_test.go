//go:build lab

package e2e

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

const writeInterval = 200 * time.Millisecond

// A writer makes one ConfigMap after another through one node's balancer.
type writer struct {
	put func(ctx context.Context, name string) error
	// overlaps says that it does not wait for one answer before the next write.
	overlaps bool
	patience time.Duration

	mu       sync.Mutex
	acked    []string
	failures []error
	last     time.Time
	gap      time.Duration
}

// writers are one with client-go's usual retries, one with none, and one like the first whose writes overlap.
type writers struct {
	usual, bare, eager writer
	api                kubernetes.Interface
	stop               func()
}

// startWriting writes through the balancer on a node until finish is called.
func (o *operator) startWriting(node string) *writers {
	o.Helper()
	return o.startWritingWithin(node, usualPatience)
}

// usualPatience is longer than any timeout of the cluster's own.
const usualPatience = 30 * time.Second

// startWritingWithin has each write given up after that time.
func (o *operator) startWritingWithin(node string, patience time.Duration) *writers {
	o.Helper()
	o.login()
	pem, err := os.ReadFile(o.keyPath())
	labCheck(o.T, err)
	key, err := ssh.ParsePrivateKey(pem)
	labCheck(o.T, err)
	s, _ := o.status()
	tunnel, err := ssh.Dial("tcp", net.JoinHostPort(s.node(node).Address, "22"), &ssh.ClientConfig{
		User: "root", Auth: []ssh.AuthMethod{ssh.PublicKeys(key)}, HostKeyCallback: ssh.InsecureIgnoreHostKey(),
	})
	labCheck(o.T, err)
	config, err := clientcmd.BuildConfigFromFlags("", o.kubeconfig())
	labCheck(o.T, err)
	config.QPS = -1
	config.Dial = func(ctx context.Context, _, _ string) (net.Conn, error) {
		return tunnel.DialContext(ctx, "tcp", "127.0.0.1:16443")
	}

	w := &writers{usual: writer{patience: patience}, bare: writer{patience: patience}, eager: writer{patience: patience}}
	w.api, err = kubernetes.NewForConfig(config)
	labCheck(o.T, err)
	w.usual.put = func(ctx context.Context, name string) error {
		_, err := w.api.CoreV1().ConfigMaps("default").Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
		return err
	}
	w.eager.put, w.eager.overlaps = w.usual.put, true
	client, err := rest.HTTPClientFor(config)
	labCheck(o.T, err)
	w.bare.put = func(ctx context.Context, name string) error {
		// New connections now and then, so that every master gets some of the writes.
		if w.bare.count()%10 == 9 {
			utilnet.CloseIdleConnectionsFor(client.Transport)
		}
		return post(ctx, client, config.Host, name)
	}

	stops := []func(){w.usual.start("usual", writeInterval), w.bare.start("bare", writeInterval), w.eager.start("eager", writeInterval)}
	w.stop = func() {
		var stopping sync.WaitGroup
		for _, stop := range stops {
			stopping.Go(stop)
		}
		stopping.Wait()
	}
	o.Cleanup(func() { w.stop(); _ = tunnel.Close() })
	o.writesGoOn(w)
	return w
}

func post(ctx context.Context, client *http.Client, host, name string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, host+"/api/v1/namespaces/default/configmaps",
		strings.NewReader(`{"metadata":{"name":"`+name+`"}}`))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusCreated {
		return fmt.Errorf("%s: %s", response.Status, body)
	}
	return err
}

// start writes until stop is called, which waits for the writes that are under way.
func (w *writer) start(prefix string, interval time.Duration) (stop func()) {
	done := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() { w.run(done, prefix, interval) })
	return sync.OnceFunc(func() { close(done); running.Wait() })
}

func (w *writer) run(done <-chan struct{}, prefix string, interval time.Duration) {
	var writes sync.WaitGroup
	defer writes.Wait()
	for w.last = time.Now(); ; {
		select {
		case <-done:
			return
		case <-time.After(interval):
		}
		if writes.Go(func() { w.write(fmt.Sprint(prefix, "-", time.Now().UnixNano())) }); !w.overlaps {
			writes.Wait()
		}
	}
}

func (w *writer) write(name string) {
	ctx, cancel := context.WithTimeout(context.Background(), w.patience)
	defer cancel()
	err := w.put(ctx, name)
	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil {
		w.failures = append(w.failures, fmt.Errorf("%s: %w", time.Now().Format(time.TimeOnly), err))
	} else {
		w.acked, w.gap, w.last = append(w.acked, name), max(w.gap, time.Since(w.last)), time.Now()
	}
}

func (w *writer) count() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.acked)
}

func (w *writer) failed() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.failures)
}

// noneFailed reports the figures of a writer that has stopped, and checks that it had answers and no failure.
func (o *operator) noneFailed(what string, w *writer) {
	o.Helper()
	o.Logf("%d of %d %s failed, longest gap %.1f s", w.failed(), w.failed()+w.count(), what, w.gap.Seconds())
	if w.failed() > 0 || w.count() == 0 {
		o.Errorf("want all %s to succeed: %v", what, w.failures[:min(w.failed(), 5)])
	}
}

// writesGoOn waits for ten more writes to be acknowledged.
func (o *operator) writesGoOn(w *writers) {
	o.Helper()
	usual, bare := w.usual.count(), w.bare.count()
	o.eventually("writes through the balancer", func() error {
		if got := min(w.usual.count()-usual, w.bare.count()-bare); got < 10 {
			return fmt.Errorf("only %d went through", got)
		}
		return nil
	})
}

// finish checks that no acknowledged write was lost, and reports the figures.
func (o *operator) finish(w *writers) {
	o.Helper()
	o.writesGoOn(w)
	w.stop()
	list, err := w.api.CoreV1().ConfigMaps("default").List(o.Context(), metav1.ListOptions{})
	labCheck(o.T, err)
	stored := map[string]bool{}
	for _, item := range list.Items {
		stored[item.Name] = true
	}
	for kind, writer := range map[string]*writer{"with client-go's retries": &w.usual, "without retries": &w.bare, "overlapping": &w.eager} {
		for _, name := range writer.acked {
			if !stored[name] {
				o.Fatalf("the acknowledged write %s is lost", name)
			}
		}
		o.Logf("%s: %d of %d writes failed, longest gap %.1f s %v", kind, len(writer.failures),
			len(writer.failures)+len(writer.acked), writer.gap.Seconds(), writer.failures[:min(len(writer.failures), 3)])
	}
}

// finishClean is finish for planned work, in which no usual client may see a failure.
func (o *operator) finishClean(w *writers) {
	o.Helper()
	o.finish(w)
	if len(w.usual.failures) > 0 {
		o.Errorf("%d writes failed in planned work", len(w.usual.failures))
	}
}
