package problem_test

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"unicode/utf8"

	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/listener/problem"
)

func FuzzDetailComesBackAndNoBodyChangesTheStatus(f *testing.F) {
	f.Add(`{"status":200,"title":"OK","detail":"<a>\u2028"}`)
	f.Add(`{"error":"text"}`)
	f.Fuzz(func(t *testing.T, text string) {
		g := NewWithT(t)
		read := func(w *httptest.ResponseRecorder) *problem.Document {
			resp := w.Result()
			defer resp.Body.Close()
			return problem.Read(resp)
		}
		foreign := httptest.NewRecorder()
		http.Error(foreign, text, http.StatusGone)
		g.Expect(read(foreign).Status).To(Equal(http.StatusGone))

		if utf8.ValidString(text) && len(text) < 8<<10 {
			own := httptest.NewRecorder()
			problem.Write(own, http.StatusGone, text)
			g.Expect(read(own).Detail).To(Equal(text))
		}
	})
}
