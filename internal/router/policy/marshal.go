package policy

import (
	"errors"

	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

// Marshal writes a file that Parse reads back the same in any environment. Equal files give equal bytes. What
// Parse would refuse is refused here, so that no router is handed a file that it cannot load.
func Marshal(file File) ([]byte, error) { return marshal(file, false) }

// MarshalForAllRouters is Marshal for a file that older routers read too. They have no console, so they can do
// without its rights.
func MarshalForAllRouters(file File) ([]byte, error) { return marshal(file, true) }

func marshal(file File, forAllRouters bool) ([]byte, error) {
	if fault := file.check(); fault != nil {
		return nil, fault
	}
	top := mcpfile.NewDraft()
	top.List(CallersList, drafts(file.Callers, Caller.draft))
	top.List(RulesList, drafts(file.Rules, Rule.draft))
	if file.Cluster != nil {
		top.Mapping("cluster", file.Cluster.draft())
	}
	top.Word("audit", "Full", file.FullAudit)
	top.Word("approvalTimeout", file.ApprovalTimeout.String(), file.ApprovalTimeout != 0)
	if forAllRouters {
		newer := mcpfile.NewDraft()
		newer.Mapping(ConsoleKey, file.Console.draft())
		top.ForNewerReaders("audit", newer)
	} else {
		top.Mapping(ConsoleKey, file.Console.draft())
	}
	if len(file.Rules) == 0 && !top.IsEmpty() {
		// A running router lifts its rules only for this or "{}", which is shorter and so fits a fuller Secret.
		top.EmptyList(RulesList)
	}
	text, err := top.Bytes()
	if err != nil {
		return nil, errors.New("write policy.yaml: every name and value must be UTF-8 text")
	}
	_, err = Parse("policy.yaml", text)
	if fault, ok := errors.AsType[*FieldError](err); ok {
		return nil, fault // Its line in a file that nobody will see says nothing.
	}
	if err != nil {
		return nil, err
	}
	return text, nil
}

func drafts[T any](items []T, draft func(T) mcpfile.Draft) []mcpfile.Draft {
	list := make([]mcpfile.Draft, len(items))
	for i, item := range items {
		list[i] = draft(item)
	}
	return list
}

func (c Caller) draft() mcpfile.Draft {
	d := mcpfile.NewDraft()
	d.Text("name", c.Name)
	d.List("serviceAccounts", drafts(c.ServiceAccounts, ServiceAccount.draft))
	if c.OIDC != nil {
		d.Mapping("oidc", c.OIDC.draft())
	}
	d.Text("tokenSHA256", c.TokenSHA256)
	d.Word("suspended", "true", c.Suspended)
	return d
}

func (a ServiceAccount) draft() mcpfile.Draft {
	d := mcpfile.NewDraft()
	d.Text("namespace", a.Namespace)
	d.Text("name", a.Name)
	return d
}

func (o *OIDC) draft() mcpfile.Draft {
	d := mcpfile.NewDraft()
	d.Text("issuer", o.Issuer)
	d.Text("audience", o.Audience)
	d.Texts("groups", o.Groups)
	d.Texts("subjects", o.Subjects)
	d.Texts("scopes", o.Scopes)
	d.Text("ca", o.CA)
	return d
}

func (c *Cluster) draft() mcpfile.Draft {
	d := mcpfile.NewDraft()
	d.Text("issuer", c.Issuer)
	d.Text("audience", c.Audience)
	d.Text("keys", c.Keys)
	return d
}

func (c Console) draft() mcpfile.Draft {
	d := mcpfile.NewDraft()
	d.Texts("watch", c.Watch)
	d.Texts("takeOver", c.TakeOver)
	return d
}

func (r Rule) draft() mcpfile.Draft {
	d := mcpfile.NewDraft()
	d.Text("name", r.Name)
	d.Text("when", r.When)
	d.Word("action", string(r.Action), true)
	d.Text("message", r.Message)
	d.Texts("approvers", r.Approvers)
	return d
}
