package pdf

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"runtime"
	"runtime/debug"
	"slices"
	"sync/atomic"

	"github.com/klippa-app/go-pdfium"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/experimental"
)

const (
	// maxMemory is all that PDFium can address.
	maxMemory = 64 << 20
	// The heap also has the page at hand, and a handle for every object that the bindings have ever
	// returned. A child whose heap has grown by wornAt is replaced, and at fullAt it refuses the page.
	wornAt, fullAt = 8 << 20, 20 << 20
	// childAim keeps garbage within childMemory, which also has the pages of the program.
	childAim = childMemory - 28<<20
	// compilerAim does so within compilerMemory, which also has the machine code.
	compilerAim = compilerMemory - 80<<20
)

// RunChild answers a server's requests until in ends. It returns then even in the midst of a file,
// so the process must exit after it.
func RunChild(in io.Reader, out io.Writer) error {
	requests, ended := make(chan request), make(chan error, 2)
	var paused atomic.Bool
	go func() {
		for decoder := json.NewDecoder(in); ; {
			var next request
			if decoder.Decode(&next) != nil {
				ended <- nil
				return
			}
			if next.Block == nil {
				paused.Store(next.Pause)
			}
			if !next.Pause {
				requests <- next
			}
		}
	}()
	go func() { ended <- work(requests, json.NewEncoder(out), &paused) }()
	return <-ended
}

func work(requests <-chan request, answers *json.Encoder, paused *atomic.Bool) error {
	memory, letters := &arena{}, &characters{}
	var library pdfium.Pdfium
	for next := range requests {
		var last answer
		var err error
		switch {
		case next.Setup != nil:
			library, last, err = startPDFium(*next.Setup, memory, letters)
		case next.Job.Size > 0:
			file := &remoteFile{requests: requests, answers: answers, size: next.Job.Size}
			last = extract(&document{Pdfium: library, memory: memory, characters: letters, paused: paused}, file, next.Job)
		}
		if err != nil {
			return err
		}
		if err := answers.Encode(last); err != nil {
			return err
		}
	}
	return nil
}

// startPDFium loads compiled code, or compiles it for the next child, or else interprets.
func startPDFium(s setup, memory *arena, letters *characters) (pdfium.Pdfium, answer, error) {
	ctx := experimental.WithMemoryAllocator(context.Background(),
		experimental.MemoryAllocatorFunc(func(_, _ uint64) experimental.LinearMemory { return memory }))
	ctx = experimental.WithFunctionListenerFactory(ctx, letters)
	var pool pdfium.Pool
	isCompiled := slices.ContainsFunc(s.Stores, func(from store) bool {
		var err error
		pool, err = loadedPool(ctx, from)
		return err == nil
	})
	if !isCompiled && s.Fill != "" {
		debug.SetMemoryLimit(compilerAim)
		if err := s.Fill.fill(ctx); err != nil {
			return nil, answer{Spent: true, Refusal: err.Error()}, nil
		}
		return nil, answer{Spent: true}, nil
	}
	debug.SetGCPercent(10) // Most of the heap is PDFium's code and memory, which are never garbage.
	debug.SetMemoryLimit(childAim)
	if !isCompiled {
		var err error
		pool, err = newPool(ctx, wazero.NewRuntimeConfigInterpreter())
		if err != nil {
			return nil, answer{}, err
		}
	}
	library, err := pool.GetInstanceWithContext(ctx)
	runtime.GC()
	memory.heapAtStart = liveHeap()
	return library, answer{Compiled: isCompiled}, err
}

// arena is PDFium's memory. It notes a refusal, after which PDFium may go on with part of a page.
type arena struct {
	bytes     []byte
	exhausted bool
	// heapAtStart is the heap with PDFium's code and these bytes, before any file.
	heapAtStart int64
}

func liveHeap() int64 { return metric("/gc/heap/live:bytes") }

func (a *arena) isWorn() bool { return liveHeap()-a.heapAtStart > wornAt }

// isFull reports whether the page at hand takes too much, in PDFium or beside it.
func (a *arena) isFull() bool {
	a.exhausted = a.exhausted || liveHeap()-a.heapAtStart > fullAt
	return a.exhausted
}

// Reallocate grows the memory in place. Pages that were never written to cost nothing.
func (a *arena) Reallocate(size uint64) []byte {
	if size > maxMemory {
		a.exhausted = true
		return nil
	}
	if a.bytes == nil {
		a.bytes = make([]byte, maxMemory)
	}
	return a.bytes[:size]
}

// Free leaves the memory to the end of the process.
func (*arena) Free() {}

// remoteFile is the file that the server has open. It keeps the last block, as PDFium reads in crumbs.
type remoteFile struct {
	requests    <-chan request
	answers     *json.Encoder
	size, start int64
	block       []byte
	// served counts the bytes that PDFium has taken.
	served int
}

// ReadAt fills p, which lies within the file.
func (f *remoteFile) ReadAt(p []byte, offset int64) (n int, err error) {
	f.served += len(p)
	for n < len(p) {
		at := offset + int64(n)
		if at < f.start || at >= f.start+int64(len(f.block)) {
			f.start = at &^ (8<<10 - 1)
			length := min(max(offset+int64(len(p))-f.start, 16<<10), maxBlock, f.size-f.start)
			if err := f.answers.Encode(answer{Offset: f.start, Length: int(length)}); err != nil {
				return n, err
			}
			if f.block = (<-f.requests).Block; int64(len(f.block)) != length {
				return n, errors.New("the server sent no block")
			}
		}
		n += copy(p[n:], f.block[at-f.start:])
	}
	return n, nil
}
