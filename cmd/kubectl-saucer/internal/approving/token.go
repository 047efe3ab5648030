package approving

import (
	"context"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/cmd/kubectl-saucer/internal/cluster"
	"github.com/saucer-mcp/saucer/internal/cli/terminal"
	"github.com/saucer-mcp/saucer/internal/listener/token"
)

// Credential says where the approver's token comes from. With none of its fields, that is SAUCER_TOKEN.
type Credential struct {
	File string
	// Caller names one of the profile's that has a tokenSecretRef.
	Caller string
	// ServiceAccount is NAME or NAMESPACE/NAME.
	ServiceAccount string
}

// IsSet reports whether any of the fields is.
func (from Credential) IsSet() bool { return from != Credential{} }

// Hold gets the token for a profile.
func (from Credential) Hold(
	ctx context.Context, c *cluster.Cluster, profile *v1alpha1.ComputerProfile,
) (*Token, error) {
	return HoldToken(ctx, func(ctx context.Context) (string, error) {
		// The caller may have got another Secret since.
		if now, err := c.Profile(ctx, profile.Name); err == nil && now.UID == profile.UID {
			return from.token(ctx, c, now)
		}
		return from.token(ctx, c, profile)
	})
}

func (from Credential) token(ctx context.Context, c *cluster.Cluster, profile *v1alpha1.ComputerProfile) (string, error) {
	given := strings.TrimSpace(os.Getenv("SAUCER_TOKEN"))
	switch {
	case from.Caller != "":
		return tokenOfCaller(ctx, c, profile, from.Caller)
	case from.ServiceAccount != "":
		return tokenOfAccount(ctx, c, from.ServiceAccount, v1alpha1.Audience(profile.Namespace, profile.Name))
	case from.File != "":
		read, err := token.Read(from.File)
		if err != nil {
			return "", terminal.Usage(err)
		}
		return read, nil
	case given != "":
		return given, nil
	}
	return "", terminal.Usagef("say which approver you are, with --caller, --service-account, --token-file or SAUCER_TOKEN")
}

func tokenOfCaller(ctx context.Context, c *cluster.Cluster, profile *v1alpha1.ComputerProfile, name string) (string, error) {
	i := slices.IndexFunc(profile.Spec.Callers, func(caller v1alpha1.Caller) bool { return caller.Name == name })
	if i < 0 {
		return "", terminal.Usagef("ComputerProfile %s has no caller %q: see its spec.callers", profile.Name, name)
	}
	ref := profile.Spec.Callers[i].TokenSecretRef
	if ref == nil {
		return "", terminal.Usagef("caller %s has no tokenSecretRef: use --service-account or --token-file", name)
	}
	return c.TokenIn(ctx, *ref)
}

func tokenOfAccount(ctx context.Context, c *cluster.Cluster, account, audience string) (string, error) {
	namespace, name, qualified := strings.Cut(account, "/")
	if !qualified {
		namespace, name = c.Namespace, account
	}
	if len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(name)) > 0 {
		return "", terminal.Usagef("--service-account %q must be NAME or NAMESPACE/NAME", account)
	}
	return c.NewToken(ctx, namespace, name, audience)
}

// Token is got again after a 401, so that a watch outlasts it.
type Token struct {
	get  func(context.Context) (string, error)
	last atomic.Pointer[string]
}

// HoldToken returns nil if the first call of get fails.
func HoldToken(ctx context.Context, get func(context.Context) (string, error)) (*Token, error) {
	held := &Token{get: get}
	if _, err := held.renew(ctx); err != nil {
		return nil, err
	}
	return held, nil
}

func (t *Token) current() string { return *t.last.Load() }

func (t *Token) renew(ctx context.Context) (string, error) {
	renewed, err := t.get(ctx)
	if err == nil {
		t.last.Store(&renewed)
	}
	return renewed, err
}
