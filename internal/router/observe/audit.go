package observe

import (
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"github.com/saucer-mcp/saucer/internal/router"
)

// The bounds on texts in an audit line.
const (
	maxNameBytes    = 200
	maxContentBytes = 4 << 10
)

// appendLine appends a command's audit line. It is put together by hand, since slog's JSON handler
// would take longer than all the rest of observing a command.
func appendLine(out []byte, r *router.Record, traceID string) []byte {
	out = r.Started.UTC().AppendFormat(append(out, `{"time":"`...), time.RFC3339Nano)
	out = append(out, `","msg":"command"`...)
	tool, name := r.Asked, ""
	if r.Method != "" && r.Method != mcp.MethodToolsCall {
		tool, name = string(r.Method), r.Asked
	}
	for _, field := range [...]struct{ key, text string }{
		{"id", r.ID}, {"door", string(r.Caller.Door)}, {"caller", r.Caller.Name},
		{"subject", r.Caller.Subject}, {"pod", r.Caller.Pod}, {"namespace", r.Caller.Namespace},
		{"address", r.Caller.Address}, {"client", r.Caller.Client}, {"task", r.Caller.Task},
		{"agent", r.Computer.Agent}, {"root", r.Computer.Root}, {"process", r.Computer.Process}, {"lease", r.Lease},
		{"server", r.Server}, {"tool", tool}, {"status", string(r.Status)}, {"reason", string(r.Reason)},
		{"rule", r.Rule}, {"approver", r.Approver.Name}, {"approver_subject", r.Approver.Subject}, {"trace_id", traceID},
	} {
		out = appendField(out, field.key, field.text, maxNameBytes)
	}
	out = appendField(out, "name", name, maxContentBytes)
	if r.CallID != nil {
		out = appendField(out, "call_id", *r.CallID, maxNameBytes)
	}
	out = strconv.AppendInt(append(out, `,"duration_us":`...), r.Duration.Microseconds(), 10)
	// As strings, they can be cut, and give a log store no new fields to index.
	out = appendField(out, "arguments", string(r.Arguments[:min(len(r.Arguments), maxContentBytes+1)]), maxContentBytes)
	out = appendField(out, "result", string(r.Result[:min(len(r.Result), maxContentBytes+1)]), maxContentBytes)
	out = appendField(out, "error", r.Error, maxContentBytes)
	return append(out, "}\n"...)
}

func appendField(out []byte, key, text string, limit int) []byte {
	if text == "" {
		return out
	}
	out = append(append(append(out, `,"`...), key...), `":`...)
	return gjson.AppendJSONString(out, cut(text, limit))
}

func cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit] + "…"
}
