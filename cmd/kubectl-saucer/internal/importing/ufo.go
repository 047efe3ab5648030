package importing

import (
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/controllers/render"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/servers/linux"
)

// ufoServer is one of UFO's servers for which Saucer has its own.
type ufoServer struct {
	name string
	// An entry is this server if it has one of the namespaces, in any case, and one of the types.
	namespaces []string
	types      []mcpfile.Type
	// identity is equal for the entries that share one MCPServer.
	identity func(*conversion, *mcpfile.Server) string
	// spec may ask for what it cannot know, and tells of what it leaves out.
	spec func(*conversion, *server) v1alpha1.MCPServerSpec
}

var ufoServers = []ufoServer{
	{"linux", []string{"BashExecutor"}, []mcpfile.Type{mcpfile.HTTP, mcpfile.Local}, (*conversion).addressOf, (*conversion).linux},
	{"mobile", []string{mobileData, mobileActions}, []mcpfile.Type{mcpfile.HTTP}, (*conversion).phoneOf, (*conversion).mobile},
	{"hardware", []string{"HardwareCollector", "HardwareExecutor"}, []mcpfile.Type{mcpfile.HTTP}, (*conversion).addressOf, (*conversion).hardware},
	{"desktop", render.DesktopType.Parts.Names(), []mcpfile.Type{mcpfile.Local}, (*conversion).desktopOf, (*conversion).desktop},
}

func recognise(entry *mcpfile.Server) *ufoServer {
	for i, known := range ufoServers {
		named := slices.ContainsFunc(known.namespaces, func(name string) bool { return strings.EqualFold(name, entry.Namespace) })
		if named && !entry.Listed && slices.Contains(known.types, entry.Type) {
			return &ufoServers[i]
		}
	}
	return nil
}

func (*conversion) addressOf(entry *mcpfile.Server) string { return byAddress(entry) }

func byAddress(entry *mcpfile.Server) string {
	return definition(&mcpfile.Server{URL: entry.URL, StartArgs: entry.StartArgs, Unavailable: entry.Unavailable})
}

var programName = regexp.MustCompile(`^\w[\w.+-]{0,63}$`)

func (c *conversion) linux(s *server) v1alpha1.MCPServerSpec {
	spec := v1alpha1.MCPServerSpec{Linux: &v1alpha1.LinuxServer{Access: v1alpha1.AccessReadOnly}}
	c.leaveOut(s, "the operator gives the server a token of its own", "auth", "headers", "ca_file", "secret_arguments")
	if s.Type != mcpfile.Local {
		c.leaveOut(s, "routers pass none to an http server", "start_args")
		c.notef(s.Server, "its commands will run in a pod of MCPServer %s; to keep them on their machine, add --url %s", s.name, quote(s.Namespace+"=URL"))
		return spec
	}
	if !c.plainArguments(s) {
		return spec
	}

	var opts linux.Options
	flags := pflag.NewFlagSet("start_args", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	opts.AddFlags(flags)
	if flags.Parse(s.StartArgs) != nil || flags.NArg() > 0 {
		c.faultf(s.Server, `its "start_args" are --access, --allow and --workspace, each with a value: change the file`)
	} else if err := opts.Validate(); err != nil {
		c.faultf(s.Server, "%v", err)
	}
	opts.Allow = append(opts.Allow, opts.Network...) // In a pod, an allowed program may use the network.
	if len(opts.Read) > 0 {
		c.notef(s.Server, "--read is left out, since a pod has none of this machine's files")
	}
	const maxAllow = 128
	spec.Linux.Allow = slices.Compact(slices.Sorted(slices.Values(opts.Allow)))
	c.within(s.Server, "the number of programs in --allow", len(spec.Linux.Allow), 0, maxAllow)
	for _, program := range spec.Linux.Allow {
		if !programName.MatchString(program) {
			c.faultf(s.Server, "an MCPServer allows programs by name alone: take the directory out of --allow %s", quote(program))
		}
	}
	if opts.Access == linux.Shell {
		spec.Linux.Access = v1alpha1.AccessShell
	}
	if opts.Access == linux.Shell && slices.ContainsFunc(s.entries, func(e *mcpfile.Server) bool { return e.Reset }) {
		c.pool(s, &spec)
		return spec
	}
	if opts.Workspace != "" {
		spec.Linux.Workspace = &v1alpha1.Workspace{Persistent: &v1alpha1.PersistentWorkspace{}}
		c.notef(s.Server, "its workspace will be a new, empty volume at /workspace")
	}
	c.notef(s.Server, "its commands will run in a pod of MCPServer %s", s.name)
	return spec
}

// pool keeps the promise of "reset" for a Shell, whose callers would otherwise share its files.
func (c *conversion) pool(s *server, spec *v1alpha1.MCPServerSpec) {
	spec.Pool = &v1alpha1.Pool{}
	spec.Linux.Workspace = &v1alpha1.Workspace{Ephemeral: &v1alpha1.EphemeralWorkspace{}}
	for _, entry := range s.entries {
		if entry.Reset {
			c.notef(entry, `"reset" makes MCPServer %s a pool: each computer gets a fresh pod with an empty workspace, `+
				"which is deleted with its files when the lease ends; its spec.pool sets how many, and for how long", s.name)
		} else {
			c.notef(entry, `where it has no "reset", a holder's computers share one further pod of the pool %s`, s.name)
		}
	}
}
