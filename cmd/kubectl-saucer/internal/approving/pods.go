package approving

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/cmd/kubectl-saucer/internal/cluster"
	"github.com/saucer-mcp/saucer/cmd/kubectl-saucer/internal/forward"
	"github.com/saucer-mcp/saucer/controllers/render"
	"github.com/saucer-mcp/saucer/internal/door/httpdoor"
)

// Pods are those in which a profile's routers and sidecars run.
type Pods struct {
	Cluster *cluster.Cluster
	Profile *v1alpha1.ComputerProfile
	// Trusted are the pods whose other containers may see the token.
	Trusted []string
}

// List has those that are not ready too: a command may still wait in one that drains.
func (p Pods) List(ctx context.Context) ([]corev1.Pod, error) {
	pods, err := p.Cluster.Pods(ctx, render.RoutersOf(p.Profile).Selector())
	if err != nil || !canLabel(p.Profile.Name) {
		return pods, err
	}
	labelled, err := p.Cluster.Pods(ctx, map[string]string{v1alpha1.ProfileLabel: p.Profile.Name})
	pods = append(pods, labelled...)
	slices.SortFunc(pods, func(a, b corev1.Pod) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(pods, func(a, b corev1.Pod) bool { return a.Name == b.Name }), err
}

// Client returns nil for a pod whose router does not run, and an error for one that must not get the token.
func (p Pods) Client(ctx context.Context, pod *corev1.Pod, token *Token) (*httpdoor.ResumingClient, error) {
	router, err := p.routerIn(pod)
	if router == nil {
		return nil, err
	}
	if err := p.Cluster.CheckForward(ctx, pod.Name); err != nil {
		return nil, err
	}
	name, isReplica := pod.Name, IsReplica(pod, p.Profile)
	transport := p.target(name, router).Transport()
	// A client outlasts this look at its pod, whose router may restart, and which may get another container.
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		now, err := p.lookAgain(ctx, name, isReplica)
		if err != nil {
			return nil, &net.OpError{Op: "dial", Net: network, Err: fmt.Errorf("pod %s: %w", name, err)}
		}
		return p.target(name, now).Transport().DialContext(ctx, network, address)
	}
	scheme := "http"
	if router.https {
		scheme = "https"
		// The API server vouches for where the tunnel ends, and the certificate is for another name than the pod's.
		transport.TLSClientConfig = &tls.Config{InsecureSkipVerify: true}
	}
	client := httpdoor.Client{URL: scheme + "://" + name, Token: token.current(), HTTP: &http.Client{Transport: transport}}
	return &httpdoor.ResumingClient{Client: client, Reread: token.renew}, nil
}

func (p Pods) routerIn(pod *corev1.Pod) (*listener, error) {
	return routerIn(pod, p.Profile, slices.Contains(p.Trusted, pod.Name))
}

func (p Pods) target(pod string, router *listener) *forward.Target {
	only := &forward.Pod{Name: pod, Port: router.port}
	return &forward.Target{Cluster: p.Cluster, Only: only, Title: "ComputerProfile " + p.Profile.Name}
}

func (p Pods) lookAgain(ctx context.Context, name string, isReplica bool) (*listener, error) {
	pods, err := p.Cluster.PodsNamed(ctx, []string{name})
	if cluster.LacksRight(err) {
		pods, err = p.List(ctx)
	}
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(pods, func(pod corev1.Pod) bool { return pod.Name == name })
	if i < 0 || IsReplica(&pods[i], p.Profile) != isReplica {
		return nil, errNotRunning
	}
	router, err := p.routerIn(&pods[i])
	if router == nil && err == nil {
		return nil, errNotRunning
	}
	return router, err
}
