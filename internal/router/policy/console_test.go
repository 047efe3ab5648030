package policy_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"go.yaml.in/yaml/v3"

	"github.com/saucer-mcp/saucer/internal/router/policy"
)

var _ = Describe("A policy's console", func() {
	const callers = "callers: [{name: ann, token: the-token-of-ann}, {name: bob, token: the-token-of-bob}]\n"
	parsed := func(text string) *policy.Policy {
		GinkgoHelper()
		p, err := policy.Parse("policy.yaml", []byte(text))
		Expect(err).NotTo(HaveOccurred())
		return p
	}
	bearer := func(name string) policy.Identity {
		return policy.Identity{Name: name, Proof: policy.ByToken, Subject: name}
	}

	It("lets those watch who may take over, and not the other way round", func() {
		p := parsed(callers + "console: {watch: [ann], takeOver: [bob]}")
		Expect(p.Warnings).To(BeEmpty())
		Expect([]bool{p.MayWatch(bearer("ann")), p.MayWatch(bearer("bob")), p.MayTakeOver(bearer("bob"))}).
			To(HaveEach(BeTrue()))
		Expect(p.MayTakeOver(bearer("ann"))).To(BeFalse())
	})

	It("gives nothing to the router's own token, to a stranger or to a suspended caller", func() {
		p := parsed("callers: [{name: ann, token: the-token-of-ann, suspended: true}]\n" +
			"console: {takeOver: [token, ann, anne, '']}")
		for _, id := range []policy.Identity{{Name: "token"}, {Name: "ann"}, {}, bearer("anne"), bearer("ann"), bearer("")} {
			Expect(p.MayWatch(id)).To(BeFalse(), "%+v", id)
		}
		Expect(p.Warnings).To(HaveExactElements(
			MatchError(ContainSubstring(`console.takeOver: "token" is the router's own token`)),
			MatchError(ContainSubstring(`"anne" is no caller, and so gets no rights; did you mean "ann"?`)),
			MatchError(ContainSubstring(`"" is no caller`))))
	})

	It("refuses a mistyped key", func() {
		Expect(policy.Parse("policy.yaml", []byte(callers+"console: {takeover: [ann]}"))).Error().
			To(MatchError(ContainSubstring(`did you mean "takeOver"?`)))
	})

	It("loses what a wrong edit takes away, and gains nothing from it", func() {
		good := parsed(callers + "console: {watch: [ann], takeOver: [bob]}")
		after := func(console policy.Console) policy.Console {
			return good.Narrowed(policy.File{Callers: good.Callers, Console: console}).Console
		}
		Expect(after(good.Console)).To(Equal(good.Console))
		Expect(after(policy.Console{})).To(BeZero())
		Expect(after(policy.Console{Watch: []string{"bob"}, TakeOver: []string{"ann"}})).
			To(Equal(policy.Console{Watch: []string{"ann", "bob"}}))
	})

	DescribeTable("is written so that it reads back, and for all routers without a new key", func(rest string) {
		file := parsed(callers + "console: {watch: [ann, 'null'], takeOver: [bob]}\n" + rest).File
		plain, err := policy.Marshal(file)
		Expect(err).NotTo(HaveOccurred())
		Expect(string(plain)).To(ContainSubstring("\nconsole:\n"))
		Expect(parsed(string(plain)).File).To(Equal(file))

		forAll, err := policy.MarshalForAllRouters(file)
		Expect(err).NotTo(HaveOccurred())
		Expect(parsed(string(forAll)).File).To(Equal(file))

		var merged map[string]any
		Expect(yaml.Unmarshal(forAll, &merged)).To(Succeed())
		Expect(merged).NotTo(HaveKey("console"))
		asOlderRoutersSee, err := yaml.Marshal(merged)
		Expect(err).NotTo(HaveOccurred())
		file.Console = policy.Console{}
		Expect(parsed(string(asOlderRoutersSee)).File).To(Equal(file))
	}, Entry("alone", ""), Entry("beside rules and a full audit", "audit: Full\nrules: [{when: 'true', action: Deny}]"))
})
