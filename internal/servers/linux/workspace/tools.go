package workspace

import (
	"context"
	"encoding/base64"
	"fmt"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/saucer-mcp/saucer/internal/mcp/transfer"
	"github.com/saucer-mcp/saucer/internal/servers/linux/workspace/worker"
	"github.com/saucer-mcp/saucer/internal/servers/toolkit"
)

type readArgs struct {
	Path   string `json:"path" jsonschema:"The file, absolute or relative to the workspace."`
	Offset int    `json:"offset" default:"1" minimum:"1" jsonschema:"The first line to return, counting from 1."`
	Column int    `json:"column" default:"1" minimum:"1" jsonschema:"The byte of that line to start at, to read on in a line that was cut."`
	Limit  int    `json:"limit" default:"2000" minimum:"1" jsonschema:"The most lines to return."`
}

// linesResult tells a total of 0 from one that is not known, which a gob cannot.
type linesResult struct {
	worker.Lines
	TotalLines *int `json:"total_lines,omitempty"`
}

type writeArgs struct {
	Path    string `json:"path" jsonschema:"The file, absolute or relative to the workspace."`
	Content string `json:"content" jsonschema:"The whole text of the file."`
}

type writeResult struct {
	Created bool `json:"created"`
	Size    int  `json:"size"`
}

type editArgs struct {
	Path string `json:"path" jsonschema:"The file, absolute or relative to the workspace."`
	Old  string `json:"old" jsonschema:"The exact text to replace. It must be in the file exactly once."`
	New  string `json:"new" jsonschema:"The text to put in its place."`
}

type editResult struct {
	Line int `json:"line" jsonschema:"The line on which old began."`
}

// AddTools offers the file tools on s.
func (f Files) AddTools(s *server.MCPServer) {
	ignore := []string{toolkit.KeyArgument}
	toolkit.Add(s, toolkit.Tool{
		Name: transfer.ReadTool,
		Description: fmt.Sprintf("Read a text file by lines, up to %d KiB at a time. ", worker.MaxReplyBytes>>10) +
			"An image comes back as an image, and another binary file as its size and type.",
		ReadOnly: true,
		Ignore:   ignore,
	}, f.readTool)
	if f.ReadOnly {
		return
	}
	toolkit.Add(s, toolkit.Tool{
		Name:        transfer.WriteTool,
		Description: "Create a text file and its directories, or replace all of one. A file keeps its mode and encoding.",
		Destructive: true,
		Ignore:      ignore,
	}, func(ctx context.Context, args writeArgs) (writeResult, error) {
		answer, err := f.call(ctx, worker.Request{Operation: worker.OpWrite, Path: args.Path, New: args.Content})
		return writeResult{Created: answer.Created, Size: answer.Size}, err
	})
	toolkit.Add(s, toolkit.Tool{
		Name:        "workspace_edit",
		Description: "Replace one piece of a text file. The file keeps its line ends and its encoding.",
		Destructive: true,
		Ignore:      ignore,
	}, func(ctx context.Context, args editArgs) (editResult, error) {
		answer, err := f.call(ctx, worker.Request{Operation: worker.OpEdit, Path: args.Path, Old: args.Old, New: args.New})
		return editResult{Line: answer.Line}, err
	})
}

func (f Files) readTool(ctx context.Context, args readArgs) (*mcp.CallToolResult, error) {
	answer, err := f.call(ctx, worker.Request{
		Operation: worker.OpRead, Path: args.Path, Offset: args.Offset, Column: args.Column, Limit: args.Limit,
	})
	switch {
	case err != nil:
		return nil, err
	case answer.Data != nil:
		// A router gives a data URI for an image block that stands alone.
		image := mcp.NewImageContent(base64.StdEncoding.EncodeToString(answer.Data), answer.Binary.Type)
		return &mcp.CallToolResult{Content: []mcp.Content{image}}, nil
	case answer.Binary != nil:
		return mcp.NewToolResultStructuredOnly(answer.Binary), nil
	}
	page := linesResult{Lines: *answer.Lines}
	if !page.More {
		page.TotalLines = &page.Total
	}
	// The text has a block to itself, with nothing added or escaped, so that it can be copied into an edit.
	result := &mcp.CallToolResult{StructuredContent: page}
	if answer.Lines.Content != "" {
		result.Content = append(result.Content, mcp.NewTextContent(answer.Lines.Content))
	}
	result.Content = append(result.Content, mcp.NewTextContent(page.summary()))
	return result, nil
}

func (l linesResult) summary() string {
	if l.Last == 0 {
		return fmt.Sprintf("[No lines here: the file has %d.]", l.Total)
	}
	summary := fmt.Sprintf("[Lines %d to %d.", l.First, l.Last)
	switch l.Encoding {
	case "":
	case worker.UnknownEncoding:
		summary += " U+FFFD stands for bytes that are not UTF-8: change the file with workspace_edit, which keeps them."
	default:
		summary += fmt.Sprintf(" The encoding is %s, which a write keeps.", l.Encoding)
	}
	if l.Truncated {
		return summary + fmt.Sprintf(" The line is cut, and goes on at offset %d, column %d.]", l.Last, l.NextColumn)
	}
	if l.More {
		return summary + fmt.Sprintf(" More follow from offset %d.]", l.Last+1)
	}
	return summary + " The file ends here.]"
}
