// Command cluster is what the benchmark of features runs the plugin against: envtest's API server, and a stand-in
// for a kubelet, whose pods are ports on loopback.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/cmd/kubectl-saucer/internal/forward/forwardtest"
)

const (
	nodeName       = "loopback"
	wordsOfProfile = 4
)

func main() {
	if len(os.Args) < 3 || len(os.Args[3:])%wordsOfProfile != 0 {
		fmt.Fprintln(os.Stderr, "usage: cluster ENVTEST-DIR CRD-DIR [PROFILE {router | gate} ADDRESS TOKEN]...")
		os.Exit(2)
	}
	ctrllog.SetLogger(logr.Discard())
	if err := run(os.Args[1], os.Args[2], os.Args[3:]); err != nil {
		fmt.Fprintln(os.Stderr, "cluster:", err)
		os.Exit(1)
	}
}

// run writes the user's kubeconfig, and says in one line that the profiles are ready.
func run(binaries, crds string, profiles []string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if _, err := os.Stat(clientcmd.RecommendedHomeFile); err == nil {
		return fmt.Errorf("%s exists: set HOME to an empty directory", clientcmd.RecommendedHomeFile)
	}
	env := &envtest.Environment{
		BinaryAssetsDirectory: binaries, CRDDirectoryPaths: []string{crds}, ErrorIfCRDPathMissing: true,
		ControlPlaneStartTimeout: time.Minute, ControlPlaneStopTimeout: 4 * time.Second,
	}
	config, err := env.Start()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, env.Stop()) }()

	kindsErr := v1alpha1.AddToScheme(scheme.Scheme)
	admin, err := client.New(config, client.Options{})
	if err := cmp.Or(kindsErr, err); err != nil {
		return err
	}
	if err := startKubelet(ctx, admin); err != nil {
		return err
	}
	for words := range slices.Chunk(profiles, wordsOfProfile) {
		p := profile{name: words[0], hasRouter: words[1] == "router", address: words[2], token: words[3]}
		if err := p.create(ctx, admin); err != nil {
			return fmt.Errorf("create the profile %s: %w", p.name, err)
		}
	}
	err = cmp.Or(os.MkdirAll(filepath.Dir(clientcmd.RecommendedHomeFile), 0o700),
		os.WriteFile(clientcmd.RecommendedHomeFile, env.KubeConfig, 0o600))
	if err == nil {
		fmt.Println("ready")
		<-ctx.Done()
	}
	return err
}

// startKubelet serves nothing but port-forwards, until the process ends.
func startKubelet(ctx context.Context, admin client.Client) error {
	address := httptest.NewTLSServer(http.HandlerFunc(forwardtest.Tunnel)).Listener.Addr().(*net.TCPAddr)
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: nodeName}}
	node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address.IP.String()}}
	node.Status.DaemonEndpoints.KubeletEndpoint.Port = int32(address.Port)
	return admin.Create(ctx, node)
}
