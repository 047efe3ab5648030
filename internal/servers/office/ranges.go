package office

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/saucer-mcp/saucer/internal/lazy"
	"github.com/saucer-mcp/saucer/internal/servers/office/urp"
)

const rangeEnd = `(?:\$?(` + quotedName + `|[\p{L}\p{N}_]+)\.)?(` + cellOrLine + `)`

// calcToken matches in a formula of Calc's API, in this order: a string, a range, a quoted name, a word with
// any bracket that it opens, and a bracket.
var calcToken = lazy.Regexp(`"(?:[^"]|"")*"|` + rangeEnd + `:` + rangeEnd + `\b|` +
	quotedName + `|` + plainName + `\(?|[()]`)

// orderless are the functions to which the order of a range's columns means nothing.
var orderless = strings.Fields(`SUM( SUMSQ( PRODUCT( AVERAGE( MEDIAN( MIN( MAX( STDEV( VAR(
	COUNT( COUNTA( COUNTBLANK( COUNTIF( SUBTOTAL( AND( OR(`)

// maxNesting bounds names that are defined by other names, which can form a ring.
const maxNesting = 8

// move is a new order of one sheet's columns.
type move struct {
	sheet   int
	targets []int
	// sheets has the index of each sheet's name.
	sheets map[string]int
}

// scope is what a formula's words mean: its own sheet, and what each defined name stands for.
type scope struct {
	sheet int
	names map[string]string
}

// checkRanges refuses a move after which a range in any formula would mean other cells.
func (d *document) checkRanges(moving sheet, targets []int) error {
	m := move{moving.index, targets, map[string]int{}}
	var sheets []sheet
	for object := range d.model.Call("getSheets").Each() {
		s := sheetOf(object)
		sheets, m.sheets[s.name] = append(sheets, s), s.index
	}
	for _, s := range sheets {
		in := scope{s.index, definitions(d.model, s.Value)}
		for _, address := range s.Call("queryContentCells", formulaCells).Call("getRangeAddresses").List() {
			a := areaOf(address)
			for y, row := range s.cells(a).Call("getFormulaArray").List() {
				for x, formula := range row.List() {
					if broken := m.brokenRange(formula.Text(), in, false, 0); broken != "" {
						return fmt.Errorf("%s of sheet %d refers to %.80s, whose columns would part or change their order, "+
							"so nothing was moved: keep them together, or refer to them singly",
							cellName(a.left+x, a.top+y), s.index+1, broken)
					}
				}
			}
		}
	}
	return d.conn.Err()
}

// definitions returns the names that a workbook or a sheet defines. A later owner's hide an earlier one's.
func definitions(owners ...urp.Value) map[string]string {
	names := map[string]string{}
	for _, owner := range owners {
		for name := range owner.Get("NamedRanges").Each() {
			names[name.Call("getName").Text()] = name.Call("getContent").Text()
		}
	}
	return names
}

// brokenRange returns a formula's first range that cannot follow the move. anyOrder tells that the whole
// formula is an argument of an orderless function, as that of a name can be.
func (m move) brokenRange(formula string, in scope, anyOrder bool, depth int) string {
	var open []string
	for _, at := range calcToken.FindAllStringIndex(formula, -1) {
		before, token, after := formula[:at[0]], formula[at[0]:at[1]], formula[at[1]:]
		free := anyOrder && token == formula ||
			len(open) > 0 && slices.Contains(orderless, open[len(open)-1]) && isArgument(before, after)
		switch {
		case strings.HasSuffix(token, "("):
			open = append(open, token)
		case token == ")":
			open = open[:max(len(open)-1, 0)]
		case strings.HasSuffix(before, "'#"): // of another file
		case in.names[token] != "" && depth < maxNesting:
			if m.brokenRange(in.names[token], in, free, depth+1) != "" {
				return token
			}
		case strings.Contains(token, ":") && !m.keeps(token, in.sheet, free):
			return token
		}
	}
	return ""
}

// isArgument tells whether what stands between two parts of a formula is a whole argument.
func isArgument(before, after string) bool {
	before, after = strings.TrimSpace(before), strings.TrimSpace(after)
	return strings.LastIndexAny(before, "(;") == len(before)-1 && strings.IndexAny(after, ");") == 0
}

// keeps tells whether a range has the same cells after the move: it follows columns that move as one,
// and otherwise stays where it is.
func (m move) keeps(token string, own int, anyOrder bool) bool {
	ends := calcToken.FindStringSubmatch(token)
	if ends == nil || ends[2] == "" {
		return true
	}
	first := m.sheetIndex(ends[1], own)
	last := m.sheetIndex(ends[3], first)
	left, right := columnOf(ends[2], 0), columnOf(ends[4], math.MaxInt)
	left, right = min(left, right), max(left, right)
	if m.sheet < min(first, last) || m.sheet > max(first, last) || left >= len(m.targets) {
		return true
	}
	shift := 0
	if first == last && right < len(m.targets) {
		shift = m.targets[left] - left
	}
	asOne, within := true, true
	for column := left; column <= min(right, len(m.targets)-1); column++ {
		target := m.targets[column]
		asOne = asOne && target == column+shift
		within = within && left <= target && target <= right
	}
	return asOne || within && anyOrder
}

func (m move) sheetIndex(name string, otherwise int) int {
	if strings.HasPrefix(name, "'") {
		name = strings.ReplaceAll(name[1:len(name)-1], "''", "'")
	}
	if index, found := m.sheets[name]; found {
		return index
	}
	return otherwise
}

// columnOf returns the column of a range's end, such as $B$2 or B, or ofRow for one that names a whole row.
func columnOf(end string, ofRow int) int {
	letters := strings.ToUpper(strings.Trim(end, "$0123456789"))
	if letters == "" {
		return ofRow
	}
	column := 0
	for _, letter := range letters {
		column = column*26 + int(letter-'A') + 1
	}
	return column - 1
}
