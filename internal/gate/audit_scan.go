package gate

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
)

const (
	// unknownTool stands for the tool of a call that names none, and for a body that may hold any call.
	unknownTool = "(unknown)"
	// maxToolName is the length, in characters, at which a name is cut. maxSpelling leaves room to escape them all.
	maxToolName = 200
	maxSpelling = 12 * maxToolName
	// maxNames bounds the names that one call can give its tool by repeating a key.
	maxNames = 8
)

// contentMethods are recorded under their own name, as routers do. A URI or a prompt's name is an argument.
var contentMethods = []string{string(mcp.MethodResourcesRead), string(mcp.MethodPromptsGet)}

// callScanner finds the tool calls, and the requests for a resource or a prompt, in JSON of any size, piece by piece,
// and keeps none of their arguments. Parsers differ on a repeated key and on a key's case, so it reports each call
// that any of them might see.
type callScanner struct {
	found func(tool string)
	// unclear is true once there was something that is not plainly JSON.
	unclear bool

	// depth counts the open objects and arrays, from the message's own. The arrays of a batch do not count.
	depth int
	// keys are the last ones in the message, and in the value of that member.
	keys [2]string
	// isValue says that a colon came last.
	isValue          bool
	inText, inEscape bool
	text             []byte

	isCall bool
	names  []string
	// reads are the message's contentMethods.
	reads []string
}

func (s *callScanner) scan(piece []byte) {
	for _, c := range piece {
		if s.inText {
			s.scanText(c)
		} else {
			s.scanStructure(c)
		}
	}
}

// end reports what a body that is unclear or unfinished may have held.
func (s *callScanner) end() {
	unfinished := s.depth > 0 && !s.isCall
	s.endMessage()
	if s.found != nil && (s.unclear || unfinished) {
		s.found(unknownTool)
	}
}

func (s *callScanner) scanStructure(c byte) {
	switch c {
	case '"':
		s.inText, s.text = true, append(s.text[:0], c)
	case ':', ',':
		s.isValue = c == ':'
	case '{', '[':
		s.isValue = false
		if c == '{' || s.depth > 0 {
			s.depth++
		}
	case '}', ']':
		if s.depth == 1 {
			s.endMessage()
		}
		s.depth = max(s.depth-1, 0)
	default:
		s.unclear = s.unclear || strings.IndexByte(" \t\r\n0123456789+-.Etruefalsn", c) < 0
	}
}

func (s *callScanner) scanText(c byte) {
	if s.depth <= len(s.keys) && len(s.text) < maxSpelling {
		s.text = append(s.text, c)
	}
	switch {
	case s.inEscape:
		s.inEscape = false
	case c == '\\':
		s.inEscape = true
	case c == '"':
		s.inText = false
		if s.depth > 0 && s.depth <= len(s.keys) {
			s.take()
		}
	}
}

// take notes a string in a message, or in the value of one of its members.
func (s *callScanner) take() {
	var text string
	if json.Unmarshal(s.text, &text) != nil {
		// One that is too long is no method and no key that matters. A lenient parser may make one of a malformed one.
		text, s.unclear = unknownTool, s.unclear || len(s.text) < maxSpelling
	}
	switch {
	case !s.isValue:
		s.keys[s.depth-1] = text
	case s.depth == 1 && strings.EqualFold(s.keys[0], "method"):
		s.isCall = s.isCall || strings.EqualFold(text, string(mcp.MethodToolsCall))
		s.noteRead(text)
	case s.depth == 2 && strings.EqualFold(s.keys[0], "params") && strings.EqualFold(s.keys[1], "name"):
		if text == "" || len(s.names) >= maxNames {
			text = unknownTool
		}
		if name := fmt.Sprintf("%.*s", maxToolName, text); !slices.Contains(s.names, name) {
			s.names = append(s.names, name)
		}
	}
}

func (s *callScanner) noteRead(method string) {
	for _, known := range contentMethods {
		if strings.EqualFold(method, known) && !slices.Contains(s.reads, known) {
			s.reads = append(s.reads, known)
		}
	}
}

func (s *callScanner) endMessage() {
	for _, method := range s.reads {
		s.found(method)
	}
	if s.isCall {
		if len(s.names) == 0 {
			s.found(unknownTool)
		}
		for _, name := range s.names {
			s.found(name)
		}
	}
	s.isCall, s.names, s.reads, s.keys = false, nil, nil, [2]string{}
}
