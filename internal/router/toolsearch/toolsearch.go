// Package toolsearch ranks tools by the words of a query, with BM25 over several fields. It keeps no index: each
// caller sees other tools, and a router at rest should hold none of this.
package toolsearch

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strings"

	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
)

// Tool is what is searched.
type Tool struct {
	Name, Server string
	// Definition is the tool as MCP lists it.
	Definition rawjson.Object
}

// The fields of a tool.
const (
	name = iota
	title
	server
	description
	parameters
	// details are the parameters' descriptions and choices.
	details
	fields
)

var weights = [fields]float64{name: 4, title: 2, server: 2, description: 1.5, parameters: 0.6, details: 0.4}

const (
	// saturation and lengthEffect are BM25's k1 and b.
	saturation, lengthEffect = 1.6, 0.6
	// nameBonus is the gain of a tool whose name has no word that the query lacks.
	nameBonus = 0.4
	// maxSchemaDepth is how far parameters within parameters count.
	maxSchemaDepth = 4
)

// hit is a word that answers a term.
type hit struct {
	term, field int
	likeness    float64
}

// reading is what a query finds in one tool.
type reading struct {
	hits    []hit
	lengths [fields]int
	// named is how much of the name the query has, in words.
	named float64
}

type search struct {
	terms []term
	// known has the hits of each word that has been met, since tools repeat each other's words.
	known map[string][]hit
}

// Rank returns the indexes of the tools that match a query, the best first. Those that it names come before all others.
func Rank(query string, tools []Tool) []int {
	s := search{terms: termsOf(query), known: map[string][]hit{}}
	readings := make([]reading, len(tools))
	for i, tool := range tools {
		readings[i] = s.read(tool)
	}
	scores := s.score(readings)
	naming, named := namingIn(query), make([]int, len(tools))
	var ranked []int
	for i, tool := range tools {
		named[i] = naming(tool.Name)
		if scores[i] > 0 || named[i] > 0 {
			ranked = append(ranked, i)
		}
	}
	slices.SortStableFunc(ranked, func(a, b int) int {
		return cmp.Or(named[b]-named[a], cmp.Compare(scores[b], scores[a]))
	})
	return ranked
}

// namingIn returns how surely a query names a tool, which is 0 where it does not.
func namingIn(query string) func(toolName string) int {
	query = strings.TrimSpace(query)
	whole, quoted := spelling(query), map[string]bool{}
	for _, piece := range strings.FieldsFunc(query, func(r rune) bool { return r == ' ' || r == ',' }) {
		// A single word in a sentence is no name, even if some tool is called "search".
		if len(slices.Collect(words(piece))) > 1 {
			quoted[spelling(piece)] = true
		}
	}
	return func(toolName string) int {
		switch spelled := spelling(toolName); {
		case toolName == query:
			return 3
		case spelled == whole && whole != "":
			return 2
		case quoted[spelled]:
			return 1
		}
		return 0
	}
}

func (s search) read(tool Tool) reading {
	var r reading
	s.take(&r, name, tool.Name)
	s.take(&r, server, tool.Server)
	hints := rawjson.ParseObject(tool.Definition.Get("annotations"))
	s.take(&r, title, cmp.Or(tool.Definition.Text("title"), hints.Text("title")))
	s.take(&r, description, tool.Definition.Text("description"))
	s.takeSchema(&r, tool.Definition.Get("inputSchema"), 0)
	return r
}

func (s search) takeSchema(r *reading, schema json.RawMessage, depth int) {
	if depth > maxSchemaDepth {
		return
	}
	for keyword, value := range rawjson.Members(schema) {
		switch keyword {
		case "properties":
			for parameter, inner := range rawjson.Members(value) {
				s.take(r, parameters, parameter)
				s.takeSchema(r, inner, depth+1)
			}
		case "items":
			s.takeSchema(r, value, depth+1)
		case "description":
			s.take(r, details, rawjson.View(value).Str)
		case "enum":
			for choice := range rawjson.Items(value) {
				s.take(r, parameters, rawjson.View(choice).Str)
			}
		}
	}
}

func (s search) take(r *reading, field int, text string) {
	for word := range words(text) {
		r.lengths[field]++
		best := 0.0
		for _, h := range s.hitsOf(word) {
			h.field, best = field, max(best, h.likeness)
			r.hits = append(r.hits, h)
		}
		if field == name {
			r.named += best
		}
	}
}

func (s search) hitsOf(word string) []hit {
	hits, met := s.known[word]
	if !met {
		root := stem(word)
		for i, t := range s.terms {
			if likeness := t.likeness(root); likeness > 0 {
				hits = append(hits, hit{term: i, likeness: likeness})
			}
		}
		s.known[word] = hits
	}
	return hits
}

func (s search) score(readings []reading) []float64 {
	var usual [fields]float64
	for _, r := range readings {
		for field, length := range r.lengths {
			usual[field] += float64(length) / float64(len(readings))
		}
	}
	// A tool counts towards how common a term is by as much as it is about that term.
	strengths, common := make([][]float64, len(readings)), make([]float64, len(s.terms))
	for i, r := range readings {
		strengths[i] = r.strengths(len(s.terms), usual)
		for t, strength := range strengths[i] {
			common[t] += strength
		}
	}
	scores := make([]float64, len(readings))
	for i, r := range readings {
		for t, strength := range strengths[i] {
			scores[i] += strength * math.Log(1+(float64(len(readings))-common[t]+0.5)/(common[t]+0.5))
		}
		scores[i] *= 1 + nameBonus*r.named/float64(max(r.lengths[name], 1))
	}
	return scores
}

// strengths says for each term, from 0 to 1, how much the tool is about it. usual are the fields' mean lengths.
func (r reading) strengths(terms int, usual [fields]float64) []float64 {
	if r.hits == nil {
		return nil
	}
	strengths := make([]float64, terms)
	var best [maxTerms]float64
	for _, h := range r.hits {
		length := 1 - lengthEffect + lengthEffect*float64(r.lengths[h.field])/usual[h.field]
		strengths[h.term] += h.likeness * weights[h.field] / length
		best[h.term] = max(best[h.term], h.likeness)
	}
	for t, frequency := range strengths {
		// However often a tool has a similar word, that is less than having the word itself.
		strengths[t] = math.Sqrt(best[t]) * frequency / (frequency + saturation)
	}
	return strengths
}
