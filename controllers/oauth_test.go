package controllers

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/router"
)

var _ = Describe("a remote server with OAuth", func() {
	const client = `oauth: {clientID: saucer, clientSecretRef: {name: client}, scopes: [read],
		tokenURL: "https://10.9.9.9:8443/token"}`
	box := read[v1alpha1.MCPServer]("box")

	create := func(data map[string]string) {
		GinkgoHelper()
		meta := metav1.ObjectMeta{Name: "client", Namespace: namespace}
		Expect(admin.Create(ctx, &corev1.Secret{ObjectMeta: meta, StringData: data})).To(Succeed())
	}
	set := func(key, value string) {
		edit("client", func(secret *corev1.Secret) { secret.Data[key] = []byte(value) })
	}

	It("waits for its secret, follows it, and shows it only to routers", func() {
		applyServer("box", `remote: {url: "https://a.test/mcp", `+client+`}`)
		applyProfile("lab", usesBox)
		Eventually(box).Should(haveCondition("Ready", "False", "SecretMissing", "Secret client does not exist"))

		create(map[string]string{"token": "hush-$HOME-one\n"})
		Eventually(actionsOf("lab")).Should(ConsistOf(And(HaveField("Unavailable", ""), HaveField("OAuth", &mcpfile.OAuth{
			ClientID: "saucer", ClientSecret: "hush-$HOME-one", Scopes: []string{"read"},
			TokenURL: "https://10.9.9.9:8443/token",
		}))))
		set("token", "hush-two")
		Eventually(actionsOf("lab")).Should(ConsistOf(HaveField("OAuth.ClientSecret", "hush-two")))

		set("token", "hush\nthree")
		Eventually(box).Should(haveCondition("Stalled", "True", "Invalid", "the value of oauth.clientSecretRef must be"))
		Eventually(actionsOf("lab")).Should(ConsistOf(And(
			HaveField("OAuth", BeNil()), HaveField("Unavailable", Not(BeEmpty())))))
		events, err := eventLines()
		Expect(err).NotTo(HaveOccurred())
		public := []any{await[v1alpha1.MCPServer]("box"), await[v1alpha1.ComputerProfile]("lab"), events}
		Expect(json.Marshal(public)).NotTo(ContainSubstring("hush"))
	})

	It("is refused where its Secret holds a URL without TLS", func() {
		create(map[string]string{"token": "hush", "url": "http://a.test/mcp"})
		applyServer("box", `remote: {urlSecretRef: {name: client, key: url}, `+client+`}`)
		Eventually(box).Should(haveCondition("Stalled", "True", "Invalid", "must start with https://"))
		set("url", "https://a.test/mcp")
		Eventually(box).Should(haveCondition("Ready", "True", "Available", "configured"))
	})

	It("has its token endpoint opened by a profile that closes the network", func() {
		create(map[string]string{"token": "hush"})
		applyServer("box", `remote: {url: "https://10.2.2.2/mcp", `+client+`}`)
		Expect(applyResource("ComputerProfile", "lab", "router: {}, network: {}, "+withActions(usesBox))).To(Succeed())
		toProvider := And(
			HaveField("To", ConsistOf(HaveField("IPBlock.CIDR", "10.9.9.9/32"))),
			HaveField("Ports", ConsistOf(HaveField("Port.IntVal", int32(8443)))))
		for _, name := range []string{"lab-sidecars", "lab-router"} {
			Eventually(read[networkingv1.NetworkPolicy](name)).Should(HaveField("Spec.Egress", ContainElement(toProvider)))
		}
	})
})

var _ = Describe("what status says of a router's trouble with OAuth", func() {
	// adviceOf starts a router, whose server refuses every token and whose provider answers with a status, or is
	// down for zero. It returns a function that puts the router's status into the operator's words.
	adviceOf := func(hasClient bool, status int, grants *atomic.Int32) func() string {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("WWW-Authenticate", `Bearer realm="OAuth"`)
			w.WriteHeader(http.StatusUnauthorized)
		}))
		DeferCleanup(server.Close)
		provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			_, _ = fmt.Fprintf(w, `{"access_token": "access-%d", "token_type": "Bearer"}`, grants.Add(1))
		}))
		DeferCleanup(provider.Close)
		if status == 0 {
			provider.Close()
		}
		text := fmt.Appendf(nil, "A: {default: {action: [{namespace: Far, type: http, url: %q}]}}", server.URL)
		file, err := mcpfile.Parse("mcp.yaml", text)
		Expect(err).NotTo(HaveOccurred())
		entry := &file.Agents[0].Roots[0].Action[0]
		entry.Origin = &mcpfile.Origin{Profile: "lab", Entry: "Far", Source: mcpfile.Source{Server: "far", Remote: true}}
		if hasClient {
			entry.OAuth = &mcpfile.OAuth{ClientID: "saucer", ClientSecret: "hush-hush", TokenURL: provider.URL}
		}
		rt := router.New(file, router.Options{})
		DeferCleanup(rt.Close)
		return func() string {
			reply, err := json.Marshal(rt.Status())
			Expect(err).NotTo(HaveOccurred())
			var agents []routedAgent
			Expect(json.Unmarshal(reply, &agents)).To(Succeed())
			for _, cause := range failures(agents) {
				return cause.explain(&v1alpha1.ComputerProfile{}, "lab-router-0")
			}
			return ""
		}
	}

	DescribeTable("names the cure, and asks the provider nothing", func(hasClient bool, status int, words string) {
		var grants atomic.Int32
		advice := adviceOf(hasClient, status, &grants)
		Eventually(advice).Should(ContainSubstring(words))
		// The router's own attempts go on, with pauses.
		const probes = 1000
		for range probes {
			advice()
		}
		Expect(grants.Load()).To(BeNumerically("<", probes/10))
	},
		Entry("no client", false, http.StatusOK, "is asked for OAuth: set spec.remote.oauth"),
		Entry("a client that is refused", true, http.StatusUnauthorized, "check spec.remote.oauth and the client's Secret"),
		Entry("a token that is refused", true, http.StatusOK, "check spec.remote.oauth and the client's Secret"),
		Entry("a provider that fails", true, http.StatusServiceUnavailable, "its provider are up"),
		Entry("a provider that is down", true, 0, "its provider are up"),
	)
})

var _ = Describe("an entry's resources, prompts and instructions", func() {
	It("reach routers as they were written, and the operator adds no filter that hides them", func() {
		applyServer("box", keptShell)
		applyProfile("lab", usesBox+`, {name: Narrowed, serverRef: {name: box}, tools: {deny: [execute_command]}},
			{name: Named, serverRef: {name: box}, tools: {deny: [execute_command]},
			 resources: {allow: ["file:///work/*"]}, prompts: {}, instructions: true}`)
		Eventually(actionsOf("lab")).Should(HaveLen(3))
		entries, err := actionsOf("lab")()
		Expect(err).NotTo(HaveOccurred())
		passes := func(entry mcpfile.Server) []bool {
			resources := entry.ResourceFilter()
			return []bool{
				resources.AllowsURI("file:///work/a"), resources.AllowsURI("file:///etc/a"),
				entry.PromptFilter().Allows("greet"), entry.PassesInstructions(),
			}
		}
		Expect(passes(entries[0])).To(HaveEach(true))
		Expect(passes(entries[1])).To(HaveEach(false))
		Expect(passes(entries[2])).To(Equal([]bool{true, false, true, true}))
	})

	DescribeTable("are checked at once", func(settings, message string) {
		entry := `{name: A, serverRef: {name: box}, ` + settings + `}`
		Expect(applyResource("ComputerProfile", "lab", withActions(entry))).To(MatchError(ContainSubstring(message)))
	},
		Entry("an empty allow", `resources: {allow: []}`, "an empty allow is ambiguous"),
		Entry("a malformed pattern", `prompts: {deny: ["a["]}`, "prompts.deny[0]"),
	)
})
