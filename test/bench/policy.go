package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/saucer-mcp/saucer/internal/router/callers/callerstest"
	"github.com/saucer-mcp/saucer/internal/router/policy"
)

// conditions are ten rules. None matches the benchmark's calls, so each call goes through all, and four read its arguments.
var conditions = []string{
	`tool == "workspace_write" && caller.name == "ci"`,
	`tool == "execute_command" && arguments.command.contains("deploy")`,
	`server == "Production" && !("ops" in caller.groups)`,
	`category == "action" && "system:serviceaccounts:guests" in caller.groups`,
	`tool.startsWith("delete_") || tool.endsWith("_all")`,
	`agent != "Bench" || root != "default"`,
	`tool == "echo" && arguments.text.contains("` + forbiddenText + `")`,
	`has(arguments.path) && arguments.path.startsWith("/etc/")`,
	`tool == "echo" && arguments.text.matches("^rm +-[a-z]*r")`,
	`tool == "echo" && arguments.pad > 100000000`,
}

const forbiddenText = "forbidden"

// writePolicy returns the path of a policy with the conditions, and the token of a ServiceAccount that it admits.
func (r *rig) writePolicy() (path, token string, err error) {
	cluster := callerstest.NewCluster("saucer.dev/bench/bench")
	file := policy.File{
		Cluster: &cluster.Cluster,
		Callers: []policy.Caller{{Name: "ci", ServiceAccounts: []policy.ServiceAccount{{Namespace: "ci", Name: "runner"}}}},
	}
	for _, when := range conditions {
		file.Rules = append(file.Rules, policy.Rule{When: when, Action: policy.Deny, Message: "ruled out"})
	}
	text, err := policy.Marshal(file)
	if err != nil {
		return "", "", err
	}
	// The folder is its own, since the router watches it.
	dir, err := os.MkdirTemp(r.dir, "")
	if err != nil {
		return "", "", err
	}
	path = filepath.Join(dir, "policy.yaml")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		return "", "", err
	}
	claims := cluster.Claims("ci", "runner", "runner-5d8f7c9b6d-x2k4q")
	claims["exp"] = time.Now().Add(24 * time.Hour).Unix()
	return path, cluster.Sign(claims), nil
}

// startRuled adds to each door its twin with a policy, which is called with a ServiceAccount's token.
func (r *rig) startRuled(ctx context.Context) error {
	path, token, err := r.writePolicy()
	if err != nil {
		return err
	}
	for _, door := range r.doors {
		name := door.name + ", ten rules"
		if !r.wants(name) {
			continue
		}
		t, err := r.startRouter(ctx, name, 1, door.batches, "--policy", path)
		if err != nil {
			return err
		}
		t.token, t.plain = token, door
		r.targets = append(r.targets, t)
		r.ruled = append(r.ruled, t)
	}
	return nil
}

// checkRuled makes sure that the rules whose cost was measured are in force.
func (r *rig) checkRuled(ctx context.Context) error {
	for _, t := range r.ruled {
		got, err := t.send(ctx, "1", fmt.Sprintf(`{"text":%q,"pad":0}`, forbiddenText))
		switch {
		case err == nil:
			return fmt.Errorf("%s: a call that a rule denies has returned %q", t.name, got)
		case !strings.Contains(err.Error(), "ruled out"):
			return fmt.Errorf("%s: %w", t.name, err)
		}
	}
	return nil
}
