package gui

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/jpeg"
)

const (
	jpegQuality = 70
	// unitPixels is the side of the squares that image/jpeg codes a colour picture in. It divides bandRows.
	unitPixels = 16

	// The markers of ITU T.81, table B.1, each of which follows a byte 0xff.
	startOfFrame    = 0xc0
	firstRestart    = 0xd0
	startOfScan     = 0xda
	restartInterval = 0xdd
)

// bandJPEG encodes one band of a picture as a file of its own.
func bandJPEG(pixels *image.RGBA, index int) []byte {
	area := pixels.Rect
	area.Min.Y += index * bandRows
	area.Max.Y = min(area.Min.Y+bandRows, area.Max.Y)
	return areaJPEG(pixels, area)
}

// estimateJPEG returns about the size of a picture's JPEG, from a sixteenth of its rows.
func estimateJPEG(pixels *image.RGBA) (size int) {
	const share = 16
	area := pixels.Rect
	for area.Min.Y += share * unitPixels / 4; area.Min.Y < pixels.Rect.Max.Y; area.Min.Y += share * unitPixels {
		area.Max.Y = area.Min.Y + unitPixels
		size += share * len(areaJPEG(pixels, area))
	}
	return size
}

func areaJPEG(pixels *image.RGBA, area image.Rectangle) []byte {
	var file bytes.Buffer
	// A Buffer takes everything, and maxSide is below what the encoder refuses.
	_ = jpeg.Encode(&file, pixels.SubImage(area), &jpeg.Options{Quality: jpegQuality})
	return file.Bytes()
}

// joinJPEG makes one file of its bands' files, which lets all cores encode, and only the bands that have changed.
// They have the same tables, and a restart marker puts a decoder in the state in which each of them begins.
func joinJPEG(size image.Point, bands [][]byte) []byte {
	scan, data := segment(bands[0], startOfScan)
	file := bytes.Clone(bands[0][:scan])
	frame, _ := segment(file, startOfFrame)
	// The height follows the marker, the length and the precision.
	binary.BigEndian.PutUint16(file[frame+5:], uint16(size.Y))
	units := (size.X + unitPixels - 1) / unitPixels * (bandRows / unitPixels)
	file = binary.BigEndian.AppendUint16(append(file, 0xff, restartInterval, 0, 4), uint16(units))
	file = append(file, bands[0][scan:data]...)
	for i, band := range bands {
		file = append(file, band[data:]...)
		if i < len(bands)-1 {
			// In place of the marker that ends the band's file.
			file[len(file)-1] = firstRestart + byte(i%8)
		}
	}
	return file
}

// segment finds a part of the header in a file that image/jpeg wrote.
func segment(file []byte, marker byte) (start, end int) {
	for start = 2; ; start = end {
		end = start + 2 + int(binary.BigEndian.Uint16(file[start+2:]))
		if file[start+1] == marker {
			return start, end
		}
	}
}
