package chaos

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = It("The faults around a result are those of its server and the routers, with three on either side", func() {
	var faults []Strike
	for at := range int64(30) {
		faults = append(faults, Strike{Server: []string{"a", "b", ""}[at%3], At: at})
	}
	var times []int64
	for _, s := range Around(Result{Server: "a", Sent: 12, Answered: 15}, faults) {
		times = append(times, s.At)
	}
	Expect(times).To(Equal([]int64{9, 11, 12, 14, 15, 17, 18, 20}))
	Expect(Around(Result{Server: "a"}, nil)).To(BeEmpty())
})
