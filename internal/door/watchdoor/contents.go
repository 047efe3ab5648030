package watchdoor

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/saucer-mcp/saucer/internal/listener/problem"
	"github.com/saucer-mcp/saucer/internal/router/activity"
	"github.com/saucer-mcp/saucer/internal/router/approvals"
)

const (
	notInHistory = "it is not in the history, which has only the latest commands that this token may see"
	notKept      = "its contents are not kept: record its computer, or turn the full audit on, and run it again"
)

type contentsReply struct {
	ArgumentsText string `json:"arguments_text"`
	ResultText    string `json:"result_text"`
	Error         string `json:"error"`
	Cut           bool   `json:"cut"`
}

// kept returns the contents of the command that a request names, or refuses the request. Another caller's command
// is like one that has left the history.
func (d *door) kept(w http.ResponseWriter, r *http.Request) *activity.Contents {
	id := r.PathValue("id")
	_, contents, found := d.router.Activity().Find(d.router.ViewerOf(callerOf(r)), id)
	if contents == nil {
		why := notKept
		if !found {
			why = notInHistory
		}
		problem.Write(w, http.StatusGone, fmt.Sprintf("command %.100q: %s", id, why))
	}
	return contents
}

func (d *door) contents(w http.ResponseWriter, r *http.Request) {
	c := d.kept(w, r)
	if c == nil {
		return
	}
	reply := contentsReply{ArgumentsText: approvals.ShowJSON(c.Arguments, ""), Error: visibleLines(c.Error), Cut: c.Cut}
	if text, isString := c.PlainResult(); isString {
		reply.ResultText = visibleLines(text)
	} else {
		reply.ResultText = approvals.ShowJSON(c.Result, "")
	}
	writeJSON(w, reply)
}

// visibleLines spells out hidden characters, but for those that lay text out.
func visibleLines(text string) string {
	var out strings.Builder
	text = strings.ReplaceAll(text, "\r\n", "\n")
	for {
		i := strings.IndexAny(text, "\n\t")
		if i < 0 {
			return out.String() + approvals.Visible(text)
		}
		out.WriteString(approvals.Visible(text[:i]))
		out.WriteByte(text[i])
		text = text[i+1:]
	}
}

func (d *door) picture(w http.ResponseWriter, r *http.Request) {
	c := d.kept(w, r)
	if c == nil {
		return
	}
	n, err := strconv.Atoi(r.PathValue("n"))
	switch {
	case err != nil || n < 0:
		problem.Write(w, http.StatusBadRequest, fmt.Sprintf("%.40q names no picture: they count from 0", r.PathValue("n")))
	case n >= len(c.Pictures):
		problem.Write(w, http.StatusGone, fmt.Sprintf("%d of this command's pictures are kept, which count from 0", len(c.Pictures)))
	default:
		private(w, c.Pictures[n].Type)
		w.Header().Set("Content-Security-Policy", "default-src 'none'; sandbox")
		w.Header().Set("Content-Length", strconv.Itoa(len(c.Pictures[n].Data)))
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writePatience))
		_, _ = w.Write(c.Pictures[n].Data) // A failed write means that the caller has left.
	}
}
