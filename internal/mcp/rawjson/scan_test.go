package rawjson_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
)

// disagreement compares the scan with encoding/json and jsontext.
func disagreement(document []byte) error {
	valid, value := json.Valid(document), jsontext.Value(document)
	wellFormed := value.IsValid(jsontext.AllowDuplicateNames(true))
	for _, found := range []rawjson.Findings{rawjson.Scan(document), rawjson.ScanKeys(document)} {
		if found.Valid != valid || found.WellFormed != wellFormed || rawjson.Valid(document) != valid {
			return fmt.Errorf("%.300q is found valid %t and well formed %t", document, found.Valid, found.WellFormed)
		}
		_, repeats := found.Outline.RepeatedKey(document)
		if valid && repeats == value.IsValid(jsontext.AllowInvalidUTF8(true)) {
			return fmt.Errorf("%.300q is found to repeat a key: %t", document, repeats)
		}
	}
	return nil
}

func FuzzScanAgreesWithOtherParsers(f *testing.F) {
	for _, seed := range []string{
		`{"a":[-0.10e+3,true,false,null,{}],"b":{"a":1,"\u0061":2}}`,
		`{"\ud800":1,"\udc00":2}`, "{\"\xff\":1,\"\xfe\":2}",
		`"\ud83d\ude00\ud83d\u0041\/"`, `[01,-,1.,1e,.5]`, " [ 1 ,\t2 ]\r\n", "1\x00", `{"a":1,}`, `[1,]`, ``,
		`"` + strings.Repeat("long", 70) + `\n"`,
		`["` + strings.Repeat(`a\t\\\u00e9é`, 40) + `","` + strings.Repeat("long", 600) + `"]`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, document []byte) {
		if err := disagreement(document); err != nil {
			t.Fatal(err)
		}
	})
}

var _ = Describe("A scan", func() {
	It("agrees with other parsers about every byte in every place", func() {
		long := `"` + strings.Repeat("a", 210) + `"`
		mixed := `{"a":[-10.5e+1,0,true,false,null],"b":"\n\uD83D\ude00é", "c":{}}`
		for _, document := range []string{long, mixed} {
			for at := range len(document) {
				Expect(disagreement([]byte(document[:at]))).To(Succeed())
				for c := range 256 {
					changed := []byte(document)
					changed[at] = byte(c)
					if err := disagreement(changed); err != nil {
						Fail(err.Error())
					}
				}
			}
		}
	})

	It("agrees with unicode/utf8 about the bytes at the edges of each range", func() {
		edges := []byte("\x00a\x7F\x80\x8F\x90\x9F\xA0\xBF\xC0\xC1\xC2\xDF" +
			"\xE0\xE1\xEC\xED\xEE\xEF\xF0\xF1\xF3\xF4\xF5\xFF")
		n := len(edges)
		for _, around := range [][2]int{{0, 0}, {3, 70}, {28, 70}, {30, 70}} {
			text := []byte(strings.Repeat("a", around[0]+4+around[1]))
			for i := range n * n * n * n {
				copy(text[around[0]:], []byte{edges[i%n], edges[i/n%n], edges[i/n/n%n], edges[i/n/n/n]})
				want := utf8.Valid(text)
				if rawjson.Outline(nil).IsUTF8(text) != want || rawjson.PassesAutomaton(text) != want {
					Fail(fmt.Sprintf("it disagrees about %q", text))
				}
			}
		}
		parted := `"` + strings.Repeat("a", 30) + "\xC3" + strings.Repeat("a", 32) + "\xA9\""
		Expect(rawjson.WellFormed([]byte(parted))).To(BeFalse())
		Expect(rawjson.PassesAutomaton([]byte(parted))).To(BeFalse())
	})

	It("agrees with them about the bytes that matter in every place among many escapes", func() {
		escapes := strings.Repeat(`\n\\\"é\u00e9\ud7ffa`, 9)
		document := `["` + strings.Repeat("a", 130) + escapes + `\ud83d\ude00` + strings.Repeat("a", 130) + `",1]`
		for at := range len(document) {
			for _, c := range []byte("\x1f\"\\uxd8g") {
				changed := []byte(document)
				changed[at] = c
				if err := disagreement(changed); err != nil {
					Fail(err.Error())
				}
			}
		}
	})

	It("agrees with them about long strings with escapes at any distance", func() {
		random := rand.New(rand.NewPCG(1, 2))
		sound := []string{`\n`, `\\`, `\"`, `\/`, `\u0041`, `\uD7FF`, `\uE000`, `\ud83d\uDE00`, "é", "u", "d"}
		odd := []string{"", `\`, `"`, `\u`, `\ud`, `\u12`, `\x`, `\ud800`, `\uDC00`, "\n", "\x00", "\xff"}
		for range 500 {
			parts, spacing := make([]string, 1+random.IntN(200)), 1+random.IntN(1<<random.IntN(8))
			for i := range parts {
				parts[i] = strings.Repeat("a", random.IntN(spacing)) + sound[random.IntN(len(sound))]
			}
			parts[random.IntN(len(parts))] += odd[random.IntN(len(odd))]
			text := `"` + strings.Join(parts, "") + `"`
			if err := disagreement([]byte("{" + text + ":" + text + `,"b":1}`)); err != nil {
				Fail(err.Error())
			}
		}
	})

	It("agrees with them about each odd byte anywhere in a long run of plain ones", func() {
		document := []byte(`"` + strings.Repeat("a", 4400) + `"`)
		for at := 1; at < len(document)-1; at++ {
			for _, c := range []byte("\x1f\"\\\x7f\x80a") {
				document[at] = c
				found, valid := rawjson.Scan(document), c == 'a' || c >= 0x7f
				if found.Valid != valid || found.WellFormed != (valid && c != 0x80) {
					Fail(fmt.Sprintf("%q at %d: valid %t, well formed %t", c, at, found.Valid, found.WellFormed))
				}
			}
		}
	})

	It("finds a repeated key of any length, however it is spelled", func() {
		for length := range 300 {
			key := strings.Repeat("k", length)
			for _, other := range []string{key + "a", key + `\u0061`, key + "b", key + `a\u0000`} {
				Expect(disagreement([]byte(`{"` + key + `a":1,"` + other + `":2}`))).To(Succeed())
			}
		}
	})

	It("goes as deep as they do", func() {
		for _, depth := range []int{10000, 10001} {
			Expect(disagreement([]byte(strings.Repeat("[", depth) + strings.Repeat("]", depth)))).To(Succeed())
			Expect(disagreement([]byte(strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth)))).To(Succeed())
		}
	})

	It("finds a repeated key among any number of others", func() {
		members := []string{`"first":0`}
		for i := range 100 {
			members = append(members, fmt.Sprintf(`"k%d":{"first":1,"k%[1]d":2}`, i))
			start := "{" + strings.Join(members, ",")
			for _, end := range []string{`}`, `,"fir\u0073t":0}`, `,"last":{"x":1,"x":2}}`} {
				Expect(disagreement([]byte(start + end))).To(Succeed())
			}
		}
	})
})

var _ = Describe("An outline", func() {
	long := `"` + strings.Repeat(`\"]}`, 2000) + `"`
	document := []byte(`[ {"a":` + long + `,"b":1}, {"a":` + long + `,"in":{"b":1,"b":2}} ,3]`)
	outline := rawjson.ScanKeys(document).Outline
	items := slices.Collect(rawjson.Items(document))

	It("splits values as a walk does", func() {
		Expect(outline).NotTo(BeEmpty())
		Expect(slices.Collect(outline.Items(document))).To(Equal(items))
		for _, item := range items {
			Expect(outline.ParseObject(item)).To(Equal(rawjson.ParseObject(item)))
		}
	})

	It("tells the value with a repeated key from its neighbour", func() {
		for _, known := range []rawjson.Outline{outline, rawjson.Scan(document).Outline} {
			_, found := known.RepeatedKey(items[0])
			Expect(found).To(BeFalse())
			path, _ := known.RepeatedKey(items[1])
			Expect(path).To(Equal("in/b"))
		}
	})

	It("vouches for no other document", func() {
		other := []byte(strings.Replace(string(items[0]), `"b"`, `"a"`, 1))
		path, _ := outline.RepeatedKey(other)
		Expect(path).To(Equal("a"))
		other[2] = 0xff
		Expect(outline.IsUTF8(other)).To(BeFalse())
		Expect(rawjson.ScanKeys(other).Outline.IsUTF8(other)).To(BeFalse())
	})
})
