//go:build interop

package interop_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
)

var (
	clientResult   = regexp.MustCompile(`^(.+)-\d{4}-\d\d-\d\dT.*/checks\.json$`)
	listedScenario = regexp.MustCompile(`(?m)^\s+- (\S+) \[`)

	// timedScenarios run again alone if they fail, since the suite runs all at once and so holds them up. The first
	// times a reconnection. The others forbid the initialize that follows a server/discover with no answer in a second.
	timedScenarios = []string{"sse-retry", "request-metadata", "http-standard-headers"}

	buildDriver = sync.OnceValues(func() (string, error) {
		return gexec.Build("github.com/saucer-mcp/saucer/test/interop/driver", "-tags", "interop")
	})
)

func driver() string {
	GinkgoHelper()
	path, err := buildDriver()
	Expect(err).NotTo(HaveOccurred())
	return path
}

type clientRequirements struct {
	Client    []string
	NotScored []struct{ Scenario string } `yaml:"not_scored"`
}

func requirementsOf(revision string) clientRequirements {
	GinkgoHelper()
	const directory = "testdata/node_modules/@modelcontextprotocol/conformance/requirements/"
	return readYAML[clientRequirements](directory + revision + ".yaml")
}

// runClientScenarios runs the suite once for each selection, and returns the checks of each scenario.
func runClientScenarios(selections ...[]string) map[string][]check {
	GinkgoHelper()
	results, command := GinkgoT().TempDir(), driver()+" "+saucer
	var runs []*gexec.Session
	for _, selection := range selections {
		args := []string{official("conformance"), "client", "--command", command, "--timeout", "100000", "-o", results}
		runs = append(runs, launch(node, append(args, selection...)...))
	}
	for _, run := range runs {
		run.Wait()
	}
	scenarios := map[string][]check{}
	Expect(fs.WalkDir(os.DirFS(results), ".", func(path string, _ fs.DirEntry, err error) error {
		if name := clientResult.FindStringSubmatch(path); name != nil {
			data, err := os.ReadFile(filepath.Join(results, path))
			Expect(err).NotTo(HaveOccurred())
			var checks []check
			Expect(json.Unmarshal(data, &checks)).To(Succeed())
			scenarios[name[1]] = checks
		}
		return err
	})).To(Succeed())
	return scenarios
}

func expectOnlyListedFailures(group string, required []string, scenarios map[string][]check) {
	GinkgoHelper()
	Expect(required).NotTo(BeEmpty())
	for _, scenario := range required {
		Expect(scenarios).To(HaveKey(scenario))
	}
	var expected, failed []string
	for _, exception := range readYAML[map[string][]exception]("testdata/client_unsupported.yaml")[group] {
		Expect(exception.Reason).NotTo(BeEmpty())
		expected = append(expected, exception.Scenarios...)
	}
	for scenario, checks := range scenarios {
		if !passed(checks) {
			failed = append(failed, scenario)
			GinkgoWriter.Printf("not passed: %s: %v\n", scenario, faults(checks))
		}
	}
	met := slices.DeleteFunc(slices.Clone(required), func(scenario string) bool { return slices.Contains(failed, scenario) })
	AddReportEntry(fmt.Sprintf("As a client, %s: %d of %d scenarios passed, and %d of %d with those that are not scored",
		group, len(met), len(required), len(scenarios)-len(failed), len(scenarios)))
	Expect(failed).To(ConsistOf(expected))
}

var _ = Describe("As a client, the router passes the conformance suite, but for client_unsupported.yaml", func() {
	revisions := []string{"2025-11-25", "2026-07-28"}
	for _, revision := range revisions {
		It("in "+revision, func() {
			scenarios := runClientScenarios([]string{"--requirements", revision})
			for _, scenario := range slices.Repeat(timedScenarios, 3) {
				if checks, ran := scenarios[scenario]; ran && !passed(checks) {
					maps.Copy(scenarios, runClientScenarios([]string{"--scenario", scenario, "--spec-version", revision}))
				}
			}
			expectOnlyListedFailures(revision, requirementsOf(revision).Client, scenarios)
		})
	}

	It("in the scenarios of neither revision", func() {
		var covered, rest []string
		for _, revision := range revisions {
			requirements := requirementsOf(revision)
			covered = append(covered, requirements.Client...)
			for _, unscored := range requirements.NotScored {
				covered = append(covered, unscored.Scenario)
			}
		}
		var selections [][]string
		list := launch(node, official("conformance"), "list", "--client").Wait().Out.Contents()
		for _, listed := range listedScenario.FindAllStringSubmatch(string(list), -1) {
			if !slices.Contains(covered, listed[1]) {
				rest, selections = append(rest, listed[1]), append(selections, []string{"--scenario", listed[1]})
			}
		}
		expectOnlyListedFailures("others", rest, runClientScenarios(selections...))
	})
})
