package render

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

// Destinations are what a profile's routers or its sidecars connect to.
type Destinations struct {
	// Servers are those whose pods they call, also where a broker names the pod.
	Servers []Server
	// Broker is true where they use a pool or a farm.
	Broker bool
	// URLs are those of remote servers and their token endpoints, issuers, a collector of traces and an Agent
	// Server, or of their proxy.
	URLs []string
}

// Paths are all the connections that a profile leads to.
type Paths struct {
	Routers, Sidecars Destinations
	// Services holds those that the URLs name.
	Services Services
}

// AddServer adds a server that runs in pods, and that the profile names in a serverRef.
func (p *Paths) AddServer(profile *v1alpha1.ComputerProfile, server *v1alpha1.MCPServer) {
	own := ServerOf(server)
	p.Sidecars.add(own, own.IsPooled())
	shared, dedicated := Uses(profile, server)
	if shared {
		p.Routers.add(own, own.IsPooled())
	}
	if dedicated {
		p.Routers.add(DedicatedOf(profile, server), false)
	}
}

// AddFarm adds the devices of a serverSelector.
func (p *Paths) AddFarm(members Members) {
	for _, device := range members.Devices {
		p.Routers.add(ServerOf(device), true)
		p.Sidecars.add(ServerOf(device), true)
	}
}

// AddURL adds what both routers and sidecars connect to.
func (p *Paths) AddURL(address string) {
	p.Routers.URLs = append(p.Routers.URLs, address)
	p.Sidecars.URLs = append(p.Sidecars.URLs, address)
}

func (d *Destinations) add(server Server, brokered bool) {
	d.Servers = append(d.Servers, server)
	d.Broker = d.Broker || brokered
}

// ProfilePolicies are those of a profile: its routers' own, one for its labelled pods if it has a network, and those
// that admit both to servers which have one.
func (n Network) ProfilePolicies(profile *v1alpha1.ComputerProfile, paths Paths) []*networkingv1.NetworkPolicy {
	policies := n.accessPolicies(profile, paths)
	network := profile.Spec.Network
	if network != nil {
		sidecars := profilePolicy(profile, v1alpha1.SidecarPolicyName(profile.Name), labelledPods(profile))
		limitEgress(sidecars, paths.Sidecars.egress(profile, paths.Services))
		policies = append(policies, n.meshed(sidecars))
	}
	if profile.Spec.Router == nil {
		return policies
	}
	routers := RoutersOf(profile).NetworkPolicy()
	if network != nil {
		routers.Spec.Ingress[0].From = append(n.operator(), sources(network.Ingress)...)
		limitEgress(routers, paths.Routers.egress(profile, paths.Services))
	}
	return append(policies, n.meshed(routers))
}

func (d Destinations) egress(
	profile *v1alpha1.ComputerProfile, services Services,
) []networkingv1.NetworkPolicyEgressRule {
	network := profile.Spec.Network
	var needed []networkingv1.NetworkPolicyEgressRule
	for _, gates := range byPorts(d.Servers) {
		needed = append(needed, podsRule(*gates.pods().PodSelector, gates.ports...))
	}
	if d.Broker {
		needed = append(needed, brokerRule(profile.Namespace))
	}
	return slices.Concat(
		generalEgress(&network.Network), needed, services.rulesFor(d.URLs), userRules(network.Egress))
}

// accessPolicies select only pods whose ingress their server's policy limits already, so they close nothing.
func (n Network) accessPolicies(profile *v1alpha1.ComputerProfile, paths Paths) []*networkingv1.NetworkPolicy {
	admitsAll := func(s Server) bool { return s.Spec.Network == nil }
	narrowed := slices.DeleteFunc(slices.Clone(paths.Sidecars.Servers), admitsAll)
	callers := []networkingv1.NetworkPolicyPeer{labelledPods(profile)}
	if profile.Spec.Router != nil {
		callers = append(callers, podsWith(v1alpha1.RouterLabel, v1alpha1.RouterID(profile.Name)))
	}
	var policies []*networkingv1.NetworkPolicy
	for _, gates := range byPorts(narrowed) {
		policy := profilePolicy(profile, v1alpha1.AccessPolicyName(profile.Name, gates.name), gates.pods())
		policy.Spec.PolicyTypes = []networkingv1.PolicyType{networkingv1.PolicyTypeIngress}
		policy.Spec.Ingress = []networkingv1.NetworkPolicyIngressRule{{From: callers, Ports: tcpPorts(gates.ports...)}}
		policies = append(policies, n.tunnelled(policy))
	}
	return policies
}

func labelledPods(profile *v1alpha1.ComputerProfile) networkingv1.NetworkPolicyPeer {
	return podsWith(v1alpha1.ProfileLabel, profile.Name)
}

func profilePolicy(
	profile *v1alpha1.ComputerProfile, name string, pods networkingv1.NetworkPolicyPeer,
) *networkingv1.NetworkPolicy {
	return &networkingv1.NetworkPolicy{
		ObjectMeta: metav1.ObjectMeta{
			Name: name, Namespace: profile.Namespace, Labels: map[string]string{ManagedByLabel: ManagedBy},
			OwnerReferences: controlledBy(v1alpha1.ComputerProfileKind, profile),
		},
		Spec: networkingv1.NetworkPolicySpec{PodSelector: *pods.PodSelector},
	}
}

// likeGates are the servers whose gates have the same ports. One rule for unlike gates would open a port behind which
// one of the servers itself listens.
type likeGates struct {
	name  string
	ports []int32
	ids   []string
}

func (g likeGates) pods() networkingv1.NetworkPolicyPeer {
	return podsWith(v1alpha1.ServerLabel, slices.Compact(slices.Sorted(slices.Values(g.ids)))...)
}

func byPorts(servers []Server) []likeGates {
	groups := map[string]likeGates{}
	for _, server := range servers {
		ports := server.gatePorts()
		name := strings.ReplaceAll(strings.Trim(fmt.Sprint(ports), "[]"), " ", "-")
		groups[name] = likeGates{name, ports, append(groups[name].ids, server.ID)}
	}
	return slices.SortedFunc(maps.Values(groups), func(a, b likeGates) int { return strings.Compare(a.name, b.name) })
}

// EntryAt returns the entry with a serverRef or a serverSelector that is at a place of the profile's file.
func EntryAt(profile *v1alpha1.ComputerProfile, place mcpfile.Place) (v1alpha1.Entry, bool) {
	for at, entry := range references(profile) {
		if at == place {
			return entry, true
		}
	}
	return v1alpha1.Entry{}, false
}
