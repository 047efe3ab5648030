package gui

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/adler32"
	"hash/crc32"
	"image"
	"image/draw"
	"runtime"
	"sync"

	"github.com/klauspost/compress/flate"

	"github.com/saucer-mcp/saucer/internal/servers/toolkit"
)

const (
	// bandRows are compressed together, and apart from other rows.
	bandRows = 64
	// maxWorkers bounds the compressors, each of which has tables of its own.
	maxWorkers = 4

	pngSignature = "\x89PNG\r\n\x1a\n"
	// rgbHeader ends IHDR: 8 bits a sample, RGB, deflate, a filter for each row, no interlacing.
	rgbHeader = "\x08\x02\x00\x00\x00"
	filterUp  = 2

	zlibHeader = "\x78\x01"
	// lastBlock is an empty deflate block that ends the stream.
	lastBlock = "\x03\x00"
)

var errNoPixels = errors.New("the screen's picture has no pixels: check that the screen is on")

// PNG encodes a screenshot, without loss. image/png takes several times as long, since it tries five
// filters on each row, and searches a photo for repetitions that it does not have.
func PNG(picture image.Image) (toolkit.Screenshot, error) {
	size := picture.Bounds().Size()
	if picture.Bounds().Empty() {
		return nil, errNoPixels
	}
	pixels := asRGBA(picture)
	bands := make([]band, countBands(pixels))
	inParallel(len(bands), func(i int) {
		c, _ := compressors.Get().(*compressor)
		defer compressors.Put(c)
		bands[i] = c.compress(pixels, i*bandRows, min((i+1)*bandRows, size.Y))
	})
	return assemble(size, bands), nil
}

func asRGBA(picture image.Image) *image.RGBA {
	pixels, ok := picture.(*image.RGBA)
	if !ok {
		pixels = image.NewRGBA(picture.Bounds())
		draw.Draw(pixels, pixels.Rect, picture, pixels.Rect.Min, draw.Src)
	}
	return pixels
}

func countBands(pixels *image.RGBA) int { return (pixels.Rect.Dy() + bandRows - 1) / bandRows }

// inParallel calls do with each number below count.
func inParallel(count int, do func(int)) {
	workers := min(runtime.GOMAXPROCS(0), maxWorkers)
	var group sync.WaitGroup
	for worker := range workers {
		group.Go(func() {
			for i := worker; i < count; i += workers {
				do(i)
			}
		})
	}
	group.Wait()
}

// estimatePNG returns about the size of a picture's PNG, from a sixteenth of its rows.
func estimatePNG(pixels *image.RGBA) (size int) {
	const share = 16
	c, _ := compressors.Get().(*compressor)
	defer compressors.Put(c)
	for top := bandRows / 2; top+bandRows/share <= pixels.Rect.Dy(); top += bandRows {
		size += share * len(c.compress(pixels, top, top+bandRows/share).blocks)
	}
	return size
}

// band is some rows as deflate blocks, with the checksum and length of what those hold.
type band struct {
	blocks []byte
	sum    uint32
	length int
}

func assemble(size image.Point, bands []band) []byte {
	stream := [][]byte{[]byte(zlibHeader)}
	sum := adler32.Checksum(nil)
	for _, b := range bands {
		stream = append(stream, b.blocks)
		sum = b.extend(sum)
	}
	stream = append(stream, []byte(lastBlock), bigEndian(sum))

	file := [][]byte{[]byte(pngSignature)}
	file = appendChunk(file, "IHDR", bigEndian(uint32(size.X)), bigEndian(uint32(size.Y)), []byte(rgbHeader))
	file = appendChunk(file, "IDAT", stream...)
	return bytes.Join(appendChunk(file, "IEND"), nil)
}

// extend returns the Adler-32 of the bytes whose checksum is sum, followed by the band's.
func (b band) extend(sum uint32) uint32 {
	const modulus = 65521
	// The low half of a checksum is one more than the sum of the bytes.
	before := uint64(sum&0xffff) + modulus - 1
	low := (before + uint64(b.sum&0xffff)) % modulus
	high := (uint64(sum>>16) + uint64(b.sum>>16) + before*uint64(b.length)) % modulus
	return uint32(high<<16 | low)
}

func appendChunk(file [][]byte, kind string, pieces ...[]byte) [][]byte {
	length, sum := 0, crc32.ChecksumIEEE([]byte(kind))
	for _, piece := range pieces {
		length += len(piece)
		sum = crc32.Update(sum, crc32.IEEETable, piece)
	}
	file = append(file, bigEndian(uint32(length)), []byte(kind))
	return append(append(file, pieces...), bigEndian(sum))
}

func bigEndian(n uint32) []byte { return binary.BigEndian.AppendUint32(nil, n) }

// compressor has a writer that looks for repetitions, and one that only shortens frequent bytes.
type compressor struct {
	matching, counting *flate.Writer
	rows               []byte
	out                bytes.Buffer
}

var compressors = sync.Pool{New: func() any {
	// Only an unknown level is an error.
	matching, _ := flate.NewWriter(nil, flate.BestSpeed)
	counting, _ := flate.NewWriter(nil, flate.HuffmanOnly)
	return &compressor{matching: matching, counting: counting}
}}

func (c *compressor) compress(pixels *image.RGBA, top, bottom int) band {
	width := pixels.Rect.Dx()
	stride := 1 + 3*width
	length := (bottom - top) * stride
	if len(c.rows) <= length {
		c.rows = make([]byte, length+1)
	}
	row := func(y int) []byte { return pixels.Pix[y*pixels.Stride:][:4*width] }
	var changes int
	for y := top; y < bottom; y++ {
		if y == 0 {
			changes += filter(c.rows, row(y), make([]byte, 4*width))
		} else {
			changes += filter(c.rows[(y-top)*stride:], row(y), row(y-1))
		}
	}
	writer := c.matching
	if isPhoto := changes > width*(bottom-top)/2; isPhoto {
		writer = c.counting
	}
	c.out.Reset()
	writer.Reset(&c.out)
	// A Buffer takes everything. Flush ends the blocks on a whole byte, so that another band's can follow.
	_, _ = writer.Write(c.rows[:length])
	_ = writer.Flush()
	return band{bytes.Clone(c.out.Bytes()), adler32.Checksum(c.rows[:length]), length}
}

// filter writes a row of RGBA as its differences in RGB from the row above, and one byte more. It counts
// the differences that are unlike the one to their left.
func filter(to, row, above []byte) (changes int) {
	to[0] = filterUp
	var left uint32
	for from, at := 0, 1; from+4 <= len(row); from, at = from+4, at+3 {
		a, b := binary.LittleEndian.Uint32(row[from:from+4]), binary.LittleEndian.Uint32(above[from:from+4])
		// The top bits are set aside, so that no byte borrows from the next.
		const tops = 0x80808080
		difference := ((a | tops) - (b &^ tops)) ^ ((a ^ ^b) & tops)
		binary.LittleEndian.PutUint32(to[at:at+4], difference)
		if difference != left {
			changes++
		}
		left = difference
	}
	return changes
}
