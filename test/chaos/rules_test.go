package chaos

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("The check of rules", func() {
	results := []Result{{Action: 1}}

	It("finds a forbidden action that ran, and no other", func() {
		Expect(kinds(CheckForbidden(results, map[int]int64{1: 0}))).To(Equal([]Kind{Forbidden}))
		Expect(CheckForbidden(results, map[int]int64{2: 5})).To(BeEmpty())
	})

	DescribeTable("on an action that needs a yes", func(ranAt, approvedAt map[int]int64, want []Kind) {
		Expect(kinds(CheckApproved(results, ranAt, approvedAt))).To(Equal(want))
	},
		Entry("passes one that ran after it", map[int]int64{1: 9}, map[int]int64{1: 5}, nil),
		Entry("passes one that never ran", nil, nil, nil),
		Entry("finds one that ran before it", map[int]int64{1: 5}, map[int]int64{1: 9}, []Kind{Unapproved}),
		Entry("takes no yes to another", map[int]int64{1: 9}, map[int]int64{2: 5}, []Kind{Unapproved}),
	)

	DescribeTable("places an action that came", func(sent, answered int, within, touches bool) {
		bans := []Ban{{Certain: Span{20, 30}, Possible: Span{10, 40}}}
		r := Result{Sent: int64(sent), Answered: int64(answered)}
		Expect([]bool{r.Within(bans), r.Touches(bans)}).To(Equal([]bool{within, touches}))
	},
		Entry("before a ban", 1, 9, false, false),
		Entry("while it was on its way", 15, 25, false, true),
		Entry("while it held", 21, 30, true, true),
		Entry("while it was being lifted", 25, 35, false, true),
		Entry("after it", 41, 45, false, false),
	)
})
