package redact

import (
	"cmp"
	"encoding/base64"
	"strings"
	"sync"

	"github.com/saucer-mcp/saucer/internal/lazy"
	"github.com/saucer-mcp/saucer/internal/mcpfile/credential"
)

const (
	// shortestUnique is the length from which a credential does not turn up inside other data by chance.
	shortestUnique = 8
	// pieceBytes is how much of a cut credential must be left for it to be recognised. With less, a caller
	// could have guesses echoed, and learn the credential from which of them are redacted.
	pieceBytes = 16

	gramBytes = 4
	maxStride = 29
	hashBits  = 16
)

var (
	commonValue = lazy.Regexp(`^(.{1,5}|\d{1,11}|[A-Z]?[a-z]{1,11})$`)
	notInLabel  = lazy.Regexp(`[^\w.-]`)
)

// isCommon reports whether a value is as likely to be met as a word or a number of somebody's data.
func isCommon(value string) bool { return commonValue.MatchString(value) }

// set is credentials, ready to be searched for. A nil one is empty. It must not grow once it has been searched.
type set struct {
	needles []*needle
	values  map[string]bool
	// openings are the lines after which a credential goes on.
	openings []string
	longest  int

	// The search reads four bytes in every stride, and looks closer only where they are part of an anchor.
	// Anchors too short for that are searched for one by one.
	indexed sync.Once
	short   []*needle
	stride  int
	filter  []uint64
	grams   map[uint32][]gram
}

type gram struct {
	*needle
	offset int
}

func (s *set) with(secret credential.Secret) *set {
	if s == nil {
		s = &set{values: map[string]bool{}}
	}
	value := secret.Value
	if s.values[value] {
		return s
	}
	s.values[value], s.longest = true, max(s.longest, len(value))
	label := "[" + notInLabel.ReplaceAllString(cmp.Or(secret.Name, "redacted"), "_") + "]"
	add := func(f form, text string) { s.needles = append(s.needles, needlesFor(text, f, label, value)...) }

	if secret.Doubtful || isCommon(value) || len(value) < shortestUnique {
		add(word, value)
	} else {
		add(anywhere, value)
	}
	if secret.Doubtful {
		return s
	}
	for _, core := range inBase64(value) {
		add(encoded, core)
	}
	if letters := []rune(value); len(letters) > pieceBytes {
		add(head, string(letters[:pieceBytes]))
		add(tail, string(letters[len(letters)-pieceBytes:]))
	}
	for line := range strings.Lines(value) {
		alone := strings.TrimSpace(line)
		if strings.HasSuffix(line, "\n") && alone != "" {
			s.openings = append(s.openings, line)
		}
		// The frame of a PEM file, and the punctuation of one in JSON, are in others too.
		if alone != value && len(alone) >= shortestUnique && !strings.ContainsAny(alone, ` "`) {
			add(anywhere, alone)
		}
	}
	return s
}

// inBase64 returns the letters of base64 that depend on value alone, for each place where it can start.
func inBase64(value string) []string {
	var cores []string
	for shift := range 3 {
		padded := append(make([]byte, shift), value...)
		first, end := (shift*8+5)/6, len(padded)*8/6
		if end-first < gramBytes {
			continue
		}
		core := base64.StdEncoding.EncodeToString(padded)[first:end]
		cores = append(cores, core)
		if strings.ContainsAny(core, "+/") {
			cores = append(cores, base64.URLEncoding.EncodeToString(padded)[first:end])
		}
	}
	return cores
}

func gramAt(text string, i int) uint32 {
	text = text[i : i+gramBytes]
	return uint32(text[0]) | uint32(text[1])<<8 | uint32(text[2])<<16 | uint32(text[3])<<24
}

func hash(gram uint32) uint32 { return gram * 2654435761 >> (32 - hashBits) }

func (s *set) index() {
	s.stride, s.filter, s.grams = maxStride, make([]uint64, 1<<hashBits/64), map[uint32][]gram{}
	var long []*needle
	for _, n := range s.needles {
		if len(n.anchor) < gramBytes {
			s.short = append(s.short, n)
		} else {
			long, s.stride = append(long, n), min(s.stride, len(n.anchor)-gramBytes+1)
		}
	}
	for _, n := range long {
		for offset := range s.stride {
			g := gramAt(n.anchor, offset)
			s.grams[g] = append(s.grams[g], gram{n, offset})
			s.filter[hash(g)/64] |= 1 << (hash(g) % 64)
		}
	}
}

// find appends the places where text has a credential.
func (s *set) find(found []span, text string) []span {
	if s == nil {
		return found
	}
	s.indexed.Do(s.index)
	for i := s.candidate(text, 0); i >= 0; i = s.candidate(text, i+s.stride) {
		for _, g := range s.grams[gramAt(text, i)] {
			if at := i - g.offset; at >= 0 && strings.HasPrefix(text[at:], g.anchor) {
				found = g.match(found, text, at)
			}
		}
	}
	for _, n := range s.short {
		for at := 0; ; at++ {
			next := strings.Index(text[at:], n.anchor)
			if next < 0 {
				break
			}
			at += next
			found = n.match(found, text, at)
		}
	}
	return found
}

// candidate returns the first place from i on, in strides, that passes the filter, or -1.
func (s *set) candidate(text string, i int) int {
	filter := (*[1 << hashBits / 64]uint64)(s.filter)
	for stride := s.stride; i <= len(text)-gramBytes; i += stride {
		if h := hash(gramAt(text, i)); filter[h/64]&(1<<(h%64)) != 0 {
			return i
		}
	}
	return -1
}
