package gcdelay

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestDelay(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "The first garbage collection")
}

func percent() int {
	sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	metrics.Read(sample)
	return int(sample[0].Value.Uint64())
}

var _ = Describe("The delay", func() {
	const usual = 90
	BeforeEach(func() {
		End()
		GinkgoT().Setenv("GOGC", "")
		DeferCleanup(debug.SetGCPercent, debug.SetGCPercent(usual))
		runtime.GC() // So that the next is far off.
	})

	It("ends with the first collection", func() {
		DeferCleanup(begin())
		Expect(percent()).To(Equal(firstPercent))
		Eventually(func() int {
			runtime.GC()
			return percent()
		}).WithTimeout(time.Minute).Should(Equal(usual))
	})

	It("leaves alone a pacing that was chosen after its end", func() {
		end := begin()
		end()
		Expect(debug.SetGCPercent(usual / 2)).To(Equal(usual))
		runtime.GC()
		Consistently(percent).Should(Equal(usual / 2))
	})

	It("does not begin where GOGC is set", func() {
		GinkgoT().Setenv("GOGC", "90")
		DeferCleanup(begin())
		Expect(percent()).To(Equal(usual))
	})
})
