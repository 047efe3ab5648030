package pdf

import (
	"slices"
	"unicode"

	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
)

// maxGlyphs bounds a page that has to be put in order, which takes three copies of its glyphs.
const maxGlyphs = 100_000

// glyph is what is drawn as one: a letter, a mark, a ligature, or a run that the file spells out.
// Its place is in points, along and across the direction of its text.
type glyph struct {
	text []rune
	// left and right enclose its ink, and start and end its advance.
	left, right, start, end float64
	baseline, em            float64
	along                   direction
	mirrored, isSpan        bool
	// index is that of its first character on PDFium's page.
	index int
}

func (g glyph) char() rune      { return g.text[0] }
func (g glyph) centre() float64 { return (g.left + g.right) / 2 }
func (g glyph) isBreak() bool   { return !g.isSpan && (g.char() == '\r' || g.char() == '\n') }
func (g glyph) isMark() bool {
	return !slices.ContainsFunc(g.text, func(r rune) bool { return !isMark(r) })
}

// isGuess is true of a space that PDFium has put in. In a right-to-left line it does so in the wrong order.
func (g glyph) isGuess() bool { return g.char() == ' ' && g.left == g.right }
func (g glyph) isDrawn() bool { return !g.isBreak() && !g.isGuess() }

func isMark(r rune) bool { return unicode.Is(unicode.Mn, r) }

// direction is a vector of length 1.
type direction struct{ x, y float64 }

func (d direction) of(x, y float64) float64 { return x*d.x + y*d.y }

// extent returns where a box starts and ends in this direction.
func (d direction) extent(left, bottom, right, top float64) (from, to float64) {
	return min(left*d.x, right*d.x) + min(bottom*d.y, top*d.y), max(left*d.x, right*d.x) + max(bottom*d.y, top*d.y)
}

// textPage is a page whose text PDFium has loaded.
type textPage struct {
	*document
	page requests.Page
	text references.FPDF_TEXTPAGE
	// spans are the places of the glyphs that the file spells out, by their label.
	spans map[int]int
	all   []glyph
}

// glyphs returns the page's glyphs in PDFium's order, each with its letters in reading order.
func (p *textPage) glyphs(count int) ([]glyph, error) {
	// The characters of a glyph have one origin, but PDFium does not always keep them together.
	const near = 16
	// A look at the heap costs as much as a character.
	const lookEvery = 64
	if err := p.characters.prepare(); err != nil {
		return nil, err
	}
	// recent is a ring of the characters at the last origins, of which there have been so many.
	var recent [near][]glyph
	origins, letters := 0, make([]rune, count)
	p.all = make([]glyph, 0, count)
	for i := range count {
		if i%lookEvery == 0 && p.memory.isFull() {
			break
		}
		g, letter, err := p.characters.glyph(i)
		if err != nil {
			return nil, err
		}
		letters[i], g.text = letter, letters[i:i+1:i+1]
		if at := sameOrigin(recent[:min(origins, near)], &g); at >= 0 {
			recent[at] = append(recent[at], g)
			continue
		}
		oldest := &recent[origins%near]
		if origins >= near {
			p.add(*oldest)
		}
		*oldest = append((*oldest)[:0], g)
		origins++
	}
	for i := max(origins-near, 0); i < origins; i++ {
		p.add(recent[i%near])
	}
	return p.all, p.measureSpans()
}

// sameOrigin returns the group of characters that g is drawn with, or -1.
func sameOrigin(groups [][]glyph, g *glyph) int {
	for i, group := range groups {
		if other := &group[0]; other.start == g.start && other.baseline == g.baseline && other.isDrawn() && g.isDrawn() {
			return i
		}
	}
	return -1
}

// add makes glyphs of characters that have one origin, as a letter and a mark on it may.
func (p *textPage) add(characters []glyph) {
	if len(characters) == 1 && !p.standsApart(characters[0]) {
		p.all = append(p.all, characters...)
		return
	}
	var drawn []glyph
	for _, c := range characters {
		if p.addSpan(c) {
			continue
		}
		at := slices.IndexFunc(drawn, func(g glyph) bool { return g.left == c.left && g.right == c.right })
		if at < 0 {
			drawn = append(drawn, c)
		} else {
			drawn[at].text = append(drawn[at].text, c.char())
		}
	}
	for _, g := range drawn {
		p.mendLigature(g)
	}
	p.all = append(p.all, drawn...)
}

// standsApart reports whether a letter may be a span's, in the place of a mark that is drawn first.
// To ask that of every letter would take too much memory.
func (p *textPage) standsApart(c glyph) bool {
	if len(p.all) == 0 || !c.isRightToLeft() {
		return false
	}
	before := p.all[len(p.all)-1]
	return !before.isDrawn() || before.baseline != c.baseline
}
