//go:build linux

package linux

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"
)

func FuzzSecondsNeverOverflow(f *testing.F) {
	for _, seed := range []string{"30", "-1", "1e300", "18446744073709551616", "0.5", `"1"`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, number []byte) {
		var got seconds
		if json.Unmarshal(number, &got) != nil {
			return
		}
		g := NewWithT(t)
		g.Expect(duration(float64(got)).Seconds()).To(And(BeNumerically("~", got, 0.5), BeNumerically(">=", 0)))
		var exact int32
		if json.Unmarshal(number, &exact) == nil {
			g.Expect(got).To(BeEquivalentTo(max(exact, 0)))
		}
	})
}
