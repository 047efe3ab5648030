package forward_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = It("A cluster without Saucer's kinds is told from a profile that is missing", func(ctx SpecContext) {
	_, target := newNode()
	noKinds := MatchError(ContainSubstring("none of Saucer's kinds"))
	Expect(target.Cluster.Profile(ctx, "lab")).Error().To(noKinds)
	Expect(target.Cluster.Profiles(ctx)).Error().To(noKinds)
	_, err := target.Cluster.Servers(ctx)
	Expect(err).To(noKinds)
})

var _ = It("A prepared target looks at its pods again for a second connection", func(ctx SpecContext) {
	n, target := newNode()
	n.add("a", "http://127.0.0.1:1")
	Expect(target.Prepare(ctx)).To(Succeed())
	dial := target.Transport().DialContext
	conn, err := dial(ctx, "", "")
	Expect(err).NotTo(HaveOccurred())
	Expect(conn.Close()).To(Succeed())
	n.change("a", terminating)
	Expect(dial(ctx, "", "")).Error().To(MatchError(ContainSubstring("has no ready pod")))
})
