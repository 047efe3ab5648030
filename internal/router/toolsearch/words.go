package toolsearch

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// words splits at separators and where the case changes, so that "getHTTPStatus_v2" has get, HTTP, Status and v2.
// In the scripts that put no space between words, each letter is one.
func words(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start, last := -1, rune(0)
		for i, r := range text {
			inWord := unicode.IsLetter(r) || unicode.IsDigit(r) || r >= utf8.RuneSelf && unicode.IsMark(r)
			if start >= 0 && (!inWord || startsWord(last, r, text[i:])) {
				if !yield(text[start:i]) {
					return
				}
				start = -1
			}
			if start < 0 && inWord {
				start = i
			}
			last = r
		}
		if start >= 0 {
			yield(text[start:])
		}
	}
}

// startsWord is asked about r, the first letter of rest, which follows the letter last.
func startsWord(last, r rune, rest string) bool {
	switch {
	case standsAlone(last), standsAlone(r):
		return true
	case !unicode.IsUpper(r):
		return false
	case !unicode.IsUpper(last):
		return true
	}
	// The last capital of a run starts a word, but for a plural such as "URLs".
	rest = rest[utf8.RuneLen(r):]
	second, size := utf8.DecodeRuneInString(rest)
	third, _ := utf8.DecodeRuneInString(rest[size:])
	return unicode.IsLower(second) && (second != 's' || unicode.IsLower(third))
}

func standsAlone(r rune) bool {
	return r >= utf8.RuneSelf && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}

// stem gives the forms of an English word one spelling, which need not be a word.
func stem(word string) string {
	word = strings.ToLower(word)
	cut := func(suffix string, least int) bool {
		rest, found := strings.CutSuffix(word, suffix)
		if found = found && len(rest) >= least; found {
			word = rest
		}
		return found
	}
	switch {
	case cut("ies", 2), cut("ied", 2):
		word += "y"
	case strings.HasSuffix(word, "ss"), strings.HasSuffix(word, "us"):
	default:
		cut("s", 2)
	}
	if cut("ing", 3) || cut("ed", 3) {
		if n := len(word); n > 3 && word[n-1] == word[n-2] && !strings.ContainsRune("lsfe", rune(word[n-1])) {
			word = word[:n-1]
		}
	}
	cut("e", 3)
	return word
}

// spelling is a name without its case and its separators.
func spelling(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

var fillers = strings.Fields("a an and any are as at be by can do does for from how i in into is it my of on or " +
	"please some that the this to tool tools want what which with")

// alike are the words that the authors of tools use for one thing.
var alike = []string{
	"create add make new", "delete remove erase drop", "get read show fetch view retrieve", "list show enumerate",
	"search find query lookup", "update edit change modify set", "run execute exec invoke trigger",
	"start launch open", "stop kill cancel terminate", "write save store", "send post", "move rename",
	"directory folder dir", "image picture photo", "latest newest recent", "click tap press",
}

// abbreviations are those that are no prefix of what they stand for.
var abbreviations = map[string]string{"pr": "pull request", "mr": "merge request", "db": "database", "msg": "message"}

// term is a word of a query.
type term struct {
	stem  string
	alike []string
}

// maxTerms bounds the work that a query makes.
const maxTerms = 32

func termsOf(query string) []term {
	all := slices.Collect(words(query))
	telling := slices.DeleteFunc(slices.Clone(all), func(word string) bool {
		return slices.Contains(fillers, strings.ToLower(word))
	})
	if len(telling) == 0 {
		telling = all
	}
	var terms []term
	for _, written := range telling {
		for word := range words(written + " " + abbreviations[stem(written)]) {
			root := stem(word)
			if len(terms) < maxTerms && !slices.ContainsFunc(terms, func(t term) bool { return t.stem == root }) {
				terms = append(terms, term{stem: root, alike: stemsAlike(root)})
			}
		}
	}
	return terms
}

func stemsAlike(root string) []string {
	var found []string
	for _, group := range alike {
		stems := strings.Fields(group)
		for i, word := range stems {
			stems[i] = stem(word)
		}
		if slices.Contains(stems, root) {
			found = append(found, stems...)
		}
	}
	return found
}

// likeness says, from 0 to 1, how well a word with this stem answers the term.
func (t term) likeness(root string) float64 {
	switch {
	case root == t.stem:
		return 1
	case len(t.stem) >= 3 && strings.HasPrefix(root, t.stem), len(root) >= 4 && strings.HasPrefix(t.stem, root):
		return 0.6
	case len(t.stem) >= 4 && root == "un"+t.stem:
		return 0.5
	case slices.Contains(t.alike, root):
		return 0.5
	}
	return 0
}
