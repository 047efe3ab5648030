package worker

import (
	"io/fs"
	"time"
)

// Operation is what a worker is asked to do.
type Operation int

// The operations.
const (
	OpRead Operation = iota
	OpWrite
	OpEdit
	OpDownload
	OpUpload
	// OpCommit follows OpUpload, once the whole body has arrived.
	OpCommit
	OpUnpack
)

// Request is sent as a gob, which unlike JSON keeps a path that is not UTF-8.
type Request struct {
	Operation             Operation
	Path                  string
	Offset, Column, Limit int
	// Old and New are those of an edit. A write has only New.
	Old, New string
	// Mode is the permissions of an upload, if HasMode.
	Mode    fs.FileMode
	HasMode bool
	// Modified is the time of an upload, unless it is zero.
	Modified time.Time
	// Tar lets a download be of a directory.
	Tar bool
	// Contained keeps the links of an archive inside its directory.
	Contained bool
	// Type answers a reply with Sniff.
	Type string
}

// Reply is what a worker tells the server.
type Reply struct {
	// Sniff, if set, is the start of a file whose media type the worker asks for before it goes on.
	Sniff   []byte
	Problem *RefusalError
	Created bool
	Mode    fs.FileMode
	// Modified is the time of a directory.
	Modified time.Time
	// Lines is set for text, and Binary for any other file.
	Lines  *Lines
	Binary *BinaryFile
	// Data is an image, or a download that comes without its open file.
	Data []byte
	// Line is where an edit began.
	Line int
	// Size is how many bytes a write stored.
	Size int
}
