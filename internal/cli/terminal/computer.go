package terminal

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/saucer-mcp/saucer/internal/door/httpdoor"
	"github.com/saucer-mcp/saucer/internal/listener/problem"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/router"
	"github.com/saucer-mcp/saucer/internal/suggest"
)

var errInterruptedEarly = errors.New("interrupted before any command was sent")

const listTools = "list_tools"

// The arguments of list_tools. After a peek, the router does not take the user to have seen the list.
const (
	show = `{"remove_meta":false}`
	peek = `{"remove_meta":false,"peek":true}`
)

// computer is one computer of an open router.
type computer struct {
	router  Router
	request httpdoor.Request
	release func()
}

// computer opens the router, and picks its only agent if request names none.
func (o *options) computer(ctx context.Context, request httpdoor.Request, remarks screen) (*computer, error) {
	var err error
	if request.Lease, err = o.lease.Name(request.Lease); err != nil {
		return nil, err
	}
	rt, release, err := o.open(ctx)
	if err != nil {
		return nil, err
	}
	if remote, ok := rt.(*httpdoor.ResumingClient); ok {
		remote.Remark = remarks.interject
	}
	if request.AgentName == "" {
		if request.AgentName, err = onlyAgent(ctx, rt); err != nil {
			release()
			return nil, err
		}
	}
	return &computer{rt, request, release}, nil
}

func onlyAgent(ctx context.Context, rt Router) (string, error) {
	status, err := rt.Status(ctx)
	switch {
	case ctx.Err() != nil:
		return "", errInterruptedEarly
	case err != nil:
		return "", blameCaller(err)
	}
	var names []string
	for _, agent := range status.Agents {
		names = append(names, agent.Name)
	}
	return OnlyAgent(names)
}

// OnlyAgent returns the agent that is meant where --agent is left out.
func OnlyAgent(names []string) (string, error) {
	switch len(names) {
	case 0:
		return "", Usagef("the router's mcp.yaml has no agents: add one")
	case 1:
		return names[0], nil
	}
	return "", Usagef("choose an agent with --agent: %s", strings.Join(names, ", "))
}

// tools lists the tools in the order in which a command looks for one, and list_tools last.
func (c *computer) tools(ctx context.Context, o *options, arguments string) ([]router.Tool, error) {
	request, category := c.request, o.category()
	request.Commands = []router.Command{{ToolName: listTools, Namespace: o.namespace, Parameters: json.RawMessage(arguments)}}
	results, err := c.router.Query(ctx, request)
	switch {
	case ctx.Err() != nil:
		return nil, errInterruptedEarly
	case err != nil:
		return nil, blameCaller(err)
	case results[0].Status != router.Success:
		return nil, errors.New(results[0].Error)
	}
	tools, err := router.ParseTools(results[0].Value)
	if err != nil {
		return nil, fmt.Errorf("read the list of tools: %w", err)
	}
	return slices.DeleteFunc(tools, func(tool router.Tool) bool { return category != "" && tool.Type != category }), nil
}

// tool asks for no more of the list than it needs. An older router sends all of it.
func (c *computer) tool(ctx context.Context, o *options, name string) (router.Tool, error) {
	narrow := rawjson.ParseObject(json.RawMessage(peek)).With("name_ends", rawjson.String(name))
	var tools []router.Tool
	// The whole list has the names to suggest.
	for _, arguments := range []string{string(narrow.JSON()), peek} {
		var err error
		if tools, err = c.tools(ctx, o, arguments); err != nil {
			return router.Tool{}, err
		}
		if tool, found := findTool(tools, name); found {
			return tool, nil
		}
	}
	return router.Tool{}, c.whyNoTool(ctx, name, tools, o.category())
}

func findTool(tools []router.Tool, name string) (router.Tool, bool) {
	i := slices.IndexFunc(tools, func(tool router.Tool) bool { return tool.Name == name })
	if i < 0 {
		// The router decides whether a tool of a client's list answers to its own name.
		i = slices.IndexFunc(tools, func(tool router.Tool) bool { return strings.HasSuffix(tool.Name, mcpfile.ListSeparator+name) })
	}
	if i < 0 {
		return router.Tool{}, false
	}
	return tools[i], true
}

// absences says, for each server whose tools are unknown, why they are. It asks the computer, since
// the router's status does not tell of a computer's own instances.
func (c *computer) absences(ctx context.Context, tools []router.Tool, category mcpfile.Category) ([]string, error) {
	status, err := c.router.Status(ctx)
	if err != nil {
		return nil, blameCaller(err)
	}
	request := c.request
	request.Commands, request.EarlyExit = nil, new(false)
	for _, server := range c.servers(status) {
		listed := slices.ContainsFunc(tools, func(tool router.Tool) bool { return tool.Namespace == server.Namespace && tool.Name != listTools })
		if !listed && (category == "" || server.ToolType == category) {
			parameters := rawjson.Object{}.With("namespace", rawjson.String(server.Namespace)).With("peek", json.RawMessage("true"))
			request.Commands = append(request.Commands, router.Command{ToolName: listTools, Parameters: parameters.JSON()})
		}
	}
	if len(request.Commands) == 0 {
		return nil, nil
	}
	results, err := c.router.Query(ctx, request)
	var absent []string
	for _, result := range results {
		if result.Status == router.Failure && !slices.Contains(absent, result.Error) {
			absent = append(absent, result.Error)
		}
	}
	return absent, blameCaller(err)
}

func (c *computer) servers(status httpdoor.Status) []router.ServerStatus {
	i := slices.IndexFunc(status.Agents, func(agent router.AgentStatus) bool { return agent.Name == c.request.AgentName })
	if i < 0 {
		return nil
	}
	var agent mcpfile.Agent
	servers := map[string][]router.ServerStatus{}
	for _, root := range status.Agents[i].Roots {
		agent.Roots, servers[root.Name] = append(agent.Roots, mcpfile.Root{Name: root.Name}), root.Servers
	}
	if root, found := agent.Root(c.request.RootName); found {
		return servers[root.Name]
	}
	return nil
}

// whyNoTool blames the caller for an unlisted tool only where every server has answered.
func (c *computer) whyNoTool(ctx context.Context, name string, tools []router.Tool, category mcpfile.Category) error {
	absent, err := c.absences(ctx, tools, category)
	if err != nil {
		return err
	}
	var names []string
	for _, tool := range tools {
		names = append(names, tool.Name)
	}
	near := didYouMean(name, names)
	if len(absent) == 0 {
		return Usagef("unknown tool %.100q%s", name, cmp.Or(near, `; "tools" lists those there are`))
	}
	causes := strings.Join(absent, "\n")
	return absentError(fmt.Sprintf("no server that answers has the tool %.100q%s\n%s", name, near, causes))
}

// absentError is about a tool that may be that of a server which has not answered.
type absentError string

func (e absentError) Error() string { return string(e) }

func didYouMean(word string, known []string) string {
	nearest := suggest.Nearest(word, known)
	if len(nearest) == 0 {
		return ""
	}
	for i, name := range nearest {
		nearest[i] = strconv.Quote(name)
	}
	return "; did you mean " + strings.Join(nearest, " or ") + "?"
}

// blameCaller marks a router's refusal of a request as a wrong call.
func blameCaller(err error) error {
	refusal, refused := errors.AsType[*problem.Document](err)
	if errors.Is(err, router.ErrNoComputer) || refused && refusal.Status < http.StatusInternalServerError {
		return Usage(err)
	}
	return err
}
