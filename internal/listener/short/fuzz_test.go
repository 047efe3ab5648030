package short

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"reflect"
	"testing"
)

// A request that is taken for short begins and ends where net/http's parser says, so none can hide in another.
func FuzzParseHead(f *testing.F) {
	for _, request := range oddRequests {
		f.Add([]byte(request + post("next")))
	}
	f.Fuzz(func(t *testing.T, received []byte) {
		ours, head, v := parseHead(received)
		if v != isShort {
			return
		}
		theirs, err := http.ReadRequest(bufio.NewReader(bytes.NewReader(received)))
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(theirs.Body)
		end := min(head+int(ours.ContentLength), len(received))
		if !bytes.Equal(body, received[head:end]) || !reflect.DeepEqual(ours.Header, theirs.Header) {
			t.Fatalf("got %v and %q, want %v and %q", ours.Header, received[head:end], theirs.Header, body)
		}
	})
}
