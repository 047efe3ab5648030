// Package forward reaches the pods behind a Service through the API server's port-forwarding, and
// moves on to another pod when one is replaced. It also reaches a single pod, as a lease needs.
package forward

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/streaming/pkg/httpstream"
)

func (t *Target) portOf(pod *corev1.Pod) (int32, error) {
	if t.Only != nil {
		return t.Only.Port, nil
	}
	name := t.Service.Spec.Ports[0].TargetPort.StrVal
	for _, container := range pod.Spec.Containers {
		if i := slices.IndexFunc(container.Ports, func(port corev1.ContainerPort) bool { return port.Name == name }); i >= 0 {
			return container.Ports[i].ContainerPort, nil
		}
	}
	return 0, fmt.Errorf("it has no port named %s", name)
}

// Transport carries each HTTP request to the target, whatever its URL's host. It listens nowhere.
func (t *Target) Transport() *http.Transport {
	return &http.Transport{
		DialContext: t.dial, DisableCompression: true, IdleConnTimeout: idleTimeout, MaxIdleConnsPerHost: maxIdle,
		// An upload that a draining pod has not asked for can still go to the next.
		ExpectContinueTimeout: 5 * time.Second,
	}
}

func (t *Target) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	pod, err := t.nextPod(ctx)
	if err != nil {
		return nil, unreached{err}
	}
	return t.dialPod(pod)
}

// dialPod gives each connection a tunnel of its own, since a kubelet ends a whole tunnel at one failure.
func (t *Target) dialPod(pod *corev1.Pod) (net.Conn, error) {
	conn, err := t.open(pod)
	if err != nil {
		return nil, unreached{fmt.Errorf("forward to pod %s of %s: %w", pod.Name, t.Title, err)}
	}
	return podConn{conn, pod.Name}, nil
}

// podConn is a connection that knows where it leads.
type podConn struct {
	net.Conn
	pod string
}

// unreached is the error of a request of which nothing was sent.
type unreached struct{ error }

func (t *Target) open(pod *corev1.Pod) (net.Conn, error) {
	port, err := t.portOf(pod)
	if err != nil {
		return nil, err
	}
	tunnel, err := openTunnel(t.Cluster.Config, pod)
	if err != nil {
		return nil, err
	}
	stream := func(kind string) (httpstream.Stream, error) {
		header := http.Header{}
		header.Set(corev1.StreamType, kind)
		header.Set(corev1.PortHeader, strconv.Itoa(int(port)))
		header.Set(corev1.PortForwardRequestIDHeader, "0")
		return tunnel.CreateStream(header)
	}
	// The kubelet connects once it has both streams.
	failures, err := stream(corev1.StreamTypeError)
	if err != nil {
		return nil, errors.Join(err, tunnel.Close())
	}
	data, err := stream(corev1.StreamTypeData)
	if err != nil {
		return nil, errors.Join(err, tunnel.Close())
	}
	_ = failures.Close() // Only our direction, in which nothing is sent.

	// The pipe makes a net.Conn of the stream. The end of any of the three ends the others.
	near, far := net.Pipe()
	go func() {
		_, _ = io.Copy(far, data)
		_ = far.Close()
	}()
	go func() {
		_, _ = io.Copy(data, far)
		_ = data.Reset()
		_ = tunnel.Close()
	}()
	go func() {
		if message, _ := io.ReadAll(failures); len(message) > 0 {
			_ = data.Reset()
		}
	}()
	return near, nil
}

// openTunnel tries WebSockets and then SPDY, as kubectl does: proxies differ in which they pass.
func openTunnel(config *rest.Config, pod *corev1.Pod) (httpstream.Connection, error) {
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	address := server.JoinPath("/api/v1/namespaces", pod.Namespace, "pods", pod.Name, "portforward")
	first, err := portforward.NewSPDYOverWebsocketDialerForStreaming(address, config)
	if err != nil {
		return nil, err
	}
	transport, upgrader, err := spdy.RoundTripperFor(config)
	if err != nil {
		return nil, err
	}
	second := spdy.NewDialerForStreaming(upgrader, &http.Client{Transport: transport}, http.MethodPost, address)
	tunnel, _, err := portforward.NewFallbackDialerForStreaming(first, second, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	}).Dial(portforward.PortForwardProtocolV1Name)
	return tunnel, err
}
