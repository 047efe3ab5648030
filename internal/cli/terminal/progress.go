package terminal

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/saucer-mcp/saucer/internal/mcp/watch"
	"github.com/saucer-mcp/saucer/internal/router"
)

const (
	// quietFor keeps the line away from calls that end before anybody wonders.
	quietFor    = time.Second
	redrawEvery = 200 * time.Millisecond
	eraseLine   = "\r\x1b[K"
	// leastAmount is above the reports of a command that waits for a pod, which grow only because MCP says they must.
	leastAmount = 0.001
)

// progressLine is one line on a terminal that says what is being waited for. Elsewhere it shows nothing.
type progressLine struct {
	screen   screen
	text     atomic.Pointer[string]
	done     chan struct{}
	drawing  sync.WaitGroup
	stopping sync.Once
}

func showProgress(s screen) *progressLine {
	s.width = cmp.Or(s.width, 80)
	line := &progressLine{screen: s, done: make(chan struct{})}
	line.text.Store(new("connecting to servers"))
	if s.terminal {
		line.drawing.Go(line.draw)
	}
	return line
}

func (l *progressLine) draw() {
	started, drawn := time.Now(), false
	for wait := quietFor; ; wait = redrawEvery {
		select {
		case <-time.After(wait):
			text := fmt.Sprintf("%s  %s", time.Since(started).Truncate(time.Second), oneLine(*l.text.Load()))
			_, _ = io.WriteString(l.screen.w, eraseLine+l.screen.fit(text))
			drawn = true
		case <-l.done:
			if drawn {
				_, _ = io.WriteString(l.screen.w, eraseLine)
			}
			return
		}
	}
}

// interject prints a remark in place of the progress line, which is then drawn below it.
func (s screen) interject(remark string) {
	text := "saucer: " + oneLine(remark) + "\n"
	if s.terminal {
		text = eraseLine + text
	}
	_, _ = io.WriteString(s.w, text)
}

// stop takes the line away, if it is still there.
func (l *progressLine) stop() {
	l.stopping.Do(func() { close(l.done) })
	l.drawing.Wait()
}

// follow returns the function that shows a batch's reports. One about a wait for a person, whether an approver or
// someone who has taken over, is printed in a script too, and stays.
func (l *progressLine) follow(commands []router.Command) func(int, router.Progress) {
	if l.text.Store(new(fmt.Sprintf("%d commands", len(commands)))); len(commands) == 1 {
		l.text.Store(&commands[0].ToolName)
	}
	// said is set for the commands that have told of a takeover, whose report is repeated every few seconds.
	said := make([]atomic.Bool, len(commands))
	return func(index int, report router.Progress) {
		if index < 0 || index >= len(commands) {
			return
		}
		takenOver := strings.HasPrefix(report.Message, watch.WaitingFor) && !said[index].Swap(true)
		if takenOver || strings.HasPrefix(report.Message, router.AwaitingApproval) {
			l.screen.interject(report.Message)
		}
		amount := strconv.FormatFloat(report.Progress, 'f', -1, 64)
		if report.Total > 0 {
			amount = fmt.Sprintf("%.0f%%", 100*report.Progress/report.Total)
		} else if report.Progress < leastAmount && report.Message != "" {
			amount = ""
		}
		l.text.Store(new(strings.Join([]string{commands[index].ToolName, amount, report.Message}, " ")))
	}
}
