package office

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func FuzzRangeIsBrokenOnlyIfItsColumnsPart(f *testing.F) {
	f.Add("It's", "A1:C9\"", uint8(0), uint8(1))
	f.Add("a:b.c", ")", uint8(1), uint8(2))
	f.Fuzz(func(t *testing.T, name, text string, from, to uint8) {
		if name == "" {
			return
		}
		// The first column goes behind the third.
		g, m := NewWithT(t), move{targets: []int{2, 0, 1}, sheets: map[string]int{name: 0}}
		left, right := int(min(from, to)), int(max(from, to))
		cells := "$'" + strings.ReplaceAll(name, "'", "''") + "'." + area{left, 0, right, 8}.String()
		formula := `=MATCH("` + strings.ReplaceAll(text, `"`, `""`) + `";` + cells + `)`
		want := ""
		if left < right && (left == 0 || left < 3 && right >= 3) {
			want = cells
		}
		g.Expect(m.brokenRange(formula, scope{sheet: 1}, false, 0)).To(Equal(want))
		g.Expect(m.brokenRange(text, scope{names: map[string]string{name: text}}, false, 0)).To(
			Satisfy(func(broken string) bool { return strings.Contains(text, broken) }))
	})
}

func FuzzDateComesBackFromItsCell(f *testing.F) {
	for _, seed := range []string{"2024-02-29", "1900-01-01 00:00:01", "2024-12-31T23:59:59.5", "23:59:59.9999"} {
		f.Add(seed)
	}
	day0 := epoch(time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC).Unix())
	f.Fuzz(func(t *testing.T, text string) {
		number, kind := day0.parse(text)
		shown, isText := day0.show(number, kind).(string)
		if !isText || strings.HasPrefix(shown, "10000") {
			return
		}
		g := NewWithT(t)
		again, sameKind := day0.parse(shown)
		g.Expect(sameKind).To(Equal(kind))
		g.Expect(again).To(BeNumerically("~", number, 0.001/secondsPerDay), "it is shown as %s", shown)
	})
}

func FuzzCSVKeepsItsSeparator(f *testing.F) {
	f.Add("name", "a \"b\"\nc", uint8(1))
	f.Add("name", "price, net", uint8(1))
	f.Add("a;b;c", "d", uint8(0))
	file := filepath.Join(f.TempDir(), "a.csv")
	f.Fuzz(func(t *testing.T, first, second string, choice uint8) {
		g, separator := NewWithT(t), ",;\t"[choice%3]
		quoted := func(text string) string { return `"` + strings.ReplaceAll(text, `"`, `""`) + `"` }
		if strings.ContainsAny(first, "\",;\t\r\n") {
			first = quoted(first)
		}
		row := first + string(separator) + quoted(second) + "\r\n1,5;2,5\t3,5\r\n"
		g.Expect(os.WriteFile(file, []byte(row), 0o600)).To(Succeed())
		g.Expect(withSeparatorOf(file, "44/59/9,34")).To(Equal(fmt.Sprintf("%d,34", separator)))
	})
}
