package short

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// repliesTo sends the same bytes to this server and to net/http's, and reads until a reply is the last.
func repliesTo(requests string, count int, handler http.HandlerFunc) (ours, theirs []reply) {
	before, alone := listen(), listen()
	start(general(handler), before)
	reference := general(handler)
	go func() { _ = reference.Serve(alone) }()
	DeferCleanup(reference.Close)
	read := func(c client) (replies []reply) {
		c.send(requests)
		for range count {
			next := c.receive()
			replies = append(replies, next)
			if next.Broken || next.Closes {
				break
			}
		}
		return replies
	}
	return read(connect(before)), read(connect(alone))
}

var long = strings.Repeat("0123456789", 10_000)

var _ = DescribeTable("A handler's response is as net/http would send it", func(handler func(http.ResponseWriter)) {
	var short atomic.Int32
	ours, theirs := repliesTo(post("1")+post("2"), 2, func(w http.ResponseWriter, _ *http.Request) {
		if servedShort(w) {
			short.Add(1)
		}
		handler(w)
	})
	Expect(ours).To(Equal(theirs))
	Expect(short.Load()).To(BeNumerically(">", 0))
},
	Entry("when it is empty", func(http.ResponseWriter) {}),
	Entry("without a type", func(w http.ResponseWriter) { fmt.Fprint(w, "<html>") }),
	Entry("when it is long", func(w http.ResponseWriter) { fmt.Fprint(w, long) }),
	Entry("in many pieces", func(w http.ResponseWriter) {
		for i := range 5000 {
			fmt.Fprint(w, i)
			_, _ = w.Write(nil)
		}
	}),
	Entry("when it is flushed", func(w http.ResponseWriter) {
		w.(http.Flusher).Flush()
		fmt.Fprint(w, "late")
	}),
	Entry("with its length", func(w http.ResponseWriter) {
		w.Header().Set("Content-Length", fmt.Sprint(len(long)))
		fmt.Fprint(w, long)
	}),
	Entry("with less than its length", func(w http.ResponseWriter) {
		w.Header().Set("Content-Length", "9")
		fmt.Fprint(w, "few")
	}),
	Entry("with more than its length", func(w http.ResponseWriter) {
		w.Header().Set("Content-Length", "4")
		fmt.Fprint(w, "few")
		fmt.Fprint(w, "many")
	}),
	Entry("where no body is allowed", func(w http.ResponseWriter) {
		w.WriteHeader(http.StatusNoContent)
		fmt.Fprint(w, "body")
	}),
	Entry("with a status that has no name", func(w http.ResponseWriter) { w.WriteHeader(599) }),
	Entry("after an interim one", func(w http.ResponseWriter) {
		w.WriteHeader(http.StatusProcessing)
		fmt.Fprint(w, "done")
	}),
	Entry("with a line break in a header", func(w http.ResponseWriter) {
		w.Header()["A"] = []string{"one\r\nB: two", "three"}
		w.Header()["C\r\nD"] = []string{"four"}
	}),
	Entry("with a header that comes too late", func(w http.ResponseWriter) {
		w.WriteHeader(http.StatusAccepted)
		w.Header().Set("Late", "true")
		w.WriteHeader(http.StatusConflict)
	}),
	Entry("when it ends the connection", func(w http.ResponseWriter) { w.Header().Set("Connection", "close") }),
	Entry("when it is aborted at once", func(w http.ResponseWriter) {
		fmt.Fprint(w, "half")
		panic(http.ErrAbortHandler)
	}),
	Entry("when it is aborted after its start", func(w http.ResponseWriter) {
		fmt.Fprint(w, long[:6000])
		panic(http.ErrAbortHandler)
	}),
	Entry("when its handler panics on the way", func(w http.ResponseWriter) {
		fmt.Fprint(w, "half")
		w.(http.Flusher).Flush()
		panic("a fault")
	}),
)

func describeRequest(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	_, local := r.Context().Value(http.LocalAddrContextKey).(fmt.Stringer)
	fmt.Fprintln(w, r.Method, r.URL, r.RequestURI, r.Proto, r.Host, r.Header, r.ContentLength, string(body), err, local)
}

var oddRequests = map[string]string{
	"a short one":               post("{}", "A: 1", "a: 2"),
	"a long body":               post(long),
	"a long head":               post("{}", "A: "+long),
	"no body":                   post(""),
	"a GET":                     "GET / HTTP/1.1\r\nHost: here\r\n\r\n",
	"a line break after a body": post("{}") + "\r\n",
	"a folded header":           post("{}", "A: 1", " 2"),
	"bare line feeds":           "POST / HTTP/1.1\nHost: here\nContent-Length: 2\n\n{}",
	"chunks":                    "POST / HTTP/1.1\r\nHost: here\r\nTransfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n0\r\n\r\n",
	"chunks and a length":       post("0\r\n\r\n", "Transfer-Encoding: chunked"),
	"two lengths":               post("{}", "Content-Length: 1"),
	"a space before a colon":    post("{}", "Transfer-Encoding : chunked"),
	"a control character":       post("{}", "A: \x01"),
	"two hosts":                 post("{}", "Host: there"),
	"no host":                   "POST / HTTP/1.1\r\nContent-Length: 2\r\n\r\n{}",
	"an odd host":               "POST / HTTP/1.1\r\nHost: a b\r\nContent-Length: 2\r\n\r\n{}",
	"HTTP/1.0":                  "POST / HTTP/1.0\r\nHost: here\r\nContent-Length: 2\r\n\r\n{}",
	"an expectation":            post("{}", "Expect: 100-continue"),
	"a last one":                post("{}", "Connection: close"),
}

var _ = It("Each kind of request is taken or refused as net/http does, and so are those around it", func() {
	for name, odd := range oddRequests {
		ours, theirs := repliesTo(post("before")+odd+post("after"), 3, describeRequest)
		Expect(ours).To(Equal(theirs), name)
		Expect(ours[0].Body).To(ContainSubstring("before"))
	}
})
