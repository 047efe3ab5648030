// Package suggest finds the known names that a mistyped one was probably meant to be.
package suggest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

const (
	maxSuggestions = 3
	// maxWordBytes keeps the quadratic comparison away from input that is no name at all.
	maxWordBytes = 256
	// minFragment is the shortest text that says anything by being part of another.
	minFragment = 4
)

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// Nearest returns up to three of the known names that plausibly resemble word, best first.
func Nearest(word string, known []string) []string {
	if word == "" || len(word) > maxWordBytes {
		return nil
	}
	typed := fold(word)
	// asTyped decides between spellings of one word, such as get_issue and getIssue.
	distances, asTyped := map[string]int{}, map[string]int{}
	var names []string
	for _, name := range known {
		if _, seen := distances[name]; seen {
			continue
		}
		if d, plausible := compare(typed, fold(name)); plausible {
			distances[name], asTyped[name] = d, levenshtein.ComputeDistance(word, name)
			names = append(names, name)
		}
	}
	slices.SortStableFunc(names, func(a, b string) int {
		return cmp.Or(cmp.Compare(distances[a], distances[b]), cmp.Compare(asTyped[a], asTyped[b]))
	})
	return names[:min(len(names), maxSuggestions)]
}

// DidYouMean returns a clause to end a message with, or "" when no known name is near.
func DidYouMean(word string, known []string) string {
	nearest := Nearest(word, known)
	if len(nearest) == 0 {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", nearest[0])
}

// fold makes startArgs, start-args and start_args the same word.
func fold(name string) string {
	return separators.Replace(strings.ToLower(name))
}

func compare(a, b string) (distance int, plausible bool) {
	if len(a) > len(b) {
		a, b = b, a
	}
	distance = levenshtein.ComputeDistance(a, b)
	if distance == 2 && swapped(a, b) {
		distance = 1
	}
	typo := distance <= utf8.RuneCountInString(b)/3
	fragment := len(a) >= minFragment && strings.Contains(b, a)
	return distance, typo || fragment
}

// swapped reports whether b is a with two neighbours exchanged: one slip, but two edits.
func swapped(a, b string) bool {
	if len(a) != len(b) {
		return false
	}
	for i := range len(a) - 1 {
		if a[i] != b[i] {
			return a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:]
		}
	}
	return false
}
