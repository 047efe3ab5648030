package controllers

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/event"

	"github.com/saucer-mcp/saucer/controllers/render"
	"github.com/saucer-mcp/saucer/internal/mcp/lease"
)

var _ = Describe("In a namespace with many servers", func() {
	It("the broker follows the objects of a pool, and not those of a plain server", func() {
		applyServer("plain", "linux: {}")
		applyServer("pooled", "container: {image: a}, pool: {}")
		w := watches{cluster: cluster{client: admin}}
		Expect(w.concernsBroker(ctx, await[corev1.Secret]("pooled-mcp-accepted"))).To(BeTrue())
		Expect(w.concernsBroker(ctx, await[corev1.Secret](render.AuthorityName))).To(BeTrue())
		Expect(w.concernsBroker(ctx, await[corev1.Secret]("plain-mcp-accepted"))).To(BeFalse())
	})

	DescribeTable("profiles follow of the broker's Secret", func(file lease.File, certified render.Certified, follow bool) {
		before := render.BrokerOf(namespace).Secret(lease.File{Token: "a"}, render.Certified{}, nil)
		after := render.BrokerOf(namespace).Secret(file, certified, nil)
		slim(before)
		slim(after)
		Expect(mayChangeProfiles(event.UpdateEvent{ObjectOld: before, ObjectNew: after})).To(Equal(follow))
	},
		Entry("its token", lease.File{Token: "b"}, render.Certified{}, true),
		Entry("its switch to TLS", lease.File{Token: "a"}, render.Certified{Everywhere: true}, true),
		Entry("not its pools", lease.File{Token: "a", Pools: []lease.Pool{{Name: "new"}}}, render.Certified{}, false),
	)
})
