// Package cluster reads Saucer's resources with the user's kubeconfig, and says in the user's terms
// why it could not.
package cluster

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/internal/cli/terminal"
)

// Flags choose a cluster and a namespace, as kubectl's do.
type Flags struct {
	kubeconfig string
	overrides  clientcmd.ConfigOverrides
}

// Add defines the flags.
func (f *Flags) Add(flags *pflag.FlagSet) {
	flags.StringVar(&f.kubeconfig, clientcmd.RecommendedConfigPathFlag, "", "kubeconfig `file` (default $KUBECONFIG or ~/.kube/config)")
	flags.StringVar(&f.overrides.CurrentContext, clientcmd.FlagContext, "", "`name` of the kubeconfig's context")
	flags.StringVarP(&f.overrides.Context.Namespace, clientcmd.FlagNamespace, "n", "", "Kubernetes `namespace` (default: the context's)")
	flags.StringVar(&f.overrides.AuthInfo.Impersonate, clientcmd.FlagImpersonate, "", "`user` to impersonate")
}

// Namespace is empty unless the flag was given.
func (f *Flags) Namespace() string { return f.overrides.Context.Namespace }

// Cluster is one namespace of a cluster.
type Cluster struct {
	Config    *rest.Config
	Namespace string
	client    client.Client
	// forwardable has the names of the pods for which CheckForward has passed.
	forwardable sync.Map
	// listsPods is true once a listing of pods has succeeded.
	listsPods atomic.Bool
}

// Open sends no request yet.
func (f *Flags) Open() (*Cluster, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.kubeconfig
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &f.overrides)
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, terminal.Usagef("there is no kubeconfig: name one with --kubeconfig or KUBECONFIG")
	} else if err != nil {
		return nil, terminal.Usage(err)
	}
	// Each new forward costs a request, and the API server has limits of its own.
	config.QPS = -1
	c := &Cluster{Config: config}
	if c.Namespace, _, err = loader.Namespace(); err != nil {
		return nil, terminal.Usage(err)
	}
	c.client, err = newClient(config)
	return c, err
}

func (c *Cluster) explain(err error, verb, resource string) error {
	switch {
	case err == nil:
		return nil
	case apierrors.IsForbidden(err):
		return c.lacks(verb, resource)
	}
	return fmt.Errorf("%s %s in namespace %s: %w", verb, resource, c.Namespace, err)
}

func (c *Cluster) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: c.Namespace, Name: name}
}

// Profile blames the caller for one that does not exist.
func (c *Cluster) Profile(ctx context.Context, name string) (*v1alpha1.ComputerProfile, error) {
	var profile v1alpha1.ComputerProfile
	err := c.client.Get(ctx, c.key(name), &profile)
	if c.lacksKinds(ctx, err) {
		return nil, errNoKinds
	}
	if name == "" || apierrors.IsNotFound(err) {
		return nil, terminal.Usagef(`namespace %s has no ComputerProfile %q: "kubectl saucer tree" lists those there are`, c.Namespace, name)
	}
	return &profile, c.explain(err, "get", "computerprofiles.saucer.dev")
}

// Profiles lists the namespace's, by name.
func (c *Cluster) Profiles(ctx context.Context) ([]v1alpha1.ComputerProfile, error) {
	var list v1alpha1.ComputerProfileList
	err := c.client.List(ctx, &list, client.InNamespace(c.Namespace))
	return list.Items, c.explainList(ctx, err, "computerprofiles.saucer.dev")
}

// Servers are a namespace's MCPServers, each under its name.
type Servers map[string]*v1alpha1.MCPServer

// List returns them in no order.
func (s Servers) List() []v1alpha1.MCPServer {
	list := make([]v1alpha1.MCPServer, 0, len(s))
	for _, server := range s {
		list = append(list, *server)
	}
	return list
}

// Servers returns the namespace's.
func (c *Cluster) Servers(ctx context.Context) (Servers, error) {
	var list v1alpha1.MCPServerList
	err := c.client.List(ctx, &list, client.InNamespace(c.Namespace))
	servers := Servers{}
	for i, server := range list.Items {
		servers[server.Name] = &list.Items[i]
	}
	return servers, c.explainList(ctx, err, "mcpservers.saucer.dev")
}

// ServersNamed is Servers for a user who may only get them by name. It leaves out those that do not exist.
func (c *Cluster) ServersNamed(ctx context.Context, names []string) (Servers, error) {
	servers := Servers{}
	for _, name := range names {
		var server v1alpha1.MCPServer
		if err := c.client.Get(ctx, c.key(name), &server); err == nil {
			servers[name] = &server
		} else if !apierrors.IsNotFound(err) {
			return nil, c.explain(err, "get", "mcpservers.saucer.dev/"+name)
		}
	}
	return servers, nil
}

// SecretOf returns the data of a Secret that the operator writes for a profile.
func (c *Cluster) SecretOf(ctx context.Context, profile *v1alpha1.ComputerProfile, name string) (map[string][]byte, error) {
	var secret corev1.Secret
	err := c.client.Get(ctx, c.key(name), &secret)
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf(`the operator has not written Secret %s yet: see "kubectl saucer tree %s"`, name, profile.Name)
	}
	return secret.Data, c.explain(err, "get", "secrets/"+name)
}

// Pods lists those that have those labels, by name.
func (c *Cluster) Pods(ctx context.Context, labels map[string]string) ([]corev1.Pod, error) {
	var list corev1.PodList
	err := c.client.List(ctx, &list, client.InNamespace(c.Namespace), client.MatchingLabels(labels))
	c.listsPods.Store(err == nil)
	return list.Items, c.explain(err, "list", "pods")
}

// PodsNamed returns those of some pods that exist, and that the user may get. It fails if none may be got.
func (c *Cluster) PodsNamed(ctx context.Context, names []string) ([]corev1.Pod, error) {
	var pods []corev1.Pod
	forbidden := 0
	for _, name := range names {
		var pod corev1.Pod
		switch err := c.client.Get(ctx, c.key(name), &pod); {
		case err == nil:
			pods = append(pods, pod)
		case apierrors.IsForbidden(err):
			forbidden++
		case !apierrors.IsNotFound(err):
			return nil, c.explain(err, "get", "pods/"+name)
		}
	}
	if forbidden == len(names) {
		return nil, c.lacks("list", "pods")
	}
	return pods, nil
}
