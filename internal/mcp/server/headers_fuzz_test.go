package server

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func FuzzEventIDComesBackOnOneLine(f *testing.F) {
	f.Add("tag.3.ImEi.120")
	f.Add("tag.+3..-1.connection")
	f.Add("tag.3.Im\nEi.-2")
	f.Fuzz(func(t *testing.T, text string) {
		id, ok := parseEventID(text)
		if !ok {
			return
		}
		g := NewWithT(t)
		again, ok := parseEventID(id.String())
		g.Expect(ok).To(BeTrue())
		g.Expect(again).To(Equal(id))
		g.Expect(id.offset).To(BeNumerically(">=", atEnd))
		g.Expect(len(id.request) == 0 || json.Valid(id.request)).To(BeTrue())
		id.session = "own"
		g.Expect(id.String()).To(MatchRegexp(`^[\w.-]+$`))
	})
}

func FuzzTypeThatAcceptNamesFirstOutweighsTheRest(f *testing.F) {
	f.Add("*/*;q=0, text/*")
	f.Add("application/json;q=0.0, TEXT/EVENT-STREAM ; q=0")
	f.Fuzz(func(t *testing.T, rest string) {
		g, with := NewWithT(t), func(lines ...string) acceptance {
			return accepts(&http.Request{Header: http.Header{"Accept": lines}}, "text/event-stream")
		}
		g.Expect(with("Text/Event-Stream;q=0.5", rest)).To(Equal(wanted))
		g.Expect(with("text/event-stream; q=0", rest)).To(Equal(unwanted))
		if !strings.Contains(strings.ToLower(rest), "text/event-stream") {
			g.Expect(with(rest, "text/*")).To(Equal(tolerated))
		}
	})
}
