package controllers

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/controllers/render"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

// The schema allows this many entries with the longest names.
const mostForSidecars, mostForRouters = 651, 279

// longName is the name with that number and that length.
func longName(number, length int) string { return fmt.Sprintf("n%0*d", length-1, number) }

func oneServer(int) string { return longName(0, 253) }

// largestProfile has every agent, root, caller and rule that the schema allows, with the longest names, and
// as much text in its policy. Its entries name the servers that serverOf gives.
func largestProfile(entries int, serverOf func(entry int) string) *v1alpha1.ComputerProfile {
	profile := &v1alpha1.ComputerProfile{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: longName(0, 63)}}
	spec := &profile.Spec
	for a := range 32 {
		agent := v1alpha1.Agent{Name: longName(a, 128)}
		for r := range 16 {
			agent.Roots = append(agent.Roots, v1alpha1.Root{Name: longName(r, 128)})
		}
		spec.Agents = append(spec.Agents, agent)
	}
	for i := range entries {
		root := &spec.Agents[i%32].Roots[i/32%16]
		root.Action = append(root.Action, v1alpha1.Entry{
			Name: longName(i, 64), ServerRef: &v1alpha1.ServerReference{Name: serverOf(i)},
		})
	}
	spec.Console = &v1alpha1.Console{}
	for i := range 256 {
		// 256 times 390 characters, where a subject counts 16 more than it has.
		oidc := &v1alpha1.OIDC{Issuer: "https://login.test", Audience: longName(i, 100), Subjects: []string{longName(i, 256)}}
		spec.Callers = append(spec.Callers, v1alpha1.Caller{Name: longName(i, 63), OIDC: oidc})
		spec.Console.Watch = append(spec.Console.Watch, longName(i, 63))
	}
	spec.Console.TakeOver = spec.Console.Watch
	for i := range 128 {
		// 128 times 781 characters.
		spec.Rules = append(spec.Rules, v1alpha1.Rule{
			Name: longName(i, 63), When: `tool == "` + longName(i, 259) + `"`, Action: "Deny", Message: longName(i, 512),
		})
	}
	return profile
}

// securedEntries counts the entries in a profile's Secret that have their final URL.
func securedEntries(profile *v1alpha1.ComputerProfile) (int, error) {
	secret, err := read[corev1.Secret](v1alpha1.ProfileSecretName(profile.Name))()
	if err != nil {
		return 0, err
	}
	return strings.Count(string(secret.Data[v1alpha1.ProfileSecretKey]), "https://"), nil
}

// expectWholeSecret reads the files as a router does. A profile that did not fit would lack its policy.
func expectWholeSecret(profile *v1alpha1.ComputerProfile, entries int) {
	GinkgoHelper()
	secret := await[corev1.Secret](v1alpha1.ProfileSecretName(profile.Name))
	file, err := mcpfile.Parse(v1alpha1.ProfileSecretKey, secret.Data[v1alpha1.ProfileSecretKey])
	Expect(err).NotTo(HaveOccurred())
	Expect(slices.Collect(file.Entries())).To(HaveLen(entries))
	Expect(render.PolicyIn(profile, secret)).To(And(HaveField("Callers", HaveLen(256)), HaveField("Rules", HaveLen(128))))
}

var _ = Describe("The largest profile", func() {
	BeforeEach(func() {
		created := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace + "-" + longName(0, 62-len(namespace))}}
		Expect(admin.Create(ctx, created)).To(Succeed())
		namespace = created.Name
	})

	DescribeTable("gets files that routers read, and a status", func(entries int, router *v1alpha1.Router, server string) {
		serverOf := func(entry int) string { return longName(entry, 253) }
		if server != "" {
			serverOf = oneServer
			applyServer(oneServer(0), server)
		}
		profile := largestProfile(entries, serverOf)
		profile.Spec.Router = router
		Expect(admin.Create(ctx, profile)).To(Succeed())
		// Later specs restart the operator, which would compile it each time.
		DeferCleanup(admin.Delete, ctx, profile)

		status := read[v1alpha1.ComputerProfile](profile.Name)
		if server == "" {
			Eventually(status).Should(haveCondition("Ready", "False", "ServerMissing", "does not exist"))
		} else {
			Eventually(securedEntries).WithArguments(profile).Should(Equal(entries))
			Eventually(status).Should(haveCondition("Ready", "False", "ServerNotReady", ""))
		}
		expectWholeSecret(profile, entries)
	},
		Entry("for sidecars, before its servers exist", mostForSidecars, nil, ""),
		Entry("with routers, and the long URLs of a pool", mostForRouters, &v1alpha1.Router{}, "container: {image: a}, pool: {}"),
	)

	It("has the most entries where names are short", func() {
		applyServer("a", "container: {image: a}, pool: {}")
		// Each takes 650 bytes and 5 for its names, and each of their 18 roots 48 and 4.
		const most = 1097
		withEntries := func(entries int) *v1alpha1.ComputerProfile {
			profile := largestProfile(0, oneServer)
			agents := make([]v1alpha1.Agent, (entries+63)/64)
			for i := range entries {
				agent := &agents[i/64]
				if i%64 == 0 {
					*agent = v1alpha1.Agent{Name: longName(i, 128), Roots: []v1alpha1.Root{{Name: "root"}}}
				}
				entry := v1alpha1.Entry{Name: longName(i%64, 4), ServerRef: &v1alpha1.ServerReference{Name: "a"}}
				agent.Roots[0].Action = append(agent.Roots[0].Action, entry)
			}
			profile.Spec.Agents = agents
			return profile
		}
		Expect(admin.Create(ctx, withEntries(most+1))).To(MatchError(ContainSubstring("about 1000 entries")))
		profile := withEntries(most)
		Expect(admin.Create(ctx, profile)).To(Succeed())
		DeferCleanup(admin.Delete, ctx, profile)
		Eventually(securedEntries).WithArguments(profile).Should(Equal(most))
		expectWholeSecret(profile, most)
	})

	DescribeTable("is refused at apply with any more", func(entries int, add func(*v1alpha1.ComputerProfileSpec), words string) {
		profile := largestProfile(entries, oneServer)
		add(&profile.Spec)
		Expect(admin.Create(ctx, profile)).To(MatchError(ContainSubstring(words)))
	},
		Entry("entries", mostForSidecars+1, func(*v1alpha1.ComputerProfileSpec) {}, "about 1000 entries"),
		Entry("entries for routers", mostForRouters+1,
			func(spec *v1alpha1.ComputerProfileSpec) { spec.Router = &v1alpha1.Router{} }, "half as many with spec.router"),
		Entry("text in its rules", 1,
			func(spec *v1alpha1.ComputerProfileSpec) { spec.Rules[0].When += strings.Repeat(" ", 33) }, "its rules have at most"),
		Entry("text in its callers", 1,
			func(spec *v1alpha1.ComputerProfileSpec) { spec.Callers[0].OIDC.Audience = longName(0, 261) }, "its callers have at most"),
	)

	It("can still be edited where it was stored with more", func() {
		profile := largestProfile(mostForSidecars+1, oneServer)
		profile.Spec.Rules[0].When += strings.Repeat(" ", 33)
		profile.Spec.Callers[0].OIDC.Audience = longName(0, 261)
		stored := storeUnderEarlierCRD(profile)

		patch := func(path, value string) client.Patch {
			return client.RawPatch(types.JSONPatchType, fmt.Appendf(nil, `[{"op": "add", "path": %q, "value": %q}]`, path, value))
		}
		Expect(admin.Patch(ctx, stored, patch("/spec/agents/0/roots/0/action/0/prefix", "new_"))).To(Succeed())
		Expect(admin.Patch(ctx, stored, patch("/spec/rules/1/action", "Allow"))).To(Succeed())
		Expect(admin.Patch(ctx, stored, patch("/spec/callers/1/name", "renamed"))).To(Succeed())
		Expect(admin.Status().Patch(ctx, stored, patch("/status/message", "seen"))).To(Succeed())
	})

	It("cannot be outgrown by an edit", func() {
		profile := largestProfile(mostForRouters+1, oneServer)
		profile.Spec.Callers, profile.Spec.Rules = nil, nil
		Expect(admin.Create(ctx, profile)).To(Succeed())
		DeferCleanup(admin.Delete, ctx, profile)
		addRouter := client.RawPatch(types.MergePatchType, []byte(`{"spec": {"router": {}}}`))
		Expect(admin.Patch(ctx, profile, addRouter)).To(MatchError(ContainSubstring("half as many with spec.router")))
	})
})

// storeUnderEarlierCRD creates a profile while its CRD has no limits on the whole, and then upgrades that.
// The CRD is a copy in another group, since a change to the real one would hold up the operator's watches.
func storeUnderEarlierCRD(profile *v1alpha1.ComputerProfile) *unstructured.Unstructured {
	GinkgoHelper()
	const group = "earlier.saucer.dev"
	crd := fromFile("../config/crd/bases/saucer.dev_computerprofiles.yaml")
	crd.SetName("computerprofiles." + group)
	Expect(unstructured.SetNestedField(crd.Object, group, "spec", "group")).To(Succeed())
	install := func(text []byte) {
		Expect(admin.Apply(ctx, client.ApplyConfigurationFromUnstructured(parse(string(text))), client.FieldOwner("helm"))).To(Succeed())
	}
	current, err := json.Marshal(crd)
	Expect(err).NotTo(HaveOccurred())
	// The limits are the rules that look at oldSelf. No two rules of a field may be equal.
	limit := regexp.MustCompile(`("optionalOldSelf":true,)?"rule":"[^"]*oldSelf[^"]*"`)
	install(limit.ReplaceAllFunc(current, func(rule []byte) []byte { return fmt.Appendf(nil, `"rule":"%d > 0"`, len(rule)) }))

	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(profile)
	Expect(err).NotTo(HaveOccurred())
	stored := &unstructured.Unstructured{Object: fields}
	stored.SetGroupVersionKind(schema.GroupVersionKind{Group: group, Version: "v1alpha1", Kind: v1alpha1.ComputerProfileKind})
	another := stored.DeepCopy()
	another.SetName("another")
	Eventually(admin.Create).WithArguments(ctx, stored).Should(Succeed())

	install(current)
	Eventually(func() error {
		return admin.Create(ctx, another.DeepCopy(), client.DryRunAll)
	}).Should(MatchError(ContainSubstring("about 1000 entries")))
	return stored
}
