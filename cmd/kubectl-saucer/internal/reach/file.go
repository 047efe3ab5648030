package reach

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/cmd/kubectl-saucer/internal/cluster"
	"github.com/saucer-mcp/saucer/cmd/kubectl-saucer/internal/forward"
	"github.com/saucer-mcp/saucer/controllers/render"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/router/policy"
)

// gate is where an entry's tools are. One tunnel serves all ports of a server.
type gate struct {
	pods *forward.Target
	path string
}

// setup is what a router in this process runs on.
type setup struct {
	file *mcpfile.File
	// rules is nil where a router's pod enforces them.
	rules *policy.Policy
}

// ownSetup has the profile's mcp.yaml and its policy. Whoever can write the Secret must
// gain nothing on this machine: no program, variable, file or port on loopback.
func (a *access) ownSetup(ctx context.Context, narrow func(*mcpfile.File)) (setup, error) {
	data, err := a.cluster.SecretOf(ctx, a.profile, v1alpha1.ProfileSecretName(a.profile.Name))
	if err != nil {
		return setup{}, err
	}
	file, fileErr := mcpfile.ParseWithoutVariables(v1alpha1.ProfileSecretKey, data[v1alpha1.ProfileSecretKey])
	rules, rulesErr := render.ReadPolicy(data)
	if err := cmp.Or(fileErr, rulesErr); err != nil {
		return setup{}, fmt.Errorf("read the Secret of ComputerProfile %s, whose operator may be newer than this plugin: %w",
			a.profile.Name, err)
	}
	for entry := range file.Entries() {
		if rules == nil && entry.Unavailable == mcpfile.NeedsPolicy {
			entry.Unavailable = "its profile has rules, but its Secret has no " + v1alpha1.PolicySecretKey
		}
	}
	// This is not left to the router, since adapt does not check an entry that is unavailable.
	file = file.UnderPolicy()
	var known mcpfile.KnownTools
	_ = json.Unmarshal(data[mcpfile.KnownToolsFile], &known) // Without it, messages name only the profile.
	known.Profile = a.profile.Name
	file = file.WithOrigins(&known)
	if narrow != nil {
		narrow(file)
	}
	gates := map[string]*gate{}
	for _, name := range render.ServerNames(a.profile) {
		target := a.server(name)
		for address, path := range a.podsOf(name).Paths() {
			gates[address] = &gate{target, path}
		}
	}
	for entry := range file.Entries() {
		// A Role may name the pods of only some servers.
		if err := a.adapt(ctx, entry, gates[entry.URL], data); cluster.LacksRight(err) {
			entry.Unavailable = err.Error()
		} else if err != nil {
			return setup{}, err
		}
	}
	return setup{file, rules}, nil
}

func (a *access) podsOf(server string) render.Server {
	meta := metav1.ObjectMeta{Name: server, Namespace: a.cluster.Namespace}
	return render.ServerOf(&v1alpha1.MCPServer{ObjectMeta: meta})
}

func (a *access) server(name string) *forward.Target {
	return &forward.Target{Cluster: a.cluster, Service: a.podsOf(name).Service(), Title: "MCPServer " + name}
}

func (a *access) adapt(ctx context.Context, entry *mcpfile.Server, gate *gate, secret map[string][]byte) error {
	advice := fmt.Sprintf(": give ComputerProfile %s a spec.router, whose pods can use it", a.profile.Name)
	address, err := url.Parse(entry.URL)
	switch {
	case entry.Unavailable != "":
	case entry.Type != mcpfile.HTTP && entry.Type != mcpfile.SSE:
		entry.Unavailable = "it runs inside a router, and is never run on this machine, where it would act on your files" + advice
	case err != nil:
		return fmt.Errorf("server %s has a malformed URL", entry.Namespace)
	case entry.OAuth != nil && (gate != nil || isPooled(entry) || !staysOffMachine(entry.OAuth)):
		entry.Unavailable = "its OAuth settings lead to loopback or to a login, " +
			"which mean a router's pod and not this machine" + advice
	case gate != nil:
		entry.URL, err = a.relay(ctx, gate.pods)
		entry.URL, entry.CAFile = entry.URL+gate.path, ""
	case isPooled(entry):
		err = a.throughBroker(ctx, entry, address)
	case mcpfile.IsLoopback(address.Hostname()):
		entry.Unavailable = "its address is on loopback, which means a router's pod and not this machine" + advice
	case entry.CAFile != "":
		entry.CAFile, err = a.writeCA(entry.CAFile, secret[entry.CAFile])
	}
	return err
}

// staysOffMachine reports whether a client needs neither the user's own login nor a provider on loopback.
func staysOffMachine(client *mcpfile.OAuth) bool {
	isNear := func(address string) bool {
		parsed, err := url.Parse(address)
		return address != "" && (err != nil || mcpfile.IsLoopback(parsed.Hostname()))
	}
	return client.ClientCredentials() && !isNear(client.TokenURL) && !isNear(client.Issuer)
}

// writeCA leaves a file that exists alone: its name is a digest of its content.
func (a *access) writeCA(key string, pem []byte) (path string, err error) {
	if a.caDir == "" {
		if a.caDir, err = os.MkdirTemp("", "kubectl-saucer-"); err != nil {
			return "", err
		}
	}
	path = filepath.Join(a.caDir, "key-"+url.QueryEscape(key))
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	return path, os.WriteFile(path, pem, 0o600)
}
