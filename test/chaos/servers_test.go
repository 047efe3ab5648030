//go:build chaos

package chaos

import "slices"

// transport is how a server speaks.
type transport int

const (
	statelessHTTP transport = iota
	sessionHTTP
	sse
	stdio
)

// subject is a server, with what is done to it.
type subject struct {
	name      string
	transport transport
	gated     bool
	// secure is a gate with TLS. A leased server is a farm of devices.
	secure, leased bool
	// twin servers have one tool name between them.
	twin bool
	// reset gives each computer an instance. A lasting server never loses its counters by itself.
	reset, lasting bool
	// outages hold callers up, and are dealt far less often than answers.
	outages, answers []fault
}

// The twins, in the order of the file.
const (
	firstTwin  = "first"
	secondTwin = "second"
)

var (
	ofProcesses = []fault{dieBefore, dieAfter, stall, freeze}
	ofHosts     = []fault{cutBefore, cutAfter, silence, cutAll, kill, terminate, outage}
	ofFiles     = []fault{editLimit, rotate}
	ofCallers   = []fault{stallSending, stallReading}
	ofHTTP      = []fault{rateLimit, failListing}

	ofCables       = []fault{cutBefore, cutMidRequest, cutAfter, cutMidReply, silenceBefore, silence, silenceMidReply}
	ofCallerCables = []fault{dropBefore, dropAfter, dropMidReply}
	onTheWay       = slices.Concat(ofCables, ofCallerCables, []fault{dawdle})
	ofRouters      = []fault{dropAll, killRouter, stopRouter}
	ofPolicies     = []fault{closeAndOpen, replaceToken, removeCaller}
	// deadly are the faults that end a server or its gate.
	deadly = []fault{dieBefore, dieAfter, kill}

	inResults  = []fault{invalidBytes, echoInResult, echoInFailure}
	overStdio  = slices.Concat(inResults, []fault{echoInError})
	withStatus = []fault{statusWithID, statusEmpty, statusHTML}
	overHTTP   = slices.Concat(overStdio, withStatus)
)

var unrulySubjects = []subject{
	{
		name: "stateless", transport: statelessHTTP, answers: overHTTP,
		outages: slices.Concat(ofProcesses, ofHosts, ofFiles, ofHTTP, ofCallers),
	},
	{
		name: "sessions", transport: sessionHTTP, answers: overHTTP,
		outages: slices.Concat(ofProcesses, ofHosts, ofFiles, ofHTTP, []fault{forgetSession}),
	},
	{
		name: "sse", transport: sse, answers: slices.Concat(inResults, withStatus),
		outages: slices.Concat(ofProcesses, ofHosts, ofFiles, []fault{rateLimit, stallReading}),
	},
	// A child of the router has no connection to cut, and the router alone decides when it starts.
	{name: "stdio", transport: stdio, answers: overStdio, outages: slices.Concat(ofProcesses, ofFiles, ofCallers)},
	// A gate's child is given no credential.
	{
		name: "gated", transport: stdio, gated: true, answers: []fault{invalidBytes},
		outages: slices.Concat(ofProcesses, ofHosts, ofFiles),
	},
	{
		name: "gated-http", transport: sessionHTTP, gated: true, answers: overHTTP,
		outages: []fault{dieAfter, cutAfter, rateLimit},
	},

	{name: firstTwin, transport: statelessHTTP, twin: true, outages: []fault{kill, outage, rotate, failListing}},
	{name: secondTwin, transport: statelessHTTP, twin: true},

	{name: "shared", transport: sessionHTTP, lasting: true, answers: overHTTP, outages: slices.Concat(ofFiles, ofHTTP)},
	{
		name: "reset-lasting", transport: sessionHTTP, reset: true, lasting: true, answers: overHTTP,
		outages: slices.Concat(ofFiles, ofHTTP),
	},
	{
		name: "reset-sessions", transport: sessionHTTP, reset: true, answers: overHTTP,
		outages: []fault{dieBefore, dieAfter, freeze, cutAfter, cutAll, outage, forgetSession, rotate},
	},
	{
		name: "reset-stdio", transport: stdio, reset: true, answers: overStdio,
		outages: slices.Concat(ofProcesses, ofFiles),
	},
	{
		name: "reset-gated", transport: stdio, gated: true, reset: true, answers: []fault{invalidBytes},
		outages: []fault{dieBefore, dieAfter, freeze, cutAfter, cutAll, kill, terminate, rotate},
	},
}

// Of each gated kind, one server is spared, so that nothing excuses a failure, and one is killed.
var resumableSubjects = func() []subject {
	all := []subject{{name: "ungated", transport: statelessHTTP, answers: []fault{dawdle}, outages: []fault{killRouter}}}
	for t, name := range [...]string{statelessHTTP: "stateless", sessionHTTP: "sessions", sse: "sse", stdio: "stdio"} {
		spared := subject{name: "spared-" + name, transport: transport(t), gated: true, answers: onTheWay}
		killed := spared
		spared.outages = slices.Concat(ofRouters, []fault{cutAll})
		killed.name, killed.outages = "killed-"+name, slices.Concat(deadly, []fault{cutAll})
		all = append(all, spared, killed)
	}
	return all
}()

var guardedSubjects = []subject{
	{
		name: "secure-stateless", transport: statelessHTTP, gated: true, secure: true, answers: onTheWay,
		outages: slices.Concat(ofRouters, ofPolicies, []fault{cutAll}),
	},
	{
		name: "secure-sessions", transport: sessionHTTP, gated: true, secure: true, answers: onTheWay,
		outages: slices.Concat(ofPolicies, []fault{cutAll}),
	},
	{
		name: "secure-killed", transport: statelessHTTP, gated: true, secure: true, answers: onTheWay,
		outages: deadly,
	},
	{
		name: farm, transport: statelessHTTP, gated: true, secure: true, leased: true,
		answers: []fault{cutBefore, cutMidRequest, cutAfter, cutMidReply},
		outages: []fault{kill, cutAll, killBroker, silence, dawdle},
	},
}

var allSubjects = slices.Concat(unrulySubjects, resumableSubjects, guardedSubjects)

func subjectNamed(name string) subject {
	return allSubjects[slices.IndexFunc(allSubjects, func(s subject) bool { return s.name == name })]
}

// prefix comes before the name of the server's one tool.
func (s subject) prefix() string {
	if s.twin {
		return "twin_"
	}
	return s.name + "_"
}

// held is true of a server that only holders use.
func (s subject) held() bool { return s.reset || s.leased }

// computers are those that use the server.
func (s subject) computers() []request {
	switch {
	case s.reset:
		return holders
	case s.leased:
		return []request{{computer: "extra", door: batchDoor, lease: "extra", releases: true}}
	}
	return []request{{door: batchDoor}}
}
