package httpdoor

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"unicode/utf8"

	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/router"
)

func FuzzFileAddressComesBackFromItsRoute(f *testing.F) {
	f.Add("Agent", "Shell", "in/a b?.csv", "p&lease=x")
	f.Add("a/b", "%2F", "/tmp/../x//", "")
	f.Add("A", "S", "..", "\xff")
	f.Fuzz(func(t *testing.T, agent, namespace, path, process string) {
		if namespace == "" || path == "" || len(path) > maxPathBytes {
			return
		}
		g := NewWithT(t)
		want := FileAddress{Computer: router.Computer{Agent: agent, Process: process}, Namespace: namespace, Path: path}
		sent, err := url.ParseRequestURI(want.route())
		g.Expect(err).NotTo(HaveOccurred())
		got, refusal := fileAddressOf(&http.Request{Method: http.MethodGet, URL: sent})
		g.Expect(refusal).NotTo(HaveOccurred())
		if path == "." || path == ".." {
			want.Path += "/"
		}
		g.Expect(got).To(Equal(want))
	})
}

func FuzzResultsAreWholeOrAnError(f *testing.F) {
	f.Add("a\"\n<", `{"result":[1e400,"]}"]}`, uint16(0))
	f.Add("", `null`, uint16(2))
	f.Fuzz(func(t *testing.T, text, value string, lost uint16) {
		const shallow = 1000 // No value of that length reaches the limit on depth.
		if !json.Valid([]byte(value)) || !utf8.ValidString(text+" "+value) || len(value) > shallow {
			return
		}
		g := NewWithT(t)
		quoted, err := json.Marshal(text)
		g.Expect(err).NotTo(HaveOccurred())
		one := `{"status":"failure","error":` + string(quoted) + `,"result":` + value + `,"call_id":` + string(quoted) + `}`
		reply := `{"results":[` + one + `,` + one + `]}`
		got, err := parseResults([]byte(reply[:max(len(reply)-int(lost), 0)]))
		if lost > 0 {
			g.Expect(err).To(HaveOccurred())
			return
		}
		want := router.Result{Status: router.Failure, Error: text, Value: []byte(strings.TrimSpace(value)), CallID: &text}
		g.Expect(got, err).To(HaveExactElements(want, want))
	})
}

func FuzzWaitIsBoundedAndComesBack(f *testing.F) {
	for _, seed := range []string{"30", "1.5", "10m", "-0", "1h-1h", ".", "9999999999999999999"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if wait, err := parseWait(text); err == nil {
			g := NewWithT(t)
			g.Expect(wait).To(And(BeNumerically(">=", 0), BeNumerically("<=", longestWait)))
			g.Expect(parseWait(wait.String())).To(Equal(wait))
		}
	})
}
