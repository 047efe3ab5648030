package importing_test

import (
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/cmd/kubectl-saucer/internal/importing"
)

func FuzzAFileGivesResourcesThatFitTogether(f *testing.F) {
	secrets, err := os.ReadFile("../../testdata/secrets.yaml")
	NewWithT(f).Expect(err).NotTo(HaveOccurred())
	f.Add(secrets)
	for _, entries := range []string{
		`{namespace: "É.1", type: http, url: "https://a.example/x?k=${K}", auth: t}, {namespace: "e-1", type: sse, host: b.example, headers: {X: $Y}}`,
		`{namespace: BashExecutor, type: http, port: 8010}, {namespace: S, type: stdio, command: c, start_args: [--key, k], env: {A: b}}`,
		`{namespace: CommandLineExecutor, type: local, reset: true}, {namespace: UICollector, type: local}`,
	} {
		f.Add([]byte("A: {default: {action: [" + entries + "]}}"))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		result, err := importing.Convert("mcp.yaml", data, importing.Options{Name: "lab"})
		if err != nil || len(result.Questions)+len(result.Faults) > 0 {
			return
		}
		g := NewWithT(t)
		var names []string
		for _, server := range result.Servers {
			g.Expect(validation.IsDNS1123Subdomain(server.Name)).To(BeEmpty())
			g.Expect(names).NotTo(ContainElement(server.Name))
			names = append(names, server.Name)
		}
		manifests, err := result.Manifests()
		g.Expect(err).NotTo(HaveOccurred())
		documents := strings.Split(manifests, "\n---\n")
		g.Expect(documents).To(HaveLen(len(names) + 1))
		var profile v1alpha1.ComputerProfile
		g.Expect(yaml.UnmarshalStrict([]byte(documents[len(names)]), &profile)).To(Succeed())
		for _, agent := range profile.Spec.Agents {
			for _, root := range agent.Roots {
				for _, entry := range append(root.DataCollection, root.Action...) {
					if entry.ServerRef != nil {
						g.Expect(names).To(ContainElement(entry.ServerRef.Name))
					}
				}
			}
		}
	})
}
