// Package approving reaches the routers and sidecars of a profile for a person who approves or watches, and keeps
// that person's token from any pod in which something else could get it.
package approving

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/cmd/kubectl-saucer/internal/cluster"
	"github.com/saucer-mcp/saucer/internal/cli/terminal"
)

// Options choose the pods, and the token.
type Options struct {
	Credential
	// Pod, if set, is the only one to be asked.
	Pod string
	// Trusted are the pods whose other containers may see the token.
	Trusted []string
}

// Approver is one person at one profile.
type Approver struct {
	pods  Pods
	only  string
	token *Token
}

// New finds the profile and the token. Without a name, it takes the only profile that has a rule which asks.
func New(ctx context.Context, c *cluster.Cluster, name string, opts Options) (*Approver, error) {
	profile, err := chooseProfile(ctx, c, name)
	if err != nil {
		return nil, err
	}
	token, err := opts.Hold(ctx, c, profile)
	if err != nil {
		return nil, err
	}
	return &Approver{pods: Pods{Cluster: c, Profile: profile, Trusted: opts.Trusted}, only: opts.Pod, token: token}, nil
}

// chooseProfile never takes several, whose pods would all get one profile's token.
func chooseProfile(ctx context.Context, c *cluster.Cluster, name string) (*v1alpha1.ComputerProfile, error) {
	if name != "" {
		return c.Profile(ctx, name)
	}
	profiles, err := c.Profiles(ctx)
	if err != nil {
		return nil, err
	}
	asks := func(rule v1alpha1.Rule) bool { return len(rule.Approvers) > 0 }
	var names []string
	var chosen *v1alpha1.ComputerProfile
	for i, profile := range profiles {
		if slices.ContainsFunc(profile.Spec.Rules, asks) {
			names = append(names, profile.Name)
			chosen = &profiles[i]
		}
	}
	switch len(names) {
	case 0:
		return nil, terminal.Usagef("no ComputerProfile in namespace %s has a rule that asks: choose another with -n", c.Namespace)
	case 1:
		return chosen, nil
	}
	return nil, terminal.Usagef("name a profile: %s", strings.Join(names, " or "))
}

// Desks returns the routers that run now. Beside them, an error names the pods that must not be asked.
func (a *Approver) Desks(ctx context.Context) ([]terminal.Desk, error) {
	pods, err := a.pods.List(ctx)
	if err != nil {
		return nil, err
	}
	var desks []terminal.Desk
	var passed []error
	for _, pod := range pods {
		if a.only != "" && pod.Name != a.only {
			continue
		}
		switch client, err := a.pods.Client(ctx, &pod, a.token); {
		case errors.Is(err, errOutdated): // No command can wait there.
		case err != nil:
			passed = append(passed, fmt.Errorf("pod %s was not asked: %w", pod.Name, err))
		case client != nil:
			desks = append(desks, terminal.Desk{Pod: pod.Name, Client: client})
		}
	}
	if a.only != "" && len(desks)+len(passed) == 0 {
		return nil, terminal.Usagef("no router of ComputerProfile %s runs in a pod %q", a.pods.Profile.Name, a.only)
	}
	return desks, errors.Join(passed...)
}
