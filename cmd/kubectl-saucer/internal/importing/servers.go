package importing

import (
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/mcpfile/credential"
)

// server is one definition, and the entries that have it. It embeds the first of them.
type server struct {
	*mcpfile.Server
	entries []*mcpfile.Server
	// known is set for one of UFO's own.
	known *ufoServer

	// Its entries become local, or refer to the MCPServer of that name.
	local  *v1alpha1.LocalServer
	name   string
	secret *Secret
	// isDesktop is true where that MCPServer is a desktop, whose tools an entry's name picks.
	isDesktop bool
}

// gather finds the file's servers, in its order, but for those that are skipped.
func (c *conversion) gather(file *mcpfile.File) []*server {
	var servers []*server
	byKey, paired := map[string]*server{}, pairedPrograms(file)
	counted := map[[2]string]bool{}
	hasDesktop := c.hasDesktop(file)
	for entry := range file.Entries() {
		if entry.Listed && entry.Unavailable == mcpfile.Disabled {
			c.answer(Skip, byLine(entry), entry.Namespace)
			c.notef(entry, "it is left out, since %s", entry.Unavailable)
			continue
		}
		key, known := definition(entry), recognise(entry)
		if readsRouterFiles(entry, hasDesktop) {
			known = nil
		}
		switch {
		case known != nil:
			key = known.name + " " + known.identity(c, entry)
		case entry.Type == mcpfile.Local, entry.Type == mcpfile.Stdio && !paired[key]:
			key += entry.Namespace // To a router, two names for one program are two processes.
		}
		if use := [2]string{entry.Namespace, key}; !counted[use] {
			counted[use] = true
			c.definitions[entry.Namespace]++
		}
		if _, skipped := c.answer(Skip, byLine(entry), entry.Namespace); skipped {
			c.notef(entry, "it is left out, as --skip says")
			continue
		}
		if byKey[key] == nil {
			byKey[key] = &server{Server: entry, known: known}
			servers = append(servers, byKey[key])
		}
		s := byKey[key]
		if s.entries, c.servers[entry] = append(s.entries, entry), s; entry.Type == mcpfile.Stdio && entry.Namespace != s.Namespace {
			c.notef(entry, "it will share its process with %q, since the two are one server under both categories", s.Namespace)
		}
	}
	return servers
}

// definition leaves out what a profile's entry holds. Maps print in sorted order.
func definition(e *mcpfile.Server) string {
	return fmt.Sprintf("%q %q %q %q %q %#v", []string{string(e.Type), e.URL, e.Auth, e.CAFile, e.Command, e.Cwd, e.Unavailable},
		e.StartArgs, e.Headers, e.Env, e.SecretArguments, e.OAuth)
}

// pairedPrograms finds the definitions under both categories of a root. They must stay one server,
// or data_collection would get the tools that act.
func pairedPrograms(file *mcpfile.File) map[string]bool {
	paired := map[string]bool{}
	for _, agent := range file.Agents {
		for _, root := range agent.Roots {
			observes := map[string]bool{}
			for _, entry := range root.DataCollection {
				observes[definition(&entry)] = true
			}
			for _, entry := range root.Action {
				if key := definition(&entry); observes[key] {
					paired[key] = true
				}
			}
		}
	}
	return paired
}

// define decides what a server becomes. An answer wins over what would be chosen without it.
func (c *conversion) define(s *server) {
	image, address := c.answerFor(Image, s), c.answerFor(URL, s)
	if s.Type == mcpfile.Local && s.known == nil && image+address == "" {
		c.local(s)
		return
	}
	name := label(s.Namespace, "server")
	if s.known != nil && len(s.known.namespaces) > 1 && image+address == "" {
		name = s.known.name
	}
	s.name = c.names.claim(c.Name+"-"+name, maxLabel)
	s.secret = &Secret{Name: s.name + "-credentials", Namespace: c.Namespace}

	var spec v1alpha1.MCPServerSpec
	switch {
	case image != "" && address != "":
		c.faultf(s.Server, "it has both --image and --url: give only one")
	case address != "":
		spec = c.moved(s, address)
	case image != "" && s.Listed && isLaunched(s.Server):
		spec = c.launched(s, image)
	case image != "":
		spec = c.container(s, image)
	case s.known != nil:
		spec = s.known.spec(c, s)
	case s.URL == "" && s.Command == "":
		c.askAbout(s, "is marked unavailable, and has no address", URL)
	case s.Type == mcpfile.Stdio:
		var found bool
		if spec, found = c.propose(s); !found {
			c.askAbout(s, "is a program, and a pod needs an image that holds it", Image)
		}
	default:
		spec = c.remoteOrAsk(s)
	}
	if s.Listed && s.Unavailable != "" {
		c.notef(s.Server, "%s", s.Unavailable)
	}
	if s.Unavailable != "" {
		spec.Suspend = true
		c.notef(s.Server, "it is marked unavailable, so MCPServer %s is suspended", s.name)
	}
	c.Servers = append(c.Servers, &v1alpha1.MCPServer{TypeMeta: typeMeta(v1alpha1.MCPServerKind), ObjectMeta: c.meta(s.name), Spec: spec})
	if len(s.secret.Keys) > 0 {
		c.Secrets = append(c.Secrets, s.secret)
	}
}

func (c *conversion) remoteOrAsk(s *server) v1alpha1.MCPServerSpec {
	if onLoopback(s.URL) {
		c.askAbout(s, "is on loopback, which means nothing in a cluster", Image, URL)
		return v1alpha1.MCPServerSpec{}
	}
	return c.remote(s, s.URL, `"url"`)
}

// origin is the part of a URL that says which machine is meant.
var origin = regexp.MustCompile(`^[^/]*//[^/?#]*`)

func onLoopback(address string) bool {
	u, err := url.Parse(origin.FindString(mcpfile.SplitDeferred(address)[0]))
	return err == nil && mcpfile.IsLoopback(u.Hostname())
}

func (c *conversion) local(s *server) {
	const maxStartArgs, maxStartArg = 64, 4096
	s.local = &v1alpha1.LocalServer{StartArgs: s.StartArgs}
	switch {
	case s.Unavailable != "":
		c.askAbout(s, "is marked unavailable, which a local entry of a profile cannot be")
	case len(s.SecretArguments) > 0:
		c.askAbout(s, `has "secret_arguments", which only a remote server can have`, URL)
	case !c.plainArguments(s):
	case isPDFReader(s.Server):
		c.notef(s.Server, "it stays local, and reads only its router's files: lend a sidecar a volume with the annotation %s", v1alpha1.RouterVolumesAnnotation)
	case !strings.EqualFold(s.Namespace, "ConstellationEditor"):
		c.notef(s.Server, "it stays local, and works only with a router whose build has it")
	}
	c.within(s.Server, `the number of "start_args"`, len(s.StartArgs), 0, maxStartArgs)
	for _, arg := range s.StartArgs {
		c.within(s.Server, `the length of one of "start_args"`, len(arg), 0, maxStartArg)
	}
}

// plainArguments asks about the start_args of a server for which no Secret can stand in.
func (c *conversion) plainArguments(s *server) bool {
	before := len(c.Questions)
	for i, arg := range s.StartArgs {
		parts := mcpfile.SplitDeferred(arg)
		if credential.InArgument(s.StartArgs, i) {
			c.askAbout(s, fmt.Sprintf(`may have a credential as item %d of "start_args", for which a profile has no reference`, i+1))
		} else if len(parts) > 1 {
			variable := mcpfile.Use{Reference: parts[1]}.Variable()
			c.ask(Question{variable, fmt.Sprintf(`%s:%d: "start_args" uses the variable %s, and a resource needs its value`, c.path, s.Line, variable), []Flag{Set}, nil})
		}
	}
	return len(c.Questions) == before
}

// leaveOut tells of each of those keys that one of the server's entries has.
func (c *conversion) leaveOut(s *server, why string, keys ...string) {
	for _, e := range s.entries {
		has := map[string]bool{
			"auth": e.Auth != "", "headers": len(e.Headers) > 0, "ca_file": e.CAFile != "", "secret_arguments": len(e.SecretArguments) > 0,
			"command": e.Command != "", "start_args": len(e.StartArgs) > 0, "env": len(e.Env) > 0, "cwd": e.Cwd != "",
			"oauth": e.OAuth != nil,
		}
		for _, key := range keys {
			if has[key] {
				c.notef(e, "%q is left out: %s", key, why)
			}
		}
	}
}

func sortedNames(table map[string]string) []string { return slices.Sorted(maps.Keys(table)) }
