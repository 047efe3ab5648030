//go:build chaos

package chaos

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	. "github.com/onsi/gomega"
)

const routerToken = "router-" + Planted

// caller speaks to a router.
type caller struct {
	url    string
	client *http.Client
	// repeats is for a router that may be cut off or away. Any other must answer every request.
	repeats bool
	// report takes what is wrong with a reply.
	report func(...Violation)
	// sessions has the MCP session of each computer that uses one.
	sessions map[string]string
}

func newCaller(address string, report func(...Violation)) *caller {
	client := &http.Client{Timeout: patience, Transport: &http.Transport{MaxIdleConnsPerHost: 2 * callers}}
	return &caller{url: "http://" + address, client: client, report: report, sessions: map[string]string{}}
}

// call is an HTTP request.
type call struct {
	method, path, body string
	// headers are names and values.
	headers []string
	// first is the first action in it, whose fault may be the caller's to cause.
	first action
	// bearer gives the token for each attempt. Without it, that is the router's own.
	bearer func() string
}

// reply is the answer to a call.
type reply struct {
	status int
	header http.Header
	body   []byte
	// messages are the body, or the data of its events. A refusal has none.
	messages [][]byte
}

// hesitation is a part of a body that is empty, and long in coming.
type hesitation struct{}

func (hesitation) Read([]byte) (int, error) {
	time.Sleep(pause)
	return 0, io.EOF
}

func (q call) token() string {
	if q.bearer == nil {
		return routerToken
	}
	return q.bearer()
}

func (q call) request(base string) *http.Request {
	var body io.Reader = strings.NewReader(q.body)
	if q.first.Fault == stallSending {
		half := len(q.body) / 2
		body = io.MultiReader(strings.NewReader(q.body[:half]), hesitation{}, strings.NewReader(q.body[half:]))
	}
	r, err := http.NewRequest(q.method, base+q.path, body)
	Expect(err).NotTo(HaveOccurred())
	r.ContentLength = int64(len(q.body))
	r.Header.Set("Authorization", "Bearer "+q.token())
	r.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(q.headers); i += 2 {
		r.Header.Set(q.headers[i], q.headers[i+1])
	}
	return r
}

func (c *caller) attempt(q call) (reply, error) {
	response, err := c.client.Do(q.request(c.url))
	if err != nil {
		return reply{}, err
	}
	defer response.Body.Close()
	if q.first.Fault == stallReading {
		time.Sleep(pause)
	}
	body, err := io.ReadAll(response.Body)
	return reply{status: response.StatusCode, header: response.Header, body: body}, err
}

// persist repeats a call while its router is away, and the guest's until that has its next token.
func (c *caller) persist(q call) (reply, error) {
	passing := func(status int) bool {
		return status == http.StatusServiceUnavailable ||
			status == http.StatusUnauthorized && strings.HasPrefix(q.token(), guest)
	}
	deadline := time.Now().Add(patience)
	got, err := c.attempt(q)
	for c.repeats && (err != nil || passing(got.status)) && time.Now().Before(deadline) {
		time.Sleep(25 * time.Millisecond)
		got, err = c.attempt(q)
	}
	return got, err
}

func (c *caller) do(q call) reply {
	got, err := c.persist(q)
	Expect(err).NotTo(HaveOccurred())
	return c.inspect(q, got)
}

// inspect checks a reply for credentials, and for what a strict client would refuse.
func (c *caller) inspect(q call, got reply) reply {
	source := fmt.Sprintf("the reply from %s to %+v", q.path, q.first)
	switch kind := got.header.Get("Content-Type"); {
	case got.status >= http.StatusMultipleChoices:
		evidence := fmt.Sprintf("%s is %d: %s", source, got.status, got.body)
		c.report(Violation{Kind: Refused, Evidence: evidence})
	case got.status == http.StatusAccepted, q.path == "/metrics":
		c.report(CheckSecrecy(source, got.body)...)
	case strings.HasPrefix(kind, "text/event-stream"):
		got.messages = eventData(got.body)
	default:
		got.messages = [][]byte{got.body}
	}
	for _, m := range got.messages {
		c.report(CheckMessage(source, m)...)
	}
	return got
}

func eventData(stream []byte) (messages [][]byte) {
	for line := range bytes.Lines(stream) {
		data, found := bytes.CutPrefix(line, []byte("data:"))
		if found && len(bytes.TrimSpace(data)) > 0 {
			messages = append(messages, data)
		}
	}
	return messages
}
