package main

import (
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
)

// unchanged is how far two figures may be apart and still count as the same.
const unchanged = 1.1

// ratios compares round by round, so that a slow minute of the machine falls on both sides. They are sorted.
func ratios(values, base []float64) []float64 {
	each := make([]float64, len(values))
	for i := range each {
		each[i] = values[i] / base[i]
	}
	slices.Sort(each)
	return each
}

func ratio(values, base []float64) float64 { return median(ratios(values, base)) }

// cell is empty for a figure that could not be taken.
func cell(format string, value float64) string {
	if math.IsNaN(value) {
		return ""
	}
	return fmt.Sprintf(format, value)
}

func row(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

func head(cells ...string) {
	fmt.Println()
	row(cells...)
	fmt.Println(strings.Repeat("|---", len(cells)) + "|")
}

// reportTargets prints what was measured, in Markdown.
func (r *rig) reportTargets() {
	load, _ := os.ReadFile("/proc/loadavg")
	lastMinute, _, _ := strings.Cut(string(load), " ")
	fmt.Printf("Medians of %d rounds of %s, on %d cores (%s, %s), at a load of %s. In brackets: the ratio to the baseline (%s).\n",
		r.rounds, r.burst, runtime.NumCPU(), runtime.GOARCH, runtime.Version(), lastMinute, r.baseline.name)

	head("", "p50", fmt.Sprintf("calls/s, %d callers", callers), "5 MiB result", "CPU a call", "CPU for 5 MiB", "idle memory", "peak memory")
	for _, t := range r.targets {
		compared := func(format string, scale float64, values, base []float64) string {
			return cell(format, scale*median(values)) + cell(" (%.2f)", ratio(values, base))
		}
		row(t.name, compared("%.3f ms", 1e3, t.p50, r.baseline.p50), compared("%.0f", 1, t.rate, r.baseline.rate),
			compared("%.0f ms", 1e3, t.largeP50, r.baseline.largeP50), compared("%.0f µs", 1e6, t.cpu, r.baseline.cpu),
			cell("%.1f ms", 1e3*median(t.largeCPU)), cell("%.0f MiB", t.idle)+cell(" (%.0f its own)", t.own),
			cell("%.0f MiB", t.peak)+cell(" and %.0f MiB", t.peakBehind))
	}
}

// report is that of the router alone.
func (r *rig) report() {
	r.reportTargets()
	headVerdicts()
	r.judgeSpeed(1.1, 1, 1.5)
	judge("idle memory", "at most", "%.1f MiB", 25, r.doors, func(t *target) float64 { return t.idle })
	judge("own idle memory, without a policy", "at most", "%.1f MiB", 8, r.doors, func(t *target) float64 { return t.own })
	judge("peak memory", "at most", "%.1f MiB", 64, r.doors, func(t *target) float64 { return t.peak })
	judge("time to ready", "at most", "%.0f ms", 100, r.doors, func(*target) float64 { return 1e3 * median(r.ready[1]) })
	p50 := func(t *target) float64 { return ratio(t.p50, t.plain.p50) }
	cpu := func(t *target) float64 { return ratio(t.cpu, t.plain.cpu) }
	fleet := fmt.Sprintf(" with %d servers and %d tools, over that with one", fleetServers, fleetServers*toolsPerServer)
	judge("p50"+fleet, "at most", "%.2f", unchanged, r.fleets, p50)
	judge("CPU a call"+fleet, "at most", "%.2f", unchanged, r.fleets, cpu)
	const ruled = " with a verified token and ten rules, over that without"
	judge("p50"+ruled, "at most", "%.2f", 1.15, r.ruled, p50)
	judge("CPU a call"+ruled, "at most", "%.2f", 1.15, r.ruled, cpu)

	r.reportSpread()
	if r.fleets != nil {
		fmt.Printf("With %d servers the router is ready after %.0f ms.\n", fleetServers, 1e3*median(r.ready[fleetServers]))
	}
	if r.resident != nil {
		// The first steps are left out, in which the heap grows to its working size.
		growth := median(r.resident[soakSteps-3:]) / median(r.resident[1:4])
		fmt.Printf("Over %d calls through both doors, its memory stays between %.1f and %.1f MiB, and ends at %.2f times its early size (at most %.2f): %s.\n",
			r.calls, slices.Min(r.resident), slices.Max(r.resident), growth, unchanged, verdict(growth <= unchanged))
	}
}

func (r *rig) reportSpread() {
	fmt.Println()
	for _, t := range r.doors {
		each := ratios(t.rate, r.baseline.rate)
		fmt.Printf("%s: half of the rounds have between %.2f and %.2f times the baseline's calls/s.\n",
			t.name, each[len(each)/4], each[len(each)*3/4])
	}
}

func headVerdicts() { head("Target", "Bound", "`"+doors[0]+"`", "`"+doors[1]+"`") }

// judgeSpeed takes the bounds on the ratios to the baseline.
func (r *rig) judgeSpeed(p50, rate, large float64) {
	base := r.baseline
	judge("p50 over the baseline's", "at most", "%.2f", p50, r.doors,
		func(t *target) float64 { return ratio(t.p50, base.p50) })
	judge("calls/s over the baseline's", "at least", "%.2f", rate, r.doors,
		func(t *target) float64 { return ratio(t.rate, base.rate) })
	judge("5 MiB result over the baseline's", "at most", "%.2f", large, r.doors,
		func(t *target) float64 { return ratio(t.largeP50, base.largeP50) })
}

// judge prints a row with a verdict for each door that is among the targets.
func judge(name, side, format string, bound float64, targets []*target, of func(*target) float64) {
	if targets == nil {
		return
	}
	verdicts := map[bool]string{}
	for _, t := range targets {
		value := of(t)
		met := side == "at most" && value <= bound || side == "at least" && value >= bound
		verdicts[t.batches] = cell(format, value) + ": " + verdict(met)
	}
	row(name, side+" "+cell(format, bound), verdicts[true], verdicts[false])
}

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "**missed**"
}
