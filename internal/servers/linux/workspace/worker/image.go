package worker

import (
	"bytes"
	"encoding/binary"
)

// imageIsWhole has, for each type that comes back as an image, a test that its end is there.
// A model's API refuses a whole request for one image that was cut short.
var imageIsWhole = map[string]func([]byte) bool{
	"image/png":  func(data []byte) bool { return bytes.Contains(data, []byte("IEND\xaeB`\x82")) },
	"image/gif":  func(data []byte) bool { return bytes.HasSuffix(bytes.TrimRight(data, "\x00\r\n"), []byte("\x00;")) },
	"image/webp": func(data []byte) bool { return int64(binary.LittleEndian.Uint32(data[4:]))+8 <= int64(len(data)) },
	"image/jpeg": jpegIsWhole,
}

// jpegIsWhole looks for the end only after the start of the scan, since a thumbnail before it has one too.
func jpegIsWhole(data []byte) bool {
	const padding, startOfScan = 0xff, 0xda
	for at := 2; at+4 <= len(data); {
		switch {
		case data[at] != padding, data[at+1] == padding:
			at++
		case data[at+1] == startOfScan:
			return bytes.Contains(data[at:], []byte("\xff\xd9"))
		default:
			at += 2 + int(binary.BigEndian.Uint16(data[at+2:]))
		}
	}
	return false
}
