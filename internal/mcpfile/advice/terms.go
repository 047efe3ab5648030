package advice

import (
	"fmt"
	"strings"

	"github.com/saucer-mcp/saucer/internal/lazy"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

// The terms for an entry's own settings.
var (
	RaiseConnectTimeout = Term{`raise "connect_timeout"`, change("raise", "connectTimeout")}
	RaiseMaxConcurrency = Term{`raise "max_concurrency"`, change("raise", "maxConcurrency")}
	RemoveReset         = Term{`remove "reset"`, change("remove", "reset")}
	CheckTools          = Term{`check its "tools"`, change("check", "tools")}
	WaitLonger          = Term{`a longer "connect_timeout" waits longer`, change("to wait longer, raise", "connectTimeout")}
	Timeout             = Term{`its entry's "timeout"`, func(o *mcpfile.Origin) string {
		return `the "timeout" of ` + entry(o)
	}}
)

// The terms for how a server is reached.
var (
	CAFile       = Term{`"ca_file"`, func(o *mcpfile.Origin) string { return "the CA of " + server(o) }}
	SetCA        = Term{`for a private CA, set "ca_file"`, remote("for a private CA, set spec.remote.caSecretRef of %s")}
	RightAddress = Term{"name the right address in the file", remote("name the right address in spec.remote of %s")}
	CheckOAuth   = Term{`check "oauth"`, remote("check spec.remote.oauth of %s")}
	CheckPath    = Term{"check the path", remote("check the path in spec.remote of %s")}
	TryHTTP      = transport(mcpfile.HTTP)
)

// The terms for the whole file, and for the router's flags.
var (
	File          = Term{"the file", profile}
	MoreComputers = Term{"raise --max-computers", func(o *mcpfile.Origin) string {
		return `spread the computers over more pods, or remove "reset" from entries of ` + profile(o)
	}}
	CheckStateDir = Term{"check --state-dir", func(*mcpfile.Origin) string {
		return "check that the pod's volume saucer-router-state has room"
	}}
)

// Credentials is the next step for an entry whose server refuses them.
func Credentials(def *mcpfile.Server) string {
	verb := "check"
	if def.Auth == "" {
		verb = "set"
	}
	inFile := fmt.Sprintf(`%s "auth" in mcp.yaml line %d`, verb, def.Line)
	return Term{inFile, remote(verb + " spec.remote.tokenSecretRef or spec.remote.headers of %s")}.For(def.Origin)
}

// Authorize is the next step for an entry whose server wants another OAuth token than it got.
func Authorize(def *mcpfile.Server) string {
	if def.OAuth.ClientCredentials() {
		return CheckOAuth.For(def.Origin)
	}
	name := def.Namespace
	if !plainWord.MatchString(name) {
		name = "'" + strings.ReplaceAll(name, "'", `'\''`) + "'"
	}
	inFile := fmt.Sprintf(`it wants OAuth: run "saucer login %s", with --config unless the file is ./mcp.yaml`, name)
	return Term{inFile, remote("it wants OAuth: set spec.remote.oauth of %s")}.For(def.Origin)
}

var plainWord = lazy.Regexp(`^\w[\w.-]*$`)

func profile(o *mcpfile.Origin) string { return "ComputerProfile " + o.Profile }

func entry(o *mcpfile.Origin) string {
	if o.Entry == "" {
		return profile(o)
	}
	return "entry " + o.Entry + " in " + profile(o)
}

func server(o *mcpfile.Origin) string {
	switch {
	case o.Server != "":
		return "MCPServer " + o.Server
	case o.Entry != "":
		return "the MCPServers of " + entry(o)
	}
	return profile(o)
}

// seeStatus is the step where the setting is the operator's.
func seeStatus(o *mcpfile.Origin) string { return "see the status of " + server(o) }

func change(verb, field string) func(*mcpfile.Origin) string {
	return func(o *mcpfile.Origin) string {
		if o.Entry == "" {
			return seeStatus(o)
		}
		return fmt.Sprintf("%s %q of %s", verb, field, entry(o))
	}
}

// remote is for a setting that only a server outside has. The operator makes the others' addresses and credentials.
func remote(format string) func(*mcpfile.Origin) string {
	return func(o *mcpfile.Origin) string {
		if !o.Remote {
			return seeStatus(o)
		}
		return fmt.Sprintf(format, server(o))
	}
}

func transport(other mcpfile.Type) Term {
	return Term{
		fmt.Sprintf(`check the path, and whether the server needs "type: %s"`, other),
		remote(`check the path in spec.remote of %s, and whether it needs "transport: ` + string(other) + `"`),
	}
}
