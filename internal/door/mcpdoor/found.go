package mcpdoor

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/mcp/server"
	"github.com/saucer-mcp/saucer/internal/router"
	"github.com/saucer-mcp/saucer/internal/router/toolsearch"
	"github.com/saucer-mcp/saucer/internal/suggest"
)

// The bounds of what a model is given to read.
const (
	usualFound, maxFound = 5, 20
	// maxFoundBytes does not hold for the best match, since a schema is never cut.
	maxFoundBytes = 48 << 10
	// Further matches are only named, and more of them where there is no query to rank them by.
	furtherNames, browsedNames = 15, 200
	maxQueryBytes              = 1000
	maxServersNamed            = 100
	// maxExamples is shared among the servers.
	maxExamples = 40
)

type searchArguments struct {
	Query  string      `json:"query"`
	Server string      `json:"server"`
	Limit  json.Number `json:"limit"`
}

func (s searching) search(ctx context.Context, r *server.Request) (json.RawMessage, error) {
	var asked searchArguments
	given := r.Params.Get("arguments")
	if given != nil && json.Unmarshal(given, &asked) != nil || len(asked.Query) > maxQueryBytes {
		return toolFailure(r, searchName+` takes "query", a few words, and may take "server", a name, and "limit", a number`), nil
	}
	caller := callerOf(r.Carrier, nil)
	computer, _ := s.settings()
	survey, err := s.router.Survey(ctx, caller, computer)
	if err != nil {
		return nil, err
	}
	matches := asked.among(survey.Tools)
	found := matches[:asked.room(matches)]
	s.router.NoteFound(caller, computer, found)

	tools := make([]rawjson.Object, len(found))
	for i, tool := range found {
		tools[i] = forModel(tool)
	}
	answer := rawjson.Object{{Key: "tools", Value: rawjson.Objects(tools)}}
	if further := matches[len(found):]; len(further) > 0 {
		answer = answer.With("further_matches", asked.names(further))
	}
	answer = answer.With("note", rawjson.String(asked.note(survey, len(matches), len(found))))
	return finished(r, fmt.Appendf(nil, `{"content":[{"type":"text","text":%s}]}`, rawjson.String(string(answer.JSON())))), nil
}

func (a searchArguments) browses() bool { return strings.Trim(a.Query, " *") == "" }

// among returns the tools that match, the best first.
func (a searchArguments) among(all []router.Definition) []router.Definition {
	if a.Server != "" {
		all = slices.DeleteFunc(slices.Clone(all), func(d router.Definition) bool {
			return !strings.EqualFold(d.Namespace(), a.Server)
		})
	}
	if a.browses() {
		return all
	}
	tools := make([]toolsearch.Tool, len(all))
	for i, d := range all {
		tools[i] = toolsearch.Tool{Name: d.Name, Server: d.Namespace(), Definition: d.Members}
	}
	var matches []router.Definition
	for _, i := range toolsearch.Rank(a.Query, tools) {
		matches = append(matches, all[i])
	}
	return matches
}

// room returns how many of the matches are given in full.
func (a searchArguments) room(matches []router.Definition) int {
	limit := usualFound
	if asked, err := a.Limit.Float64(); err == nil && asked >= 1 {
		limit = int(min(asked, maxFound))
	}
	size := 0
	for i, tool := range matches {
		size += forModel(tool).Size()
		if i == limit || i > 0 && size > maxFoundBytes {
			return i
		}
	}
	return len(matches)
}

func forModel(tool router.Definition) rawjson.Object {
	members := tool.Members.Only("name", "title", "description", "inputSchema", "outputSchema", "annotations")
	if tool.IsScreenshot() {
		members = members.Except("outputSchema")
	}
	return members.With("server", rawjson.String(tool.Namespace()))
}

func (a searchArguments) names(tools []router.Definition) json.RawMessage {
	most := furtherNames
	if a.browses() {
		most = browsedNames
	}
	var names []json.RawMessage
	for _, tool := range tools[:min(len(tools), most)] {
		names = append(names, rawjson.String(tool.Name))
	}
	return rawjson.List(names)
}

// note tells the model its next step.
func (a searchArguments) note(survey router.Survey, matches, found int) string {
	var note string
	hasServer := func(d router.Definition) bool { return strings.EqualFold(d.Namespace(), a.Server) }
	switch {
	case matches > found:
		note = fmt.Sprintf("These are the first %d of %d matches. Run one with %s, or search for a name to get its schema.",
			found, matches, callName)
	case matches > 0:
		note = "Run one with " + callName + "."
	case a.Server != "" && !slices.ContainsFunc(survey.Tools, hasServer):
		note = fmt.Sprintf("No server %.100q has tools here. %s", a.Server, describeServers(survey.Tools))
	default:
		names := make([]string, len(survey.Tools))
		for i, tool := range survey.Tools {
			names[i] = tool.Name
		}
		note = fmt.Sprintf(`No tool matches%s Try other words, or list a server's tools with "server" and an empty query. %s`,
			cmp.Or(suggest.DidYouMean(a.Query, names), "."), describeServers(survey.Tools))
	}
	if absent := survey.Absent; absent != nil {
		note += " Not searched: " + strings.Join(absent[:min(len(absent), usualFound)], "; ")
	}
	return note
}

// describeServers names the servers, each with a few of its tools, since a name such as "Tools" says little.
func describeServers(tools []router.Definition) string {
	var servers []string
	names := map[string][]string{}
	for _, tool := range tools {
		namespace := tool.Namespace()
		if names[namespace] == nil {
			servers = append(servers, namespace)
		}
		names[namespace] = append(names[namespace], tool.Name)
	}
	if servers == nil {
		return "No server offers tools now."
	}
	var parts []string
	for _, namespace := range servers[:min(len(servers), maxServersNamed)] {
		own := names[namespace]
		examples := make([]string, min(len(own), usualFound, maxExamples/len(servers)))
		for i := range examples {
			examples[i] = fmt.Sprintf("%.64s", own[i*len(own)/len(examples)])
		}
		count := strconv.Itoa(len(own))
		if len(examples) > 0 {
			count += ", such as " + strings.Join(examples, ", ")
		}
		parts = append(parts, namespace+" ("+count+")")
	}
	if left := len(servers) - len(parts); left > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", left))
	}
	return "The servers, with their number of tools: " + strings.Join(parts, "; ") + "."
}
