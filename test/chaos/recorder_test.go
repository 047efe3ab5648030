//go:build chaos

package chaos

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/url"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

// asRecorder, followed by a server's name and the lab's directory, turns the test binary into that server.
// It serves until its stdin ends.
const asRecorder = "-chaos.recorder"

func TestMain(m *testing.M) {
	// The cores are for the programs under test.
	debug.SetGCPercent(400)
	if len(os.Args) != 4 || os.Args[1] != asRecorder {
		m.Run()
		return
	}
	runtime.GOMAXPROCS(1)
	s, dir := subjectNamed(os.Args[2]), os.Args[3]
	r := &recorder{journal: openJournal(dir).about(s.name), life: rand.Text(), counts: map[string]int{}}
	if s.transport == stdio {
		r.serveStdio()
	} else {
		serveHTTP(r, s, dir)
	}
}

// recorder is a server's one tool. It counts the calls of each session.
type recorder struct {
	journal

	mu sync.Mutex
	// life tells this process from every other, and a device's holders from one another.
	life   string
	counts map[string]int
}

// receipt is the tool's result. It repeats the action, in which a cable sees the fault.
type receipt struct {
	action
	Counter string `json:"counter"`
	Count   int    `json:"count"`
	Note    string `json:"note,omitempty"`
}

const (
	// notUTF8 has Latin-1, half a character and an encoded surrogate.
	notUTF8 = "caf\xe9 \xe2\x82 \xed\xa0\x80"
	// overflow is more than the sockets between a router and its caller hold.
	overflow     = 6 << 20
	severalReads = 40 << 10
	// dawdling is long enough for a router to ask a gate whether its connection is dead.
	dawdling = 600 * time.Millisecond
)

// act takes no notice of a cancellation, as an action under way often cannot.
func (r *recorder) act(a action, session string, credentials []string) (json.RawMessage, error) {
	if a.Fault == dieBefore {
		r.die(a)
	}
	r.note(executed, a.Number)
	result := r.count(a, session)
	switch a.Fault {
	case dieAfter:
		r.die(a)
	case stall:
		r.note(a.Fault, a.Number)
		time.Sleep(pause)
	case dawdle:
		r.note(a.Fault, a.Number)
		time.Sleep(dawdling)
	case cutMidReply, silenceMidReply, dropMidReply:
		result.Note = strings.Repeat(".", severalReads)
	case freeze:
		r.note(a.Fault, a.Number)
		script := fmt.Sprintf("kill -STOP $PPID; sleep %g; kill -CONT $PPID", pause.Seconds())
		_ = exec.Command("sh", "-c", script).Run() // It fails only where both are being killed.
	case stallReading:
		result.Note = strings.Repeat(".", overflow)
	case invalidBytes:
		r.note(a.Fault, a.Number)
		result.Note = "<>"
		return bytes.Replace(encode(result), []byte(`\u003c\u003e`), []byte(notUTF8), 1), nil
	case echoInResult:
		r.note(a.Fault, a.Number)
		result.Note = quote(credentials)
	case echoInFailure, echoInError:
		r.note(a.Fault, a.Number)
		return nil, errors.New(ToolFailed + ": " + quote(credentials))
	}
	return encode(result), nil
}

func (r *recorder) count(a action, session string) receipt {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.counts[session]++
	return receipt{action: a, Counter: r.life + session, Count: r.counts[session]}
}

func (r *recorder) die(a action) {
	r.mu.Lock() // No action succeeds once the death is on record.
	r.note(a.Fault, a.Number)
	_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
	time.Sleep(patience)
}

// quote repeats each credential as servers do: as it is, in a URL, and in JSON that is inside a text.
func quote(credentials []string) string {
	var text strings.Builder
	for _, c := range credentials {
		fmt.Fprintf(&text, "sent %s to /api?key=%s as %s; ", c, url.QueryEscape(c), encode(c))
	}
	return text.String()
}

func encode[T any](value T) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		log.Fatal(err)
	}
	return encoded
}

func (r *recorder) serveStdio() {
	credentials := []string{os.Getenv(keyVariable)}
	s := server.NewMCPServer(r.server, "1")
	s.AddTool(mcp.NewTool("act"), func(_ context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		var a action
		if err := call.BindArguments(&a); err != nil {
			log.Fatal(err)
		}
		if a.Fault != "" {
			// A router logs its child's stderr, and quotes it when the child dies.
			log.Print(quote(credentials))
		}
		result, err := r.act(a, "", credentials)
		if a.Fault == echoInFailure {
			return mcp.NewToolResultError(err.Error()), nil
		}
		return mcp.NewToolResultStructured(result, "done"), err
	})
	_ = server.ServeStdio(s, server.WithWorkerPoolSize(callers))
}
