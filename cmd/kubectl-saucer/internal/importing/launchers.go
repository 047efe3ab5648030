package importing

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

const (
	nodeImage = "node:22-slim"
	// uvImage is not the slim one, since uvx needs git for a package from a repository.
	uvImage = "ghcr.io/astral-sh/uv:python3.12-trixie"
)

// launcherImages hold the programs that download a server and run it.
var launcherImages = map[string]string{"npx": nodeImage, "uvx": uvImage, "bunx": "oven/bun:1-slim"}

var (
	aroundProgram = regexp.MustCompile(`^.*[/\\]|\.(exe|cmd|bat)$`)
	localPath     = regexp.MustCompile(`^(--?[\w-]+=)?(\.{1,2}($|[/\\])|~|/|[A-Za-z]:[/\\])`)
)

func programOf(command string) string {
	return aroundProgram.ReplaceAllString(strings.ToLower(command), "")
}

// unwrapped returns a command line without what only its own machine needs: cmd /c, a directory and an extension.
func unwrapped(entry *mcpfile.Server) (program string, args []string) {
	program, args = programOf(entry.Command), entry.StartArgs
	at := slices.IndexFunc(args, func(arg string) bool { return strings.EqualFold(arg, "/c") })
	if program == "cmd" && at >= 0 {
		line := args[at+1:]
		if len(line) == 1 && !strings.ContainsAny(line[0], `"&|<>`) {
			line = strings.Fields(line[0])
		}
		if len(line) > 0 {
			program, args = programOf(line[0]), line[1:]
		}
	}
	if program == "uv" && len(args) > 2 && args[0] == "tool" && args[1] == "run" {
		return "uvx", args[2:]
	}
	return program, args
}

// changed returns s as another definition would make it, under the same names.
func (s *server) changed(definition mcpfile.Server) *server {
	other := *s
	other.Server, other.entries = &definition, []*mcpfile.Server{&definition}
	return &other
}

// propose finds the resource for a program that needs nothing of its user's machine.
func (c *conversion) propose(s *server) (spec v1alpha1.MCPServerSpec, found bool) {
	program, args := unwrapped(s.Server)
	if program == "docker" || program == "podman" {
		return c.dockerRun(s, args)
	}
	if remote, ok := behindProxy(s.Server, program, args); ok {
		c.notef(s.Server, "mcp-remote is left out, since routers reach its server themselves")
		return c.remoteOrAsk(s.changed(remote)), true
	}
	image, found := launcherImages[program]
	if !found {
		return spec, false
	}
	if image == nodeImage && slices.ContainsFunc(args, isRepository) {
		image = strings.TrimSuffix(image, "-slim") // The full one has git.
	}
	c.notef(s.Server, "it will run in %s, and download itself at each pod's start; --image %s names another image",
		image, quote(s.Namespace+"=IMAGE"))
	return c.launched(s, image), true
}

func isLaunched(entry *mcpfile.Server) bool {
	program, _ := unwrapped(entry)
	return launcherImages[program] != ""
}

// launched runs a launcher from the image's own PATH.
func (c *conversion) launched(s *server, image string) v1alpha1.MCPServerSpec {
	program, args := unwrapped(s.Server)
	inPod := *s.Server
	inPod.Command, inPod.StartArgs, inPod.Cwd, inPod.Env = program, args, "", maps.Clone(s.Env)
	c.leaveOut(s, "the image has no such directory", "cwd")
	for _, name := range []string{"PATH", "HOME"} {
		if _, set := inPod.Env[name]; set {
			c.notef(s.Server, "its %s is left out, since the image has other directories", name)
			delete(inPod.Env, name)
		}
	}
	if slices.ContainsFunc(args, localPath.MatchString) {
		c.notef(s.Server, "a pod has none of the files that its arguments name: mount them with spec.podTemplate")
	}
	return c.container(s.changed(inPod), image)
}

func isRepository(arg string) bool {
	return strings.HasPrefix(arg, "github:") || strings.HasPrefix(arg, "git+")
}

var ownVariable = regexp.MustCompile(`\$\{\w+\}`)

// behindProxy returns the server that mcp-remote stands for, unless it has an option that a resource would lose.
func behindProxy(entry *mcpfile.Server, program string, args []string) (mcpfile.Server, bool) {
	if launcherImages[program] != "" {
		at := slices.IndexFunc(args, func(arg string) bool { return !strings.HasPrefix(arg, "-") })
		if at < 0 {
			return mcpfile.Server{}, false
		}
		program, _, _ = strings.Cut(args[at], "@")
		args = args[at+1:]
	}
	remote := mcpfile.Server{Namespace: entry.Namespace, Line: entry.Line, Type: mcpfile.HTTP}
	remote.Headers = map[string]string{}
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--header" && i+1 < len(args):
			i++
			name, value, _ := strings.Cut(args[i], ":")
			remote.Headers[strings.TrimSpace(name)] = withOwnVariables(strings.TrimSpace(value), entry.Env)
		case arg == "--transport" && i+1 < len(args):
			i++
			if strings.HasPrefix(args[i], "sse") {
				remote.Type = mcpfile.SSE
			}
		case slices.Contains([]string{"--allow-http", "--debug", "--silent"}, arg):
		case strings.HasPrefix(arg, "-"):
			return remote, false
		case remote.URL == "":
			remote.URL = arg
		}
	}
	return remote, program == "mcp-remote" && remote.URL != ""
}

// withOwnVariables does what mcp-remote does to a header.
func withOwnVariables(value string, env map[string]string) string {
	if mcpfile.HasDeferred(value) {
		return value
	}
	return ownVariable.ReplaceAllStringFunc(value, func(reference string) string {
		if own, set := env[mcpfile.Use{Reference: reference}.Variable()]; set {
			return own
		}
		return mcpfile.Defer(reference)
	})
}
