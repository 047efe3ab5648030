package gui

import (
	"bytes"
	"errors"
	"fmt"
	"hash/maphash"
	"image"
	"image/png"
	"net/http"
	"slices"
)

const (
	// maxLossless is the size up to which a frame is always sent as PNG, which keeps text sharp.
	maxLossless = 700_000
	// maxSide is above that of any screen.
	maxSide = 16384
)

// picture is a frame as viewers get it. Equal frames have equal tags.
type picture struct {
	tag, mediaType string
	file           []byte
}

// encoder makes pictures of successive frames, and does no work for what it has seen in the last.
type encoder struct {
	last picture
	// sums tell the bands of the last frame apart. jpegs has their files, if it was sent as JPEG.
	sums  []uint64
	jpegs [][]byte
}

var tagSeed = maphash.MakeSeed()

func tagOf(sum uint64) string { return fmt.Sprintf("%016x", sum) }

func (e *encoder) encode(frame Frame) (picture, error) {
	if frame.Pixels == nil {
		return e.passOn(frame.Encoded)
	}
	if err := checkSize(frame.Pixels.Bounds().Size()); err != nil {
		return picture{}, err
	}
	pixels := asRGBA(frame.Pixels)
	sums := sumBands(pixels)
	var whole maphash.Hash
	whole.SetSeed(tagSeed)
	for _, sum := range sums {
		maphash.WriteComparable(&whole, sum)
	}
	return e.compress(tagOf(whole.Sum64()), pixels, sums)
}

// passOn leaves a device's own file as it is, unless that is a photo in PNG.
func (e *encoder) passOn(file []byte) (picture, error) {
	tag, mediaType := tagOf(maphash.Bytes(tagSeed, file)), http.DetectContentType(file)
	switch {
	case tag == e.last.tag:
		return e.last, nil
	case mediaType != "image/png" && mediaType != "image/jpeg":
		return picture{}, errors.New("the device's picture is neither PNG nor JPEG: check its source")
	case mediaType == "image/jpeg" || len(file) <= maxLossless:
		*e = encoder{last: picture{tag, mediaType, file}}
		return e.last, nil
	}
	pixels, err := decodePNG(file)
	if err != nil {
		return picture{}, fmt.Errorf("read the device's picture: %w", err)
	}
	return e.compress(tag, pixels, sumBands(pixels))
}

func decodePNG(file []byte) (*image.RGBA, error) {
	config, err := png.DecodeConfig(bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	if err := checkSize(image.Pt(config.Width, config.Height)); err != nil {
		return nil, err
	}
	decoded, err := png.Decode(bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	return asRGBA(decoded), nil
}

func checkSize(size image.Point) error {
	const maxPixels = 8192 * 4352
	switch {
	case size.X <= 0 || size.Y <= 0:
		return errNoPixels
	case max(size.X, size.Y) > maxSide || size.X*size.Y > maxPixels:
		return fmt.Errorf("a screen of %dx%d pixels is too large to show: lower its resolution", size.X, size.Y)
	}
	return nil
}

func (e *encoder) compress(tag string, pixels *image.RGBA, sums []uint64) (picture, error) {
	if tag == e.last.tag {
		return e.last, nil
	}
	// Dense text is no smaller as JPEG.
	limit, estimate := maxLossless, estimatePNG(pixels)
	if estimate > limit {
		limit = max(limit, estimateJPEG(pixels)*3/2)
	}
	if estimate <= limit {
		file, err := PNG(pixels)
		if err != nil {
			return picture{}, err
		}
		// The estimate has seen only some rows.
		if len(file) <= limit*5/4 {
			*e = encoder{last: picture{tag, "image/png", file}}
			return e.last, nil
		}
	}
	jpegs := make([][]byte, len(sums))
	inParallel(len(sums), func(i int) {
		if same := slices.Index(e.sums, sums[i]); same >= 0 {
			jpegs[i] = e.jpegs[same]
		} else {
			jpegs[i] = bandJPEG(pixels, i)
		}
	})
	*e = encoder{last: picture{tag, "image/jpeg", joinJPEG(pixels.Rect.Size(), jpegs)}, sums: sums, jpegs: jpegs}
	return e.last, nil
}

func sumBands(pixels *image.RGBA) []uint64 {
	size := pixels.Rect.Size()
	sums := make([]uint64, countBands(pixels))
	for i := range sums {
		var sum maphash.Hash
		sum.SetSeed(tagSeed)
		maphash.WriteComparable(&sum, size)
		for y := i * bandRows; y < min((i+1)*bandRows, size.Y); y++ {
			_, _ = sum.Write(pixels.Pix[y*pixels.Stride:][:4*size.X]) // It never fails.
		}
		sums[i] = sum.Sum64()
	}
	return sums
}
