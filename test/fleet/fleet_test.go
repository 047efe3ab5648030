// Package fleet measures the operator's binary, as the chart runs it, on an API server that holds
// a fleet of servers and much else. Run it with `make bench-fleet`.
package fleet

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

const (
	// timeTarget is for each server.
	timeTarget      = 60 * time.Millisecond
	memoryTargetMiB = 512
	// growthTarget is how much longer a server may take in the large fleet than in the small one.
	growthTarget = 1.5
)

var (
	small     = flag.Int("small", 1000, "servers in the small fleet, a multiple of 40, or 0 to leave it out")
	large     = flag.Int("large", 10000, "servers in the large fleet, likewise")
	unrelated = flag.Int("unrelated", 10000, "how many unrelated Secrets, and as many pods, the cluster holds")
	restFor   = flag.Duration("rest", 90*time.Second, "how long to watch for writes; the operator asks each gate once a minute")
	pprof     = flag.String("pprof", "", "address of the operator's /debug/pprof")
)

// figures are those of one fleet.
type figures struct {
	fleet                                fleet
	untilObjects, operatorCPU, serverCPU time.Duration
	load                                 string
	peakMiB, restartPeakMiB              int
	toConverge, atRest, afterRestart     []string
}

func (f figures) perServer() time.Duration {
	return f.untilObjects / time.Duration(len(f.fleet.servers))
}

func BenchmarkFleet(b *testing.B) {
	RegisterTestingT(b)
	SetDefaultEventuallyTimeout(20 * time.Minute)
	SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	c := startCluster(b)
	c.addUnrelated(*unrelated)

	var measured []figures
	for _, size := range []int{*small, *large} {
		if size == 0 {
			continue
		}
		if len(measured) > 0 {
			measured[0].fleet.remove()
		}
		measured = append(measured, measure(newFleet(c, size)))
	}
	b.ReportMetric(0, "ns/op")

	for _, fault := range InterceptGomegaFailures(func() {
		if len(measured) == 2 {
			growth := measured[1].perServer().Seconds() / measured[0].perServer().Seconds()
			b.ReportMetric(growth, "times-as-long/server")
			Expect(growth).To(BeNumerically("<=", growthTarget), "time for a server in the large fleet over that in the small one")
		}
		for _, f := range measured {
			Expect(f.perServer()).To(BeNumerically("<=", timeTarget), "time for a server until all objects exist")
			Expect(max(f.peakMiB, f.restartPeakMiB)).To(BeNumerically("<", memoryTargetMiB), "peak memory in MiB")
			Expect(f.toConverge).NotTo(BeEmpty(), "the audit log must show the operator's writes")
			Expect(f.atRest).To(BeEmpty(), "writes at rest")
			Expect(f.afterRestart).To(BeEmpty(), "writes after a restart")
		}
	}) {
		b.Error(fault)
	}
}

// measure takes one fleet from nothing to Ready, to rest and through a restart.
func measure(fleet fleet) figures {
	f, c, census := figures{fleet: fleet}, fleet.cluster, fleet.census()
	gate := startGate(fleet.servers)
	defer gate.Close()
	c.newWrites()
	op := startOperator(c)

	start, operatorCPU, serverCPU := time.Now(), op.cpu(), c.cpu()
	fleet.declare()
	Eventually(fleet.missingObjects).WithArguments(census).WithPolling(500 * time.Millisecond).Should(BeZero())
	f.untilObjects, f.operatorCPU, f.serverCPU = time.Since(start), op.cpu()-operatorCPU, c.cpu()-serverCPU
	f.load = strings.Fields(string(must(os.ReadFile("/proc/loadavg"))))[0]
	fmt.Printf("\n%d servers, %d profiles\n  all objects exist after %.1f s (CPU: operator %.1f s, API server %.1f s; load %s)\n",
		len(fleet.servers), fleet.profiles(), f.untilObjects.Seconds(), f.operatorCPU.Seconds(), f.serverCPU.Seconds(), f.load)

	fleet.runPods(gate)
	fleet.runPoolPods(census.warm)
	// Listing the fleet costs much, so that waits for a pause in the writes. Events follow the status that they announce.
	Eventually(func() string {
		Eventually(func() []string {
			writes := c.newWrites()
			f.toConverge = append(f.toConverge, writes...)
			return writes
		}).WithPolling(time.Second).MustPassRepeatedly(5).Should(BeEmpty())
		return fleet.unready()
	}).Should(BeEmpty())
	fmt.Printf("  Ready after %.1f s and %d writes (CPU: operator %.1f s); peak memory %d MiB\n",
		time.Since(start).Seconds(), len(f.toConverge), (op.cpu() - operatorCPU).Seconds(), op.peakMiB())

	operatorCPU = op.cpu()
	time.Sleep(*restFor)
	f.atRest, f.peakMiB = c.newWrites(), op.peakMiB()
	fmt.Printf("  at rest for %s: %d writes (CPU: operator %.1f s); peak memory %d MiB\n", *restFor, len(f.atRest), (op.cpu() - operatorCPU).Seconds(), f.peakMiB)

	op.stop()
	op = startOperator(c)
	// Each pass asks for another, at which its server's certificate is due.
	const passes = `controller_runtime_reconcile_total{controller="mcpserver",result="requeue_after"}`
	Eventually(op.metric).WithArguments(passes).
		WithPolling(time.Second).Should(BeNumerically(">=", census.workloads))
	Eventually(op.busyQueues).WithPolling(time.Second).Should(BeEmpty())
	time.Sleep(*restFor)
	f.afterRestart, f.restartPeakMiB = c.newWrites(), op.peakMiB()
	fmt.Printf("  after a restart: %d writes (CPU: operator %.1f s); peak memory %d MiB\n", len(f.afterRestart), op.cpu().Seconds(), f.restartPeakMiB)
	op.stop()
	return f
}

func must[T any](value T, err error) T {
	ExpectWithOffset(1, err).NotTo(HaveOccurred())
	return value
}
