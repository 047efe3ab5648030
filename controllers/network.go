package controllers

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/controllers/render"
)

// serviceRecheck is how often a user's Service is read again, since no watch shows it.
const serviceRecheck = 30 * time.Second

// convergeNetwork writes the NetworkPolicies of a profile, whose agents and targets are those of the file in force.
func (p *pass) convergeNetwork(
	ctx context.Context, profile *v1alpha1.ComputerProfile, targets map[string]render.Target,
) error {
	paths, err := p.pathsToServers(ctx, profile, targets)
	if err != nil {
		return err
	}
	if profile.Spec.Network != nil {
		p.addOthers(&paths, profile)
		if paths.Services, err = p.servicesAt(ctx, paths.Routers.URLs); err != nil {
			return err
		}
	}
	for _, policy := range p.network.ProfilePolicies(profile, paths) {
		if _, err := ensure(ctx, p, policy); err != nil {
			return err
		}
	}
	return nil
}

// pathsToServers returns the paths to the servers and the farms that a profile's agents name.
func (p *pass) pathsToServers(
	ctx context.Context, profile *v1alpha1.ComputerProfile, targets map[string]render.Target,
) (render.Paths, error) {
	var paths render.Paths
	for _, name := range render.ServerNames(profile) {
		switch target := targets[name]; {
		case target.Server == nil:
		case target.Server.Spec.Remote != nil:
			paths.AddURL(p.proxy.Via(target.Shared.URL))
			if provider := target.Shared.TokenURL(); provider != "" {
				paths.AddURL(p.proxy.Via(provider))
			}
		default:
			paths.AddServer(profile, target.Server)
		}
	}
	for _, farm := range render.FarmsOf(profile) {
		members, err := p.membersOf(ctx, farm)
		if err != nil {
			return paths, fmt.Errorf("serverSelector %q: %w", farm.Selector, err)
		}
		paths.AddFarm(members)
	}
	return paths, nil
}

// addOthers adds the paths to all that a router uses besides servers.
func (p *pass) addOthers(paths *render.Paths, profile *v1alpha1.ComputerProfile) {
	for _, variable := range p.routerEnv {
		if variable.Name == "OTEL_EXPORTER_OTLP_ENDPOINT" || variable.Name == "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT" {
			paths.AddURL(p.proxy.Via(variable.Value))
		}
	}
	for _, caller := range profile.Spec.Callers {
		if caller.OIDC != nil {
			paths.AddURL(p.proxy.Via(caller.OIDC.Issuer))
		}
	}
	if router := profile.Spec.Router; router != nil && router.AgentServer != nil {
		paths.Routers.URLs = append(paths.Routers.URLs, p.proxy.Via(router.AgentServer.URL))
	}
}

// servicesAt reads the Services that some URLs name. One in a namespace that the operator does not serve stays unknown.
func (p *pass) servicesAt(ctx context.Context, addresses []string) (render.Services, error) {
	services := render.Services{}
	for _, address := range addresses {
		key, named := render.ServiceNamedBy(address, p.owner.GetNamespace())
		if _, done := services[address]; done || !named {
			continue
		}
		service, err := get[corev1.Service](ctx, p.live, key)
		if err != nil && !apierrors.IsForbidden(err) {
			return nil, fmt.Errorf("read Service %s: %w", key, err)
		}
		services[address] = service
		p.lookAgainIn(serviceRecheck)
	}
	return services, nil
}

// ensureServerPolicy writes the NetworkPolicy of a server's pods.
func (p *pass) ensureServerPolicy(ctx context.Context, server render.Server) error {
	services, err := p.servicesAt(ctx, server.Proxies())
	if err == nil {
		_, err = ensure(ctx, p, p.network.ServerPolicy(server, services))
	}
	return err
}

// ensureBrokerPolicy writes the NetworkPolicy of a broker, which follows those of its users.
func (p *pass) ensureBrokerPolicy(ctx context.Context, broker render.Broker, use brokerUse) error {
	var (
		servers  []*v1alpha1.Network
		profiles []*v1alpha1.ProfileNetwork
	)
	for i := range use.pooled {
		servers = append(servers, use.pooled[i].Spec.Network)
	}
	for _, user := range use.users {
		if user.Kind != v1alpha1.ComputerProfileKind {
			continue
		}
		profile, err := get[v1alpha1.ComputerProfile](ctx, p.client, p.key(user.Name))
		if err != nil {
			return err
		}
		if profile != nil {
			profiles = append(profiles, profile.Spec.Network)
		}
	}
	_, err := ensure(ctx, p, p.network.BrokerPolicy(broker, servers, profiles))
	return err
}
