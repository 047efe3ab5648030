package worker

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// maxPlaces is how many matches an error lists.
const maxPlaces = 5

// plain returns text as an edit compares it: with LF for CRLF, and U+FFFD for each byte that is not UTF-8.
func plain(text string) string {
	// Map writes the U+FFFD that it reads for such a byte.
	text = strings.Map(func(r rune) rune { return r }, text)
	return strings.ReplaceAll(text, "\r\n", "\n")
}

// rawLength returns how many bytes of text make the first length bytes of plain(text).
func rawLength(text string, length int) int {
	at := 0
	for length > 0 {
		if strings.HasPrefix(text[at:], "\r\n") {
			at++
		}
		r, size := utf8.DecodeRuneInString(text[at:])
		at += size
		length -= utf8.RuneLen(r)
	}
	return at
}

// substitute replaces the one place where old is, and returns the line on which that begins.
func substitute(text, old, replacement string) (edited string, line int, err error) {
	if old == "" {
		return "", 0, errors.New(`"old" is empty: give the text to replace, or use workspace_write`)
	}
	if strings.Contains(text, "\r") && !strings.Contains(text, "\n") { // Its lines end in CR alone.
		toLF := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace
		edited, line, err = substitute(toLF(text), toLF(old), toLF(replacement))
		return strings.ReplaceAll(edited, "\n", "\r"), line, err
	}
	view := plain(text)
	ending := lineEnd(replacement, 0, "\n")
	old, replacement = plain(old), plain(replacement)
	places := find(view, old)
	switch {
	case len(places) > 0:
	case strings.HasSuffix(old, "\r"): // It was copied up to the middle of a CRLF.
		old, replacement = plain(old+"\n"), plain(replacement+"\n")
		places = find(view, old)
	case !strings.HasSuffix(view, "\n") && old != "\n" && strings.HasSuffix(view+"\n", old):
		// It ends a last line that has no end.
		old, replacement = strings.TrimSuffix(old, "\n"), strings.TrimSuffix(replacement, "\n")
		places = []int{len(view) - len(old)}
	}
	if err := requireOne(view, places); err != nil {
		return "", 0, err
	}
	if old == replacement {
		return "", 0, errors.New(`"old" and "new" are the same, but for any line ends: change those with a command`)
	}

	before, after := sharedEnds(old, replacement)
	start := rawLength(text, places[0]+before)
	end := start + rawLength(text[start:], len(old)-before-after)
	middle, err := respell(text, start, end, replacement[before:len(replacement)-after], ending)
	return text[:start] + middle + text[end:], lineAt(view, places[0]), err
}

// find returns where old is, also where it overlaps itself. It stops at one place more than an error lists.
func find(view, old string) (places []int) {
	for from := 0; len(places) <= maxPlaces; {
		at := strings.Index(view[from:], old)
		if at < 0 {
			break
		}
		places = append(places, from+at)
		from += at + 1
	}
	return places
}

func requireOne(view string, places []int) error {
	switch len(places) {
	case 0:
		return errors.New(`"old" was not found: read the file again, and copy the text with its spaces and tabs`)
	case 1:
		return nil
	}
	var numbers []string
	for _, place := range places {
		numbers = append(numbers, strconv.Itoa(lineAt(view, place)))
	}
	if len(numbers) > maxPlaces {
		numbers[maxPlaces] = "…"
	}
	numbers = slices.Compact(numbers)
	where := "matches on the lines " + strings.Join(numbers, ", ")
	if lineAt(view, places[0]) == lineAt(view, places[len(places)-1]) {
		where = "several matches on line " + numbers[0]
	}
	return fmt.Errorf(`"old" is ambiguous, with %s: add text around it until it has only one`, where)
}

func lineAt(view string, at int) int { return 1 + strings.Count(view[:at], "\n") }

// sharedEnds returns how many bytes, in whole characters, a and b share at their start and then at their end.
func sharedEnds(a, b string) (before, after int) {
	shorter := min(len(a), len(b))
	for before < shorter && a[before] == b[before] {
		before++
	}
	for before < len(a) && !utf8.RuneStart(a[before]) {
		before--
	}
	for before+after < shorter && a[len(a)-1-after] == b[len(b)-1-after] {
		after++
	}
	for after > 0 && !utf8.RuneStart(a[len(a)-after]) {
		after--
	}
	return before, after
}

// respell returns the bytes that put replacement in the place of text[start:end]. A line that is there
// already keeps its bytes, and a new one ends like the line that it replaces.
// ending is for a text of one line.
func respell(text string, start, end int, replacement, ending string) (string, error) {
	replaced := slices.Collect(strings.Lines(text[start:end]))
	existing := map[string][]string{}
	for _, line := range replaced {
		key := plain(line)
		existing[key] = append(existing[key], line)
	}
	ending = lineEnd(text, start, ending)
	var spelled, added strings.Builder
	for i, line := range slices.Collect(strings.Lines(replacement)) {
		if same := existing[line]; len(same) > 0 {
			existing[line] = same[1:]
			spelled.WriteString(same[0])
			continue
		}
		if i < len(replaced) {
			ending = lineEnd(replaced[i], 0, ending)
		}
		added.WriteString(line)
		spelled.WriteString(strings.Replace(line, "\n", ending, 1))
	}
	return spelled.String(), checkSpelling(text, added.String())
}

// lineEnd returns the end of the line at a place, or else of the line before it.
func lineEnd(text string, at int, otherwise string) string {
	end := strings.LastIndexByte(text[:at], '\n')
	if ahead := strings.IndexByte(text[at:], '\n'); ahead >= 0 {
		end = at + ahead
	}
	switch {
	case end < 0:
		return otherwise
	case strings.HasSuffix(text[:end], "\r"):
		return "\r\n"
	}
	return "\n"
}

// checkSpelling refuses to guess at the bytes of a text whose encoding is unknown.
func checkSpelling(text, added string) error {
	if utf8.ValidString(text) {
		return nil
	}
	if strings.ContainsRune(added, utf8.RuneError) {
		return errors.New(`U+FFFD in "new" stands for bytes that are not UTF-8, which would be lost: ` +
			`edit the text before it and the text after it separately`)
	}
	// A stray byte does not keep a file from being UTF-8.
	var stray, wide int
	for _, r := range text {
		if r == utf8.RuneError {
			stray++
		} else if r >= utf8.RuneSelf {
			wide++
		}
	}
	if stray > wide && utf8.RuneCountInString(added) < len(added) {
		return errors.New(`the file is not UTF-8, and "new" adds characters outside ASCII: convert it with iconv first`)
	}
	return nil
}
