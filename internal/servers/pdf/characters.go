package pdf

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

// Where PDFium writes what it says of one character, from the start of a block of its memory.
const (
	atLeft, atRight, atBottom, atTop = 0, 8, 16, 24
	atOriginX, atOriginY             = 32, 40
	// These are of 32-bit numbers: left, top, right and bottom, and the six of a matrix.
	atLoose, atMatrix = 48, 64
	blockBytes        = 88
)

// characters asks PDFium about the characters of the text page that was loaded last. It goes past the bindings,
// which take and free PDFium's memory for each number, and so make 30 calls for a character that needs 6.
//
// The bindings tell neither the module nor the page's address, so it listens to their call that loads the page.
type characters struct {
	experimental.FunctionListenerFunc
	module api.Module
	page   uint64

	unicode, box, looseBox, origin, fontSize, matrix api.Function
	block                                            uint64
	stack                                            [6]uint64
}

// NewFunctionListener chooses that call.
func (c *characters) NewFunctionListener(function api.FunctionDefinition) experimental.FunctionListener {
	if slices.Contains(function.ExportNames(), listenedTo) {
		return c
	}
	return nil
}

// Before has nothing to note.
func (*characters) Before(context.Context, api.Module, api.FunctionDefinition, []uint64, experimental.StackIterator) {
}

// After notes the page.
func (c *characters) After(_ context.Context, module api.Module, _ api.FunctionDefinition, results []uint64) {
	c.module, c.page = module, uint64(api.DecodeU32(results[0]))
}

// prepare finds the functions and takes the block, which lasts as long as the process.
func (c *characters) prepare() error {
	if c.block != 0 {
		return nil
	}
	find := c.module.ExportedFunction
	c.unicode, c.fontSize = find("FPDFText_GetUnicode"), find("FPDFText_GetFontSize")
	c.box, c.looseBox = find("FPDFText_GetCharBox"), find("FPDFText_GetLooseCharBox")
	c.origin, c.matrix = find("FPDFText_GetCharOrigin"), find("FPDFText_GetMatrix")
	block, err := find("malloc").Call(context.Background(), blockBytes)
	if err != nil {
		return err
	}
	if c.block = uint64(api.DecodeU32(block[0])); c.block == 0 {
		return errors.New("PDFium's memory is full")
	}
	return nil
}

// call passes the page, a character's index, and the addresses of some places in the block.
func (c *characters) call(function api.Function, index int, places ...uint64) (uint64, error) {
	c.stack[0], c.stack[1] = c.page, uint64(index)
	for i, place := range places {
		c.stack[2+i] = c.block + place
	}
	err := function.CallWithStack(context.Background(), c.stack[:])
	if err == nil && places != nil && api.DecodeU32(c.stack[0]) == 0 {
		err = fmt.Errorf("character %d has no place", index)
	}
	return c.stack[0], err
}

// glyph returns one character, and its place.
func (c *characters) glyph(index int) (glyph, rune, error) {
	char, charErr := c.call(c.unicode, index)
	size, sizeErr := c.call(c.fontSize, index)
	_, boxErr := c.call(c.box, index, atLeft, atRight, atBottom, atTop)
	_, looseErr := c.call(c.looseBox, index, atLoose)
	_, originErr := c.call(c.origin, index, atOriginX, atOriginY)
	_, matrixErr := c.call(c.matrix, index, atMatrix)
	if err := errors.Join(charErr, sizeErr, boxErr, looseErr, originErr, matrixErr); err != nil {
		return glyph{}, 0, err
	}
	block, _ := c.module.Memory().Read(uint32(c.block), blockBytes) // PDFium has just written there.
	double := func(at int) float64 { return math.Float64frombits(binary.LittleEndian.Uint64(block[at:])) }
	single := func(at int) float32 { return math.Float32frombits(binary.LittleEndian.Uint32(block[at:])) }
	loose := func(i int) float64 { return float64(single(atLoose + 4*i)) }

	m := [...]float32{single(atMatrix), single(atMatrix + 4), single(atMatrix + 8), single(atMatrix + 12)}
	x, y := float64(m[0])*api.DecodeF64(size), float64(m[1])*api.DecodeF64(size)
	g := glyph{index: index, em: math.Hypot(x, y), along: direction{1, 0}, mirrored: m[0]*m[3] < m[1]*m[2]}
	if g.em > 0 {
		g.along = direction{x / g.em, y / g.em}
	}
	x, y = double(atOriginX), double(atOriginY)
	g.start, g.baseline = g.along.of(x, y), g.along.of(y, -x)
	g.left, g.right = g.along.extent(double(atLeft), double(atBottom), double(atRight), double(atTop))
	_, g.end = g.along.extent(loose(0), loose(3), loose(2), loose(1))
	return g, api.DecodeI32(char), nil
}
