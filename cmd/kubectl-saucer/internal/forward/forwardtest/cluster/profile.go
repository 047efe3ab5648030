package main

import (
	"cmp"
	"context"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/controllers/render"
)

// profile has the agent Bench and one pod, which is its router or else the gate of its one server.
type profile struct {
	name           string
	hasRouter      bool
	address, token string
}

func named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Namespace: metav1.NamespaceDefault}
}

// create makes the resources, and as much as the plugin reads of what the operator would make from them.
func (p profile) create(ctx context.Context, admin client.Client) error {
	server := &v1alpha1.MCPServer{ObjectMeta: named(p.name)}
	server.Spec.Linux = &v1alpha1.LinuxServer{}
	entry := v1alpha1.Entry{Name: "Server", ServerRef: &v1alpha1.ServerReference{Name: p.name}}
	declared := &v1alpha1.ComputerProfile{ObjectMeta: named(p.name)}
	root := v1alpha1.Root{Name: "default", Action: []v1alpha1.Entry{entry}}
	declared.Spec.Agents = []v1alpha1.Agent{{Name: "Bench", Roots: []v1alpha1.Root{root}}}
	if p.hasRouter {
		declared.Spec.Router = &v1alpha1.Router{}
	}
	if err := cmp.Or(admin.Create(ctx, server), admin.Create(ctx, declared)); err != nil {
		return err
	}

	if p.hasRouter {
		token := &corev1.Secret{ObjectMeta: named(v1alpha1.RouterTokenSecretName(p.name))}
		token.StringData = map[string]string{v1alpha1.TokenSecretKey: p.token}
		return cmp.Or(admin.Create(ctx, token), p.createPod(ctx, admin, render.RoutersOf(declared).Service()))
	}
	pods := render.ServerOf(server)
	target := render.Target{Server: server, Shared: render.Endpoint{URL: pods.URL(), Token: p.token}}
	compiled, err := render.ProfileSecret(declared, map[string]render.Target{p.name: target})
	if err != nil {
		return err
	}
	return cmp.Or(admin.Create(ctx, compiled), p.createPod(ctx, admin, pods.Service()))
}

func (p profile) createPod(ctx context.Context, admin client.Client, service *corev1.Service) error {
	address, err := netip.ParseAddrPort(p.address)
	if err != nil {
		return err
	}
	port := corev1.ContainerPort{Name: service.Spec.Ports[0].TargetPort.StrVal, ContainerPort: int32(address.Port())}
	pod := &corev1.Pod{ObjectMeta: named(service.Name + "-0")}
	pod.Labels, pod.Spec.NodeName = service.Spec.Selector, nodeName
	pod.Spec.Containers = []corev1.Container{{Name: "main", Image: "none", Ports: []corev1.ContainerPort{port}}}
	if err := admin.Create(ctx, pod); err != nil {
		return err
	}
	pod.Status.Phase = corev1.PodRunning
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	return admin.Status().Update(ctx, pod)
}
