package importing

import (
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

// entrypoints are those of the reference servers' images. A gate starts the program itself, and so must be told of it.
var entrypoints = map[string][]string{
	githubImage:              {"/server/github-mcp-server"},
	"mcp/fetch":              {"mcp-server-fetch"},
	"mcp/git":                {"mcp-server-git"},
	"mcp/time":               {"mcp-server-time"},
	"mcp/everything":         {"node", "/app/dist/index.js"},
	"mcp/filesystem":         {"node", "/app/dist/index.js"},
	"mcp/memory":             {"node", "/app/dist/index.js"},
	"mcp/sequentialthinking": {"node", "/app/dist/index.js"},
}

const githubImage = "ghcr.io/github/github-mcp-server"

var aroundRepository = regexp.MustCompile(`^docker\.io/|(:[\w.-]+)?(@.*)?$`)

// runOptions is a command line of docker run.
type runOptions struct {
	image, entrypoint, workdir string
	env, args                  []string
	// lost are the flags that a resource has no place for.
	lost []string
}

// parseRun fails at a flag that it does not know, since the image could be that flag's value.
func parseRun(args []string) (run runOptions, ok bool) {
	if len(args) == 0 || args[0] != "run" {
		return run, false
	}
	flags := pflag.NewFlagSet("run", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.SetInterspersed(false)
	flags.StringArrayVarP(&run.env, "env", "e", nil, "")
	flags.StringVar(&run.entrypoint, "entrypoint", "", "")
	flags.StringVarP(&run.workdir, "workdir", "w", "", "")
	switches := map[string]string{"interactive": "i", "tty": "t", "quiet": "q", "rm": "", "init": "", "read-only": ""}
	for name, short := range switches {
		flags.BoolP(name, short, false, "")
	}
	flags.String("name", "", "")
	flags.String("pull", "", "")
	lost := map[string]string{
		"volume": "v", "publish": "p", "user": "u", "memory": "m", "mount": "", "env-file": "", "add-host": "",
		"network": "", "net": "", "platform": "", "cpus": "", "cap-drop": "", "security-opt": "", "tmpfs": "",
	}
	for name, short := range lost {
		flags.StringP(name, short, "", "")
	}
	if flags.Parse(args[1:]) != nil || flags.NArg() == 0 || mcpfile.HasDeferred(flags.Arg(0)) {
		return run, false
	}
	run.image, run.args = flags.Arg(0), flags.Args()[1:]
	for _, name := range sortedNames(lost) {
		if flags.Changed(name) {
			run.lost = append(run.lost, "--"+name)
		}
	}
	return run, true
}

func (c *conversion) dockerRun(s *server, args []string) (spec v1alpha1.MCPServerSpec, found bool) {
	run, ok := parseRun(args)
	if !ok {
		return spec, false
	}
	if len(run.lost) > 0 {
		c.notef(s.Server, "docker's %s is left out: spec.podTemplate, spec.envFrom and spec.network do such things for a pod",
			strings.Join(run.lost, ", "))
	}
	repository := aroundRepository.ReplaceAllString(run.image, "")
	line := entrypoints[repository]
	if answer := strings.Fields(c.answerFor(Entrypoint, s)); len(answer) > 0 {
		line = answer
	} else if run.entrypoint != "" {
		line = []string{run.entrypoint}
	} else if repository == githubImage && len(run.args) == 0 {
		run.args = []string{"stdio"}
	}
	isUnknown := len(line) == 0
	if isUnknown {
		line = []string{"ENTRYPOINT"}
		c.notef(s.Server, "MCPServer %s is suspended until it has the program that the image starts: add --entrypoint %s, "+
			"which docker inspect shows as Config.Entrypoint and Config.Cmd", s.name, quote(s.Namespace+"=COMMAND"))
	}
	inPod := *s.Server
	inPod.Command, inPod.StartArgs = line[0], slices.Concat(line[1:], run.args)
	inPod.Cwd, inPod.Env = run.workdir, passedIn(run.env, s.Env)
	spec = c.container(s.changed(inPod), run.image)
	spec.Suspend = isUnknown
	return spec, true
}

// passedIn returns the variables that -e gives a container. One without a value is docker's own.
func passedIn(options []string, own map[string]string) map[string]string {
	env := map[string]string{}
	for _, option := range options {
		name, value, set := strings.Cut(option, "=")
		if !set {
			value = "${" + name + "}"
		}
		if !set || ownVariable.MatchString(value) {
			value = withOwnVariables(value, own)
		}
		env[name] = value
	}
	return env
}
