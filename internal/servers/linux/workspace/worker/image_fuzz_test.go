package worker

import (
	"bytes"
	"image"
	"image/jpeg"
	"testing"

	. "github.com/onsi/gomega"
)

func FuzzJPEGIsWholeOnlyWithItsEnd(f *testing.F) {
	f.Add([]byte("\xff\xda\x00\x02\xff\xd9"), uint16(1))
	f.Add([]byte("\xff\xff\xff\xe1\xff\xff"), uint16(300))
	var plain bytes.Buffer
	NewWithT(f).Expect(jpeg.Encode(&plain, image.NewGray(image.Rect(0, 0, 8, 8)), nil)).To(Succeed())
	f.Fuzz(func(t *testing.T, thumbnail []byte, lost uint16) {
		g := NewWithT(t)
		if jpegIsWhole(thumbnail) {
			g.Expect(string(thumbnail)).To(ContainSubstring("\xff\xd9"))
		}
		thumbnail = thumbnail[:min(len(thumbnail), 250)]
		file := append([]byte{0xff, 0xd8, 0xff, 0xe1, 0, byte(len(thumbnail) + 2)}, thumbnail...)
		file = append(file, plain.Bytes()[2:]...)
		g.Expect(jpegIsWhole(file[:max(len(file)-int(lost), 0)])).To(Equal(lost == 0))
	})
}
