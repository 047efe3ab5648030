package gui

import (
	"bytes"
	"image"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func FuzzChordsComeBackFromTheirOwnNames(f *testing.F) {
	for _, seed := range []string{"Ctrl + Shift+T Page Down", "ctrl++ + É", " ", "ctrl+", "KP_Enter alt+F4"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		chords, err := ParseChords(text)
		if err != nil {
			return
		}
		g := NewWithT(t)
		g.Expect(len(slices.Concat(chords...))).To(And(BeNumerically(">", 0), BeNumerically("<=", maxKeys)))
		for _, chord := range chords {
			var names []string
			for i, key := range chord {
				g.Expect(chord[:i]).NotTo(ContainElement(key))
				names = append(names, string(key))
			}
			g.Expect(ParseChords(strings.Join(names, "+"))).To(Equal([]Chord{chord}))
		}
	})
}

func FuzzPNGIsReadBackByImagePNG(f *testing.F) {
	f.Add([]byte("rgbRGB\x00\xff"), uint8(3), uint8(130))
	f.Fuzz(func(t *testing.T, samples []byte, width, height uint8) {
		g, drawn := NewWithT(t), image.NewRGBA(image.Rect(0, 0, int(width%32)+1, int(height)+1))
		samples = append(bytes.Clone(samples), 0)
		for i := range drawn.Pix {
			drawn.Pix[i] = samples[i%len(samples)]
			if i%4 == 3 {
				drawn.Pix[i] = 0xff
			}
		}
		file, err := PNG(drawn)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(decodePNG(file)).To(Equal(drawn))
	})
}
