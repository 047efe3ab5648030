package controllers

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/controllers/render"
)

// adbKeyBits is the only size that Android takes.
const adbKeyBits = 2048

// holdDevices takes all of a server's devices, or none. A server without pods leaves them to others.
func (p *pass) holdDevices(ctx context.Context, server render.Server, g ground) error {
	if server.Replicas() == 0 {
		return nil
	}
	devices := server.Devices(&g.template.Spec)
	for _, device := range devices {
		lease, err := get[coordinationv1.Lease](ctx, p.client, p.key(server.Lease(device).Name))
		if err != nil {
			return err
		}
		if lease == nil {
			continue
		}
		if holder := metav1.GetControllerOf(lease); holder != nil && holder.Name != p.owner.GetName() {
			return stalled(v1alpha1.ReasonDeviceTaken, "%s belongs to MCPServer %s: suspend or delete that server, or name another device", device.Name, holder.Name)
		}
	}
	for _, device := range devices {
		if _, err := ensure(ctx, p, server.Lease(device)); err != nil {
			if asVerdict(err) != nil {
				// Another server was quicker than the cache, which will soon name it.
				p.lookAgainIn(staleRetry)
			}
			return err
		}
	}
	return nil
}

// deviceTrouble is nil while the devices of a ready server answer.
func (p *pass) deviceTrouble(server render.Server, g ground) *verdict {
	if !server.HasDevices() {
		return nil
	}
	if got := p.askNewest(server, g, often); got.DeviceError != "" {
		return waiting(v1alpha1.ReasonDeviceUnavailable, "%s", got.DeviceError)
	}
	return nil
}

// ensureADBKey generates a key once, so that a phone's approval outlives the pod.
func (p *pass) ensureADBKey(ctx context.Context, server render.Server) error {
	if server.ADBKeySecretName() == "" {
		return nil
	}
	_, err := ensureFrom(ctx, p, server.ADBKeySecretName(), func(current *corev1.Secret) *corev1.Secret {
		if current != nil && len(current.Data[render.ADBKeyKey]) > 0 {
			return server.ADBKeySecret(current.Data[render.ADBKeyKey])
		}
		// Neither fails for a key of this size.
		key, _ := rsa.GenerateKey(rand.Reader, adbKeyBits)
		encoded, _ := x509.MarshalPKCS8PrivateKey(key)
		return server.ADBKeySecret(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encoded}))
	})
	return err
}
