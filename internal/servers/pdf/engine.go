package pdf

import (
	"context"
	"errors"
	"io"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

// baselineCPU is the child's whole environment. wazero files its code under the CPU's optional features.
// With these hidden, what one machine has compiled fits every machine of its architecture.
var baselineCPU = map[string][]string{"amd64": {"GODEBUG=cpu.bmi1=off"}, "arm64": {"GODEBUG=cpu.atomics=off"}}

// listenedTo is the function whose calls the reader hears of. wazero compiles that into the code.
const listenedTo = "FPDFText_LoadPage"

// newPool prepares PDFium as WebAssembly that sees no file, environment or network.
func newPool(ctx context.Context, config wazero.RuntimeConfig) (pdfium.Pool, error) {
	return webassembly.Init(webassembly.Config{
		Context:       ctx,
		MaxTotal:      1,
		FSConfig:      wazero.NewFSConfig(),
		Stdout:        io.Discard,
		Stderr:        io.Discard,
		RuntimeConfig: config.WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling),
	})
}

// compiledPool takes the machine code from a directory, or else compiles it and leaves it there.
func compiledPool(ctx context.Context, directory string) (pdfium.Pool, error) {
	cache, err := wazero.NewCompilationCacheWithDir(directory)
	if err != nil {
		return nil, err
	}
	return newPool(ctx, wazero.NewRuntimeConfig().WithCompilationCache(cache))
}

var errOtherCode = errors.New("the compiled code is for another program or CPU")

// loadOnly stops wazero as it starts to compile, which would take more memory than the child has. wazero
// has no option for that, but it asks its context for the number of workers then, and only then.
type loadOnly struct {
	context.Context //nolint:containedctx // It is a context.
	// workers has no value but that number, whose key wazero does not export.
	workers interface{ Value(key any) any }
}

// Value panics with errOtherCode when asked for the number of workers.
func (c loadOnly) Value(key any) any {
	if c.workers.Value(key) != nil {
		panic(errOtherCode)
	}
	return c.Context.Value(key)
}

// loadedPool takes the machine code that a store holds, and never compiles.
func loadedPool(ctx context.Context, from store) (pool pdfium.Pool, err error) {
	if err := from.verify(); err != nil {
		return nil, err
	}
	defer func() {
		if recover() != nil {
			pool, err = nil, errOtherCode
		}
	}()
	return compiledPool(loadOnly{ctx, experimental.WithCompilationWorkers(context.Background(), 1)}, from.code())
}
