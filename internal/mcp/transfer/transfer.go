// Package transfer names what a router and a server agree on to move whole files. A transfer is a
// GET, HEAD or PUT at the server's MCP endpoint that carries PathHeader.
package transfer

import (
	"net/http"

	"github.com/mark3labs/mcp-go/server"

	"github.com/saucer-mcp/saucer/internal/mcp/attached"
	"github.com/saucer-mcp/saucer/internal/mcp/transfer/archive"
)

// Capability is the experimental capability in which a server says that it takes transfers.
const Capability = "dev.saucer/files"

// The headers of a transfer.
const (
	// PathHeader is the file's percent-escaped path: absolute, or relative to the workspace.
	PathHeader = "Saucer-File"
	// ModeHeader is a file's permissions in octal, such as 644.
	ModeHeader = "Saucer-Mode"
	// ModifiedHeader is a file's time of modification in RFC 3339, with the fractions that Last-Modified lacks.
	ModifiedHeader = "Saucer-Modified"
	// UnpackHeader, with the value UnpackTar, has a PUT unpack its body into a directory.
	UnpackHeader = "Saucer-Unpack"
	UnpackTar    = "tar"
	// UnpackContained is UnpackTar without links that lead out of the directory.
	UnpackContained = "tar-contained"
)

// The words by which two of a server's refusals are known. Released servers use them, so they cannot change.
const (
	// IsDirectory comes with 409, for a file whose path is a directory's.
	IsDirectory = archive.IsDirectory
	// OnlyTar comes with 400, for a value of UnpackHeader that the server does not know. It has then read nothing.
	OnlyTar = "the header " + UnpackHeader + " can only be " + UnpackTar
)

// The media types of a file and of a directory.
const (
	FileType = "application/octet-stream"
	TarType  = "application/x-tar"
)

// The tools that a download and an upload count as.
const (
	ReadTool  = "workspace_read"
	WriteTool = "workspace_write"
)

var handlers attached.Values[http.Handler]

// Attach makes handler take the transfers of s. It must not refer to s, or neither is ever freed.
func Attach(s *server.MCPServer, handler http.Handler) { handlers.Set(s, handler) }

// HandlerOf returns what takes the transfers of s, or nil. It aborts a response that it cannot finish
// by panicking with http.ErrAbortHandler.
func HandlerOf(s *server.MCPServer) http.Handler { return handlers.Of(s) }
