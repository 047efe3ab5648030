package gui

import (
	"bytes"
	"image"
	"image/jpeg"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/saucer-mcp/saucer/internal/mcp/watch"
)

func photo(width, height int) *image.RGBA {
	pixels, random := image.NewRGBA(image.Rect(0, 0, width, height)), rand.New(rand.NewPCG(1, 2))
	for i := range pixels.Pix {
		pixels.Pix[i] = byte(i/4%width/12 + i/4/width/12 + random.IntN(24))
		if i%4 == 3 {
			pixels.Pix[i] = 0xff
		}
	}
	return pixels
}

var _ = Describe("Watching a screen", func() {
	It("sends a picture only when it has changed, and captures only for a viewer", func() {
		m := startMachine()
		Expect(m.captures.Load()).To(BeZero())
		first := m.screen("")
		Expect(first).To(answering(http.StatusOK, pngSignature))
		Expect(first.Header.Get(watch.PointerHeader)).To(Equal(watch.Mouse))
		tag := first.Header.Get("ETag")

		began := time.Now()
		var viewers sync.WaitGroup
		for range 20 {
			viewers.Go(func() {
				defer GinkgoRecover()
				Expect(m.screen(tag).Status).To(Equal(http.StatusNotModified))
			})
		}
		viewers.Wait()
		captures := m.captures.Load()
		Expect(captures).To(BeNumerically("<=", 3+time.Since(began)/shortestInterval), "viewers share captures")
		Consistently(m.captures.Load, 2*longestInterval).Should(BeNumerically("<=", captures+1))

		m.frame.Store(&Frame{Pixels: photo(64, 48)})
		Eventually(m.screen, soon).WithArguments(tag).Should(answering(http.StatusOK, pngSignature))
		m.frame.Store(nil)
		Eventually(m.screen, soon).WithArguments("").Should(answering(http.StatusConflict, "the cable is out"))
	})

	It("sends a photo as the JPEG that image/jpeg makes of it, also after a part has changed", func() {
		decoded := func(file []byte) []byte {
			shown, err := jpeg.Decode(bytes.NewReader(file))
			Expect(err).NotTo(HaveOccurred())
			return asRGBA(shown).Pix
		}
		var e encoder
		pixels := photo(1001, 701)
		for range 2 {
			got, err := e.encode(Frame{Pixels: pixels})
			Expect(err).NotTo(HaveOccurred())
			Expect(len(got.file)).To(BeNumerically("<", 200_000))
			var whole bytes.Buffer
			Expect(jpeg.Encode(&whole, pixels, &jpeg.Options{Quality: jpegQuality})).To(Succeed())
			Expect(bytes.Equal(decoded(got.file), decoded(whole.Bytes()))).To(BeTrue())
			clear(pixels.Pix[100*pixels.Stride : 140*pixels.Stride])
		}
	})

	It("keeps dense marks sharp, where JPEG would save nothing", func() {
		pixels, random := image.NewGray(image.Rect(0, 0, 1920, 1200)), rand.New(rand.NewPCG(1, 2))
		for i := range pixels.Pix {
			pixels.Pix[i] = 0xff * byte(random.IntN(2))
		}
		got, err := new(encoder).encode(Frame{Pixels: pixels})
		Expect(got.mediaType, err).To(Equal("image/png"))
		Expect(len(got.file)).To(BeNumerically(">", maxLossless))
	})

	It("passes a device's own file on, unless it is a large PNG or no picture", func() {
		var e encoder
		small, _ := PNG(photo(64, 48))
		Expect(e.encode(Frame{Encoded: small})).To(Equal(picture{e.last.tag, "image/png", small}))
		large, _ := PNG(photo(1001, 701))
		got, err := e.encode(Frame{Encoded: large})
		Expect(got.mediaType, err).To(Equal("image/jpeg"))
		Expect(e.encode(Frame{Encoded: []byte(strings.Repeat("<html>", 9))})).Error().To(HaveOccurred())
	})
})
