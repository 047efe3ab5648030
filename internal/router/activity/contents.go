package activity

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
)

// The bounds of one command's contents.
const (
	MaxArgumentBytes = 1 << 20
	MaxResultBytes   = 64 << 10
	maxErrorBytes    = 16 << 10
	maxURIBytes      = 2 << 10
)

// Contents are what a command was given and what it returned, without credentials.
type Contents struct {
	// Name is that of a resource or a prompt.
	Name string
	// Arguments and Result are JSON, unless they are cut. Result has a note in the place of each picture.
	Arguments, Result json.RawMessage
	Error             string
	Pictures          []Picture
	// Cut says that a part is missing, and ArgumentsCut that the arguments' end is.
	Cut, ArgumentsCut bool
	Replay            Replay
}

// Replay is how a batch would name the command.
type Replay struct {
	Tool, Category, Namespace string
	// Leased says that it needs a holder.
	Leased bool
	// Obstacle, if set, is why no batch can have it.
	Obstacle string
}

// NewContents copies what fits of a command's request.
func NewContents(name string, arguments json.RawMessage) *Contents {
	c := &Contents{Name: strings.Clone(cut(name, maxURIBytes)), ArgumentsCut: len(arguments) > MaxArgumentBytes}
	if c.ArgumentsCut {
		c.Cut, arguments = true, arguments[:MaxResultBytes]
	}
	c.Arguments = bytes.Clone(arguments)
	return c
}

// WithResult returns the contents with a copy of what fits of a result. blocks are those of the server's reply, which
// may have pictures that the result leaves out.
func (c Contents) WithResult(result, blocks json.RawMessage, failure string) *Contents {
	var found album
	text := make([]byte, 0, min(len(result), 1<<10))
	add := func(part []byte) {
		room := MaxResultBytes - len(text)
		c.Cut = c.Cut || len(part) > room
		text = append(text, part[:min(len(part), room)]...)
	}
	done := 0
	for p := range picturesIn(result) {
		add(result[done:p.start])
		add([]byte(found.add(p)))
		done = p.end
	}
	add(result[done:])
	for p := range picturesIn(blocks) {
		found.add(p)
	}
	c.Result, c.Pictures = bytes.Clone(text), found.pictures
	c.Error = strings.Clone(cut(failure, maxErrorBytes))
	c.Cut = c.Cut || found.incomplete || len(failure) > maxErrorBytes
	return &c
}

// PlainResult returns the text of a result that is a string, or the start of one.
func (c *Contents) PlainResult() (text string, isString bool) {
	if !rawjson.IsString(c.Result) {
		return "", false
	}
	// A cut can fall within an escape, which has up to six bytes.
	for end := len(c.Result); end > max(len(c.Result)-len(`\u0000`)-1, 0); end-- {
		if json.Unmarshal(append(c.Result[:end:end], '"'), &text) == nil {
			return text, true
		}
	}
	return "", false
}

func (c *Contents) size() (text, images int) {
	const overhead = 256
	for _, p := range c.Pictures {
		images += cap(p.Data)
	}
	return overhead + len(c.Name) + len(c.Arguments) + len(c.Result) + len(c.Error), images
}
