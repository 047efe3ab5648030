package fleet

import (
	"fmt"
	"slices"
	"strings"
)

const serversPerProfile = 5

// variety is one type of server. In its spec, {name} and {ip} stand for values that no other server has.
type variety struct {
	spec string
	// share is how many of every 40 servers are of this type.
	share int
	// remote is true for a server without pods, pooled for one whose pods the broker hands out.
	remote, pooled bool
	// warm is its pool's number of pods, and keys that of its Secrets beside the two for tokens.
	warm, keys int
}

const ownImage = `image: "registry.test/team/{name}:1.2.3"`

var varieties = []variety{
	{share: 10, spec: `linux: {` + ownImage + `}`},
	{share: 4, spec: `linux: {access: Shell, workspace: {ephemeral: {sizeLimit: 1Gi}}}`},
	{share: 2, spec: `linux: {access: Shell, ` + ownImage + `, workspace: {persistent: {}}}`},
	{share: 8, spec: `container: {` + ownImage + `, port: 3000}`},
	{share: 6, spec: `container: {` + ownImage + `, transport: stdio, command: [serve, --name, {name}]}`},
	{share: 2, spec: `desktop: {}`},
	{share: 1, spec: `mobile: {address: {ip}}`, keys: 1},
	{share: 1, spec: `hardware: {vnc: {address: {ip}, passwordSecretRef: {name: {name}, key: token}}}`},
	{share: 1, spec: `container: {` + ownImage + `}, pool: {warm: 1, max: 5}`, pooled: true, warm: 1},
	{share: 1, spec: `linux: {` + ownImage + `}, sleepAfter: 15m`, pooled: true},
	{share: 4, spec: `remote: {url: "https://{name}.test/mcp", tokenSecretRef: {name: {name}}}`, remote: true},
}

// server is the one with that number in a fleet.
type server int

func (s server) name() string { return fmt.Sprint("server-", int(s)) }

// variety takes steps of 7 through the 40, so that each profile gets several types.
func (s server) variety() variety {
	place := int(s) * 7 % 40
	return varieties[slices.IndexFunc(varieties, func(v variety) bool {
		place -= v.share
		return place < 0
	})]
}

// spec gives each server with pods a variable and an egress rule of its own, half of them a Secret and a third an overlay.
func (s server) spec() string {
	spec := s.variety().spec
	if !s.variety().remote {
		env := `{name: TENANT, value: {name}}`
		if s%2 == 0 {
			env += `, {name: API_KEY, valueFrom: {secretKeyRef: {name: {name}, key: token}}}`
		}
		spec += `, env: [` + env + `], egress: [{cidr: {ip}/32, ports: [{port: 5432}]}]`
		if s%3 == 0 {
			spec += `, podTemplate: {metadata: {labels: {cost-center: {name}}}, spec: {nodeSelector: {team: {name}},
				tolerations: [{key: dedicated, value: {name}, effect: NoSchedule}]}}`
		}
	}
	ip := fmt.Sprintf("10.1.%d.%d", s/250, s%250+1)
	return strings.NewReplacer("{name}", s.name(), "{ip}", ip, "\n", "", "\t", " ").Replace("{" + spec + "}")
}

// readsSecret reports whether the spec names a user's Secret, which has the server's name.
func (s server) readsSecret() bool { return strings.Contains(s.spec(), "Ref: {name: "+s.name()) }

// profileSpec has an agent for each server, and if asked a rule.
func profileSpec(servers []server, withRule bool) string {
	const agent = `{name: %[1]s, roots: [{name: default, action: [{name: Tools, serverRef: {name: %[1]s}}]}]}`
	var agents []string
	for _, s := range servers {
		agents = append(agents, fmt.Sprintf(agent, s.name()))
	}
	spec := "agents: [" + strings.Join(agents, ", ") + "]"
	if withRule {
		spec += fmt.Sprintf(`, rules: [{when: 'agent == "%s" && tool == "execute_command"', action: Deny}]`, servers[0].name())
	}
	return "{" + spec + "}"
}
