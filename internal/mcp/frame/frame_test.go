package frame_test

import (
	"flag"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/saucer-mcp/saucer/internal/mcp/budget"
	"github.com/saucer-mcp/saucer/internal/mcp/frame"
)

func TestFrame(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Frame")
}

var _ = Describe("Messages", func() {
	It("come back as they were sent, as lines and as events, however they are cut on the way", func() {
		Expect(flag.Set("rapid.seed", "1")).To(Succeed())
		Expect(flag.Set("rapid.nofailfile", "true")).To(Succeed())
		rapid.Check(GinkgoT(), func(t *rapid.T) {
			g := NewGomega(func(message string, _ ...int) { t.Fatal(message) })
			messages := rapid.SliceOf(rapid.StringMatching(`[^\r\n]{1,40}`)).Draw(t, "messages")
			ending := rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "ending")
			cut := rapid.SampledFrom([]func(io.Reader) io.Reader{iotest.OneByteReader, iotest.HalfReader, iotest.DataErrReader}).Draw(t, "cut")
			w := httptest.NewRecorder()
			stream := frame.NewStream(w, nil)
			defer stream.Close()
			for _, message := range messages {
				stream.Ping()
				g.Expect(stream.Send("message", strings.NewReader(message))).To(Succeed())
			}

			lines := frame.NewReader(cut(strings.NewReader(strings.Join(messages, ending))), 200)
			events := frame.NewReader(cut(strings.NewReader(strings.ReplaceAll(w.Body.String(), "\n", ending))), 200)
			for _, message := range messages {
				g.Expect(lines.Line()).To(Equal([]byte(message)))
				g.Expect(events.Event()).To(Equal(frame.Event{Name: "message", Data: []byte(message)}))
			}
			_, err := lines.Line()
			g.Expect(err).To(MatchError(io.EOF))
			_, err = events.Event()
			g.Expect(err).To(MatchError(io.EOF))
		})
	})

	It("come back whole wherever their line endings fall in the reader's buffer", func() {
		for _, edge := range []int{4 << 10, budget.Small} {
			for size := edge - 8; size < edge+2; size++ {
				text := strings.Repeat("x", size-2) + "\ry"
				lines := frame.NewReader(strings.NewReader(text+"\r\n"+text), size)
				Expect(lines.Line()).To(Equal([]byte(text)))
				Expect(lines.Line()).To(Equal([]byte(text)))
				text = strings.Repeat("x", size)
				stream := ":" + text + "\r\ndata: " + text + "\r\ndata:z\r\n\r\n"
				Expect(frame.NewReader(strings.NewReader(stream), size+2).Event()).To(Equal(frame.Event{Data: []byte(text + "\nz")}))
			}
		}
	})

	It("are read up to the limit and refused beyond it", func() {
		lines := frame.NewReader(strings.NewReader("1234567890\r\n12345678901\n"), 10)
		Expect(lines.Line()).To(HaveLen(10))
		Expect(lines.Line()).Error().To(MatchError(frame.ErrTooLarge))
		Expect(frame.NewReader(strings.NewReader(strings.Repeat("data:1234\n", 3)+"\n"), 10).Event()).Error().To(MatchError(frame.ErrTooLarge))
		for _, announced := range []int64{-1, 4} {
			Expect(frame.Body(strings.NewReader("1234"), announced, 4)).To(HaveLen(4))
			Expect(frame.Body(strings.NewReader("1234"), announced, 3)).Error().To(MatchError(frame.ErrTooLarge))
		}
	})
})

var _ = Describe("An event stream", func() {
	It("may have a byte-order mark and several data lines, and resumes after its last whole event", func() {
		events := frame.NewReader(strings.NewReader("\uFEFFdata:a\ndata: b\nid: 1\nretry: 20\n\nid: 2\ndata: half"), 100)
		Expect(events.Event()).To(Equal(frame.Event{Data: []byte("a\nb")}))
		Expect(events.Event()).Error().To(MatchError(io.EOF))
		Expect(events.LastID).To(Equal("1"))
		Expect(events.Retry).To(Equal(20 * time.Millisecond))
	})

	It("may end its lines in three ways, and an event is not held back for what follows a CR", func() {
		stream := io.MultiReader(strings.NewReader("data:a\rdata:b\r\ndata:c\n\r"), iotest.ErrReader(io.ErrClosedPipe))
		Expect(frame.NewReader(iotest.OneByteReader(stream), 100).Event()).To(Equal(frame.Event{Data: []byte("a\nb\nc")}))
	})

	It("takes posts while its client reads nothing, and sends them before the last message", func() {
		client, peer := io.Pipe()
		out := frame.NewOutbox(peer, new(budget.Budget))
		var want strings.Builder
		for i := range 1000 {
			message := strings.Repeat(strconv.Itoa(i), 100)
			want.WriteString(message)
			Expect(out.Post([]byte(message))).To(Succeed())
		}
		go func() {
			_ = peer.CloseWithError(out.Send(strings.NewReader("last")))
		}()
		Expect(io.ReadAll(client)).To(Equal([]byte(want.String() + "last")))
	})

	It("that never started ends as a plain response", func() {
		w := httptest.NewRecorder()
		stream := frame.NewStream(w, nil)
		body := new(budget.Budget).Spool()
		body.Force([]byte("{}"))
		stream.Finish("message", http.StatusBadRequest, body)
		Expect(stream.Send("message", strings.NewReader("late"))).NotTo(Succeed())
		Expect(w).To(And(HaveHTTPStatus(http.StatusBadRequest), HaveHTTPBody("{}")))
	})
})
