package pdf

import (
	"cmp"
	"math"
	"slices"
	"unicode"
	"unicode/utf16"
)

func rightToLeft(r rune) bool {
	const firstHebrew = 0x590 // The other scripts come after it.
	return r >= firstHebrew && unicode.IsLetter(r) &&
		unicode.In(r, unicode.Arabic, unicode.Hebrew, unicode.Syriac, unicode.Thaana, unicode.Nko)
}

func leftToRight(r rune) bool { return unicode.IsDigit(r) || unicode.IsLetter(r) && !rightToLeft(r) }

func (g glyph) isRightToLeft() bool { return slices.ContainsFunc(g.text, rightToLeft) }
func (g glyph) isLeftToRight() bool {
	return !g.isRightToLeft() && slices.ContainsFunc(g.text, leftToRight)
}

func hasRightToLeft(line []glyph) bool {
	return slices.ContainsFunc(line, glyph.isRightToLeft)
}

// inReadingOrder reads the lines with right-to-left letters by the places of their glyphs, as PDFium
// returns them in pieces or backwards. Other lines stay as they are.
func inReadingOrder(glyphs []glyph) string {
	text := make([]rune, 0, len(glyphs))
	for i, line := range lines(glyphs) {
		if i > 0 {
			text = append(text, '\n')
		}
		if hasRightToLeft(line) {
			line = reorder(clusters(line))
			turnBrackets(line)
		}
		for _, g := range line {
			text = append(text, g.text...)
		}
	}
	// PDFium counts the halves of a surrogate pair as two characters.
	units := make([]uint16, 0, len(text))
	for _, r := range text {
		if utf16.IsSurrogate(r) {
			units = append(units, uint16(r&0xffff))
		} else {
			units = utf16.AppendRune(units, r)
		}
	}
	return string(utf16.Decode(units))
}

// onOneLine allows for marks and raised letters.
func onOneLine(a, b glyph) bool {
	return math.Abs(a.baseline-b.baseline) < max(a.em, b.em)*0.6 && a.along.of(b.along.x, b.along.y) > 0.9
}

// lines splits at PDFium's line breaks, but for those that fall within a right-to-left line.
func lines(glyphs []glyph) (all [][]glyph) {
	var mixed bool   // whether the last line has right-to-left letters
	var anchor glyph // its last piece's first letter
	for len(glyphs) > 0 {
		var piece []glyph
		piece, glyphs = cutPiece(glyphs)
		if len(piece) == 0 {
			continue
		}
		last, has := len(all)-1, hasRightToLeft(piece)
		letter := slices.IndexFunc(piece, func(g glyph) bool { return !g.isMark() && !g.isGuess() })
		first := piece[max(letter, 0)]
		stray := (letter < 0 || last >= 0 && anchor.isMark()) && math.Abs(first.baseline-anchor.baseline) < first.em
		if last >= 0 && (mixed || has) && (stray || onOneLine(anchor, first)) {
			all[last], mixed = append(all[last], piece...), true
		} else {
			all, mixed, anchor = append(all, piece), has, first
		}
		if letter >= 0 {
			anchor = first
		}
	}
	return all
}

// cutPiece cuts at a line break, of which PDFium has none after a hyphen.
func cutPiece(glyphs []glyph) (piece, rest []glyph) {
	for i, g := range glyphs {
		switch {
		case g.isBreak():
			return glyphs[:i:i], glyphs[i+1:]
		case g.char() == '\x02' || g.char() == '\ufffe':
			g.text[0] = '-'
			return glyphs[: i+1 : i+1], glyphs[i+1:]
		}
	}
	return glyphs, nil
}

// clusters returns a line's letters from left to right, each with its marks, and the spaces between.
func clusters(line []glyph) []glyph {
	var marks []glyph
	places := make([]int, 0, len(line))
	for i, g := range line {
		switch {
		case g.isMark():
			marks = append(marks, g)
		case !g.isGuess():
			places = append(places, i)
		}
	}
	// Most lines come backwards, which is the worst case of a stable sort.
	slices.SortFunc(places, func(a, b int) int { return cmp.Or(fromLeft(&line[a], &line[b]), a-b) })
	all := make([]*glyph, len(places))
	for i, place := range places {
		all[i] = &line[place]
	}
	for _, mark := range marks {
		base := all[bearer(all, mark)]
		base.text = append(base.text, mark.text...)
	}
	spaced, end := make([]glyph, 0, len(line)), math.Inf(-1)
	for i, g := range all {
		if i > 0 && g.char() != ' ' && all[i-1].char() != ' ' && g.leftEdge()-end > g.em*wordGap {
			spaced = append(spaced, glyph{text: []rune{' '}})
		}
		spaced, end = append(spaced, *g), max(end, g.end)
	}
	return spaced
}

// fromLeft orders glyphs by their origins, as ink overlaps where letters are stacked. Of two that have
// one origin, the later in reading is the alef, which joins nothing after it, or else the wider.
func fromLeft(a, b *glyph) int {
	switch {
	case a.start != b.start:
		return cmp.Compare(a.start, b.start)
	case isAlef(a.char()) == isAlef(b.char()):
		return cmp.Compare(b.right, a.right)
	case isAlef(a.char()):
		return -1
	}
	return 1
}

// leftEdge is where a gap before the glyph ends. A span may have the origin of a mark, amid its ink.
func (g glyph) leftEdge() float64 {
	if g.isSpan {
		return min(g.start, g.left)
	}
	return min(g.start, g.left+g.em/10)
}

// wordGap is the narrowest gap between words, in ems.
const wordGap = 0.15

// bearer returns the letter that a mark stands over or under.
func bearer(letters []*glyph, mark glyph) int {
	after, _ := slices.BinarySearchFunc(letters, mark.centre(), func(g *glyph, x float64) int { return cmp.Compare(g.start, x) })
	if after == 0 || after < len(letters) && (letters[after-1].char() == ' ' || mark.centre() > letters[after-1].end) &&
		letters[after].start-mark.centre() < mark.centre()-letters[after-1].left {
		return after
	}
	return after - 1
}

// reorder reads a line in the direction of most of its letters, and each run of the other kind in its own.
func reorder(all []glyph) []glyph {
	lead := 0
	for _, g := range all {
		if g.isRightToLeft() {
			lead++
		} else if unicode.IsLetter(g.char()) {
			lead--
		}
	}
	with, against := glyph.isLeftToRight, glyph.isRightToLeft
	if lead >= 0 {
		slices.Reverse(all)
		with, against = against, with
	}
	for start := 0; start < len(all); start++ {
		if !against(all[start]) {
			continue
		}
		end := start
		for i := start; i < len(all) && !with(all[i]); i++ {
			if against(all[i]) {
				end = i
			}
		}
		slices.Reverse(all[start : end+1])
		start = end
	}
	return all
}
