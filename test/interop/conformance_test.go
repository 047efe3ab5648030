//go:build interop

package interop_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"go.yaml.in/yaml/v3"
)

func readYAML[T any](path string) (value T) {
	GinkgoHelper()
	data, err := os.ReadFile(path)
	Expect(err).NotTo(HaveOccurred())
	Expect(yaml.Unmarshal(data, &value)).To(Succeed())
	return value
}

// withToken returns the URL of a proxy that changes nothing but the token, which the suite cannot send.
func withToken(router string) string {
	GinkgoHelper()
	target, err := url.Parse(router)
	Expect(err).NotTo(HaveOccurred())
	forward := &httputil.ReverseProxy{FlushInterval: -1, Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.Out.Host = r.In.Host
		r.Out.Header.Set("Authorization", "Bearer "+token)
	}}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Else the first event closes the request's body under the proxy, which then cuts the stream.
		_ = http.NewResponseController(w).EnableFullDuplex()
		forward.ServeHTTP(w, r)
	}))
	DeferCleanup(proxy.Close)
	return proxy.URL
}

type check struct{ ID, Status, ErrorMessage string }

var resultDirectory = regexp.MustCompile(`^server-(.+)-\d{4}-\d\d-\d\dT`)

// readChecks returns the checks of each scenario that ran.
func readChecks(directory string) map[string][]check {
	GinkgoHelper()
	paths, err := filepath.Glob(filepath.Join(directory, "*", "checks.json"))
	Expect(err).NotTo(HaveOccurred())
	scenarios := map[string][]check{}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		Expect(err).NotTo(HaveOccurred())
		var checks []check
		Expect(json.Unmarshal(data, &checks)).To(Succeed())
		scenarios[resultDirectory.FindStringSubmatch(filepath.Base(filepath.Dir(path)))[1]] = checks
	}
	return scenarios
}

// faults returns the checks that failed or warned.
func faults(checks []check) (ids []string) {
	for _, c := range checks {
		if c.Status == "FAILURE" || c.Status == "WARNING" {
			ids = append(ids, c.ID)
		}
	}
	return ids
}

// passed is false also for a scenario that checked nothing.
func passed(checks []check) bool {
	return faults(checks) == nil && slices.ContainsFunc(checks, func(c check) bool { return c.Status == "SUCCESS" })
}

// exception is an entry of unsupported.yaml.
type exception struct {
	Reason            string
	Scenarios, Checks []string
}

var _ = DescribeTable("The conformance suite passes, but for the scenarios in unsupported.yaml", func(revision string) {
	server := httptest.NewServer(withTasks(&fixture{}))
	DeferCleanup(server.Close)
	door, results := withToken(router(remote("http", server.URL)))+"/mcp/A", GinkgoT().TempDir()
	launch(node, official("conformance"), "server", "--url", door, "--requirements", revision, "--output-dir", results).Wait(10 * time.Minute)

	scenarios := readChecks(results)
	required := readYAML[struct{ Server []string }]("testdata/node_modules/@modelcontextprotocol/conformance/requirements/" + revision + ".yaml").Server
	Expect(required).NotTo(BeEmpty())
	for _, scenario := range required {
		Expect(scenarios).To(HaveKey(scenario))
	}

	var expected, failed []string
	for _, group := range readYAML[map[string][]exception]("testdata/unsupported.yaml")[revision] {
		Expect(group.Reason).NotTo(BeEmpty())
		expected = append(expected, group.Scenarios...)
		if group.Checks != nil {
			Expect(faults(scenarios[group.Scenarios[0]])).To(ConsistOf(group.Checks))
		}
	}
	for scenario, checks := range scenarios {
		if !passed(checks) {
			failed = append(failed, scenario)
			GinkgoWriter.Printf("not passed: %s: %v\n", scenario, slices.DeleteFunc(checks, func(c check) bool { return c.Status == "SUCCESS" }))
		}
	}
	score := func(names []string) string {
		missed := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return passed(scenarios[name]) })
		return fmt.Sprintf("%d of %d", len(names)-len(missed), len(names))
	}
	figures := score(required) + " required scenarios passed"
	onTasks := slices.DeleteFunc(slices.Collect(maps.Keys(scenarios)), func(name string) bool { return !strings.HasPrefix(name, "tasks-") })
	if len(onTasks) > 0 {
		figures += ", and " + score(onTasks) + " on tasks"
	}
	AddReportEntry("As a server, " + revision + ": " + figures)
	Expect(failed).To(ConsistOf(expected))
},
	Entry(nil, "2025-11-25"),
	Entry(nil, "2026-07-28"),
)
