package controllers

import (
	"net/http"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/internal/router/policy"
)

var _ = Describe("a profile's console", func() {
	const alicesControl = "console: {takeOver: [alice]}"
	lab := read[v1alpha1.ComputerProfile]("lab")
	onlyWatches := HaveField("Console", Equal(policy.Console{Watch: []string{"alice"}}))

	BeforeEach(func() {
		storeToken("alice", "the-token-of-alice")
		applyPolicy(usesLocal, alice, "", alicesControl)
		Eventually(lab).Should(beReady())
		Expect(policyOfLab()).To(HaveField("Console.TakeOver", ConsistOf("alice")))
	})

	It("is no key that an older sidecar would refuse, and has a warning for a name that is no caller's", func() {
		Expect(string(await[corev1.Secret]("lab-profile").Data["policy.yaml"])).NotTo(ContainSubstring("\nconsole:"))
		applyPolicy(usesLocal, alice, "", "console: {watch: [alicia]}")
		Eventually(lab).Should(And(beReady(),
			haveCondition("PolicyPlausible", "False", "PolicyWarning", `spec.console.watch: "alicia" is no caller`)))
	})

	It("loses a right while the rules are wrong", func() {
		applyPolicy(usesLocal, alice, wrongRule, "console: {watch: [alice]}")
		Eventually(policyOfLab).Should(onlyWatches)
	})

	It("loses a right while a pass waits for someone's webhook", func() {
		var held atomic.Bool
		answered, pods := make(chan struct{}), "/namespaces/"+namespace+"/pods"
		interceptRequests(func(r *http.Request) *http.Response {
			if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, pods) {
				held.Store(true)
				<-answered
			}
			return nil
		})
		DeferCleanup(func() { close(answered) })
		applyPolicy(usesLocal, alice, "", alicesControl, "router: {}")
		Eventually(held.Load).Should(BeTrue())

		applyPolicy(usesLocal, alice, "", "console: {watch: [alice]}", "router: {}")
		Eventually(policyOfLab).Should(And(haveCallers("alice"), onlyWatches))
	})
})
