package controllers

import (
	"fmt"
	"iter"
	"regexp"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

// routedAgent is what a router says of one agent's servers.
type routedAgent struct {
	Name  string `json:"name"`
	Roots []struct {
		Name    string `json:"name"`
		Servers []struct {
			Namespace string           `json:"namespace"`
			Category  mcpfile.Category `json:"tool_type"`
			Type      mcpfile.Type     `json:"type"`
			State     string           `json:"state"`
			Cause     reachCause       `json:"last_error"`
		} `json:"servers"`
	} `json:"roots"`
}

// failures yields the entries that a router tries to connect to, and has no connection to.
func failures(agents []routedAgent) iter.Seq2[mcpfile.Place, reachCause] {
	return func(yield func(mcpfile.Place, reachCause) bool) {
		for _, agent := range agents {
			for _, root := range agent.Roots {
				for _, server := range root.Servers {
					place := mcpfile.Place{
						Agent: agent.Name, Root: root.Name, Category: server.Category, Namespace: server.Namespace,
					}
					if (server.State == "down" || server.State == "connecting") && !yield(place, server.Cause) {
						return
					}
				}
			}
		}
	}
}

// reachesAll reports whether a router has a connection to each of its servers.
func reachesAll(agents []routedAgent) bool {
	for _, agent := range agents {
		for _, root := range agent.Roots {
			for _, server := range root.Servers {
				if server.Type != mcpfile.Local && server.State != "ready" && server.State != "busy" {
					return false
				}
			}
		}
	}
	return true
}

// reachCause is the kind of a router's error. The error itself stays out of status: it changes from one attempt to the
// next, and may quote a server, or a URL from a Secret.
type reachCause int

const (
	noAnswer reachCause = iota
	noConnection
	noName
	untrusted
	refused
	wantsOAuth
	clientRefused
	noToken
)

// causePatterns are in the order in which they are tried.
var causePatterns = []struct {
	cause   reachCause
	pattern *regexp.Regexp
}{
	{wantsOAuth, regexp.MustCompile(`it wants OAuth: `)},
	{clientRefused, regexp.MustCompile(`check (spec\.remote\.oauth|"oauth")`)},
	{noToken, regexp.MustCompile(`no token for `)},
	{refused, regexp.MustCompile(`\b40[13] from `)},
	{untrusted, regexp.MustCompile(`cannot trust `)},
	{noName, regexp.MustCompile(`no such host`)},
	{noConnection, regexp.MustCompile(`cannot connect to `)},
}

// UnmarshalText keeps only the kind of an error.
func (c *reachCause) UnmarshalText(text []byte) error {
	for _, known := range causePatterns {
		if known.pattern.Match(text) {
			*c = known.cause
			break
		}
	}
	return nil
}

// explain says what happens to a router, and what to do.
func (c reachCause) explain(profile *v1alpha1.ComputerProfile, pod string) string {
	what := "gets no answer in MCP"
	switch c {
	case noConnection:
		what = "cannot connect to it: if the namespace denies by default, set spec.network"
		if profile.Spec.Network != nil {
			what = "cannot connect to it: check its address, and open what lies between under spec.network.egress"
		}
	case noName:
		what = "cannot find its name in DNS"
	case untrusted:
		what = "does not trust its certificate: check its CA"
	case refused:
		what = "is refused by it: check its token"
	case wantsOAuth:
		what = "is asked for OAuth: set spec.remote.oauth"
	case clientRefused:
		what = "gets no OAuth token that it accepts: check spec.remote.oauth and the client's Secret"
	case noToken:
		what = "fails to get an OAuth token for it: check that it and its provider are up, and their addresses and CA"
		if profile.Spec.Network != nil {
			what += "; spec.network opens the way to a provider only if spec.remote.oauth.tokenURL names it"
		}
	case noAnswer:
	}
	return fmt.Sprintf("router %s %s (the error is in that pod's log)", pod, what)
}
