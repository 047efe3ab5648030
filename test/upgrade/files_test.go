//go:build upgrade

// Package upgrade checks, without a cluster, that the oldest supported sidecar reads the files that
// this operator writes. `make test-upgrade` runs it, and then test/e2e's specs with the label upgrade.
package upgrade

import (
	"bytes"
	"encoding/json"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/controllers/render"
	"github.com/saucer-mcp/saucer/internal/listener/secure/securetest"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

const everyField = "testdata/every-field.yaml"

func TestUpgrade(t *testing.T) {
	if os.Getenv("SAUCER_OLD_PROGRAM") == "" {
		t.Fatal("this suite needs the old program: use `make test-upgrade`")
	}
	RegisterFailHandler(Fail)
	RunSpecs(t, "Upgrade")
}

// resources is what some manifests hold.
type resources struct {
	profiles []*v1alpha1.ComputerProfile
	servers  map[string]*v1alpha1.MCPServer
}

func read(paths ...string) resources {
	GinkgoHelper()
	found := resources{servers: map[string]*v1alpha1.MCPServer{}}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		Expect(err).NotTo(HaveOccurred())
		for document := range bytes.SplitSeq(text, []byte("\n---\n")) {
			var header metav1.TypeMeta
			Expect(yaml.Unmarshal(document, &header)).To(Succeed(), path)
			switch header.Kind {
			case "ComputerProfile":
				profile := &v1alpha1.ComputerProfile{}
				Expect(yaml.UnmarshalStrict(document, profile)).To(Succeed(), path)
				found.profiles = append(found.profiles, profile)
			case "MCPServer":
				server := &v1alpha1.MCPServer{ObjectMeta: metav1.ObjectMeta{Namespace: "team"}}
				Expect(yaml.UnmarshalStrict(document, server)).To(Succeed(), path)
				found.servers[server.Name] = server
			}
		}
	}
	return found
}

func withTLS(endpoint render.Endpoint) render.Endpoint {
	return endpoint.Secured(&render.Authority{Pair: securetest.New(GinkgoTB()).Pair, Proof: "proof"})
}

// targetOf is what the operator finds for a server that is ready, or for nil, one that does not exist.
func targetOf(server *v1alpha1.MCPServer) render.Target {
	GinkgoHelper()
	if server == nil {
		return render.Target{Shared: render.Endpoint{Unavailable: "the MCPServer does not exist"}}
	}
	if server.Spec.IsPooled() {
		return render.Target{Server: server, Shared: withTLS(render.BrokerOf("team").Endpoint(server.Name, "token"))}
	}
	if server.Spec.Remote == nil {
		gate := withTLS(render.Endpoint{URL: render.ServerOf(server).URL(), Token: "token"})
		return render.Target{Server: server, Shared: gate, Dedicated: gate}
	}
	secure := httptest.NewTLSServer(nil)
	defer secure.Close()
	endpoint, err := render.RemoteEndpoint(server.Spec.Remote, render.Contents{{render.Secret, "tickets"}: {
		"url":     []byte("https://tickets.example.com/sse"),
		"token":   []byte("token"),
		"api-key": []byte("key"),
		"ca.crt":  pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}),
	}})
	Expect(err).NotTo(HaveOccurred())
	return render.Target{Server: server, Shared: endpoint}
}

// unsetFields names the fields of T that none of the values sets.
func unsetFields[T any](values []T) (names []string) {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[T]()) {
		sets := func(value T) bool { return !reflect.ValueOf(value).FieldByIndex(field.Index).IsZero() }
		if !slices.ContainsFunc(values, sets) {
			names = append(names, field.Name)
		}
	}
	return names
}

var _ = Describe("The oldest sidecar", func() {
	var all resources

	BeforeEach(func() {
		samples, err := filepath.Glob("../../config/samples/*.yaml")
		Expect(err).NotTo(HaveOccurred())
		Expect(samples).NotTo(BeEmpty())
		all = read(append(samples, everyField)...)
		// The API server would fill in these defaults.
		tickets := all.servers["tickets"].Spec.Remote
		tickets.Transport, tickets.TokenSecretRef.Key = "http", "token"
	})

	type unavailable struct{ Namespace, Reason string }
	// unavailableIn has the old program read a profile's mcp.yaml, and returns the entries that it would not use.
	unavailableIn := func(profile *v1alpha1.ComputerProfile) []unavailable {
		GinkgoHelper()
		targets := map[string]render.Target{}
		for _, name := range render.ServerNames(profile) {
			targets[name] = targetOf(all.servers[name])
		}
		for _, farm := range render.FarmsOf(profile) {
			members := render.Members{Devices: []*v1alpha1.MCPServer{all.servers["farmed"]}}
			targets[farm.Name] = members.Target(withTLS(render.BrokerOf("team").Endpoint(farm.Name, "token")))
		}
		secret, err := render.ProfileSecret(profile, targets)
		Expect(err).NotTo(HaveOccurred(), profile.Name)
		mount := GinkgoT().TempDir()
		for key, content := range secret.Data {
			Expect(os.WriteFile(filepath.Join(mount, key), content, 0o600)).To(Succeed())
		}

		// The name is spelled out, since running sidecars look for no other.
		file := filepath.Join(mount, "mcp.yaml")
		output, err := exec.Command(os.Getenv("SAUCER_OLD_PROGRAM"), "validate", "-o", "json", file).CombinedOutput()
		Expect(err).NotTo(HaveOccurred(), "profile %s: %s\n%s", profile.Name, output, secret.Data["mcp.yaml"])

		// A type that a router does not know leaves the file valid, and the server unavailable.
		var verdict struct{ Unavailable []unavailable }
		Expect(json.Unmarshal(output, &verdict)).To(Succeed())
		return verdict.Unavailable
	}

	It("accepts the mcp.yaml of each sample and of a profile with every field, and uses no server with OAuth", func() {
		for _, profile := range all.profiles {
			profile.Spec.Rules = nil
			var closed []unavailable
			if profile.Name == "every-field" {
				closed = []unavailable{{"Hosted", mcpfile.NeedsNewerRouter}, {"Absent", targetOf(nil).Shared.Unavailable}}
			}
			Expect(unavailableIn(profile)).To(ConsistOf(closed), profile.Name)
		}
	})

	It("uses no server of a profile with rules, not even a local one", func() {
		for _, profile := range all.profiles {
			profile.Spec.Rules = []v1alpha1.Rule{{When: "false", Action: "Deny"}}
			var closed []any
			for _, agent := range profile.Spec.Agents {
				for _, root := range agent.Roots {
					for _, entry := range slices.Concat(root.DataCollection, root.Action) {
						reason := mcpfile.NeedsPolicy
						switch entry.Name {
						case "Absent":
							reason = targetOf(nil).Shared.Unavailable
						case "Hosted":
							reason = mcpfile.NeedsNewerRouter
						}
						closed = append(closed, unavailable{entry.Name, reason})
					}
				}
			}
			Expect(unavailableIn(profile)).To(ConsistOf(closed...), profile.Name)
		}
	})

	It("is tried on every field of an entry and of a remote server", func() {
		var entries []v1alpha1.Entry
		for _, root := range read(everyField).profiles[0].Spec.Agents[0].Roots {
			entries = slices.Concat(entries, root.DataCollection, root.Action)
		}
		var remotes []v1alpha1.RemoteServer
		for _, name := range []string{"tickets", "hidden", "hosted"} {
			remotes = append(remotes, *all.servers[name].Spec.Remote)
		}
		clients := []v1alpha1.OAuth{*all.servers["hosted"].Spec.Remote.OAuth}
		unset := slices.Concat(unsetFields(entries), unsetFields(remotes), unsetFields(clients))
		Expect(unset).To(BeEmpty(), "set these in "+everyField)
	})
})
