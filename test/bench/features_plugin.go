package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
)

// withoutRouter is the profile for which the plugin runs a router of its own. Its server is the bridge's gate.
const withoutRouter = "bare"

// findPlugin looks beside the router's binary, where make puts the plugin and envtest.
func (l *lab) findPlugin() (err error) {
	if l.bin, err = filepath.Abs(filepath.Dir(l.saucer)); err != nil {
		return err
	}
	l.kubectl = filepath.Join(l.bin, "envtest", "kubectl")
	for _, program := range []string{l.kubectl, filepath.Join(l.bin, "kubectl-saucer")} {
		if _, err := os.Stat(program); err != nil {
			return fmt.Errorf(`%w: "make bench" puts it there`, err)
		}
	}
	return nil
}

// addProfile has the cluster lead to a "router" or a "gate".
func (l *lab) addProfile(name, kind, address, token string) {
	l.profiles = append(l.profiles, name, kind, address, token)
}

// startCluster opens the plugin's doors, through a real API server and kubectl.
func (l *lab) startCluster(ctx context.Context) error {
	cluster, buildErr := l.build(ctx, "cmd/kubectl-saucer/internal/forward/forwardtest/cluster")
	crds, err := filepath.Abs("config/crd/bases")
	if err := cmp.Or(buildErr, err); err != nil {
		return err
	}
	if _, err := l.said(append([]string{cluster, filepath.Dir(l.kubectl), crds}, l.profiles...)...); err != nil {
		return fmt.Errorf("start the API server: %w", err)
	}
	for profile, doors := range map[string]map[string]door{plainRouter: l.plain, ruledRouter: l.ruled} {
		doors[plugin] = l.pluginDoor(profile)
		doors[pluginStdio], err = l.mcpOverStdio(l.kubectl, "saucer", "connect", profile, "--lease", heldLease)
		if err != nil {
			return fmt.Errorf("kubectl saucer connect: %w", err)
		}
	}
	return nil
}

func (l *lab) pluginDoor(profile string) door {
	return terminalDoor("--entry", func(ctx context.Context, subcommand string, words ...string) ([]byte, error) {
		return l.output(ctx, nil, append([]string{l.kubectl, "saucer", subcommand, profile}, words...)...)
	})
}

// smallKubectl is the least that a user of kubectl waits for: one object, with the discovery in its cache.
func (l *lab) smallKubectl(ctx context.Context) *runner {
	return l.starting(ctx, "`kubectl get`", l.kubectl, "get", "computerprofiles.saucer.dev", plainRouter, "-o", "name")
}
