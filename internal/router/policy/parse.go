package policy

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

var (
	fileKeys   = []string{CallersList, RulesList, "cluster", "audit", "approvalTimeout", ConsoleKey}
	callerKeys = []string{"name", "serviceAccounts", "oidc", "token", "tokenSHA256", "suspended"}
	ruleKeys   = []string{"when", "action", "name", "message", "approvers"}
)

// Load reads and parses the file at path.
func Load(path string) (*Policy, error) {
	text, err := mcpfile.Read(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, text)
}

// Parse reads a policy, and compiles it. name is for errors.
func Parse(name string, text []byte) (*Policy, error) {
	top, err := mcpfile.ReadSibling(name, text)
	if err != nil {
		return nil, err
	}
	return readPolicy(top)
}

func readPolicy(top mcpfile.Value) (*Policy, error) {
	file, warnings := readFile(top)
	if err := top.Err(); err != nil {
		return nil, err
	}
	p, err := Compile(file)
	if fault, ok := errors.AsType[*FieldError](err); ok {
		return nil, fmt.Errorf("%s: %w", locate(top, fault).Place(), fault)
	}
	if err != nil {
		return nil, err
	}
	p.Warnings = append(warnings, p.Warnings...)
	return p, nil
}

// locate returns the value that is at fault, or the item that lacks it.
func locate(top mcpfile.Value, fault *FieldError) mcpfile.Value {
	keys := top.Mapping("", fileKeys...)
	if fault.List == "" {
		return keys[fault.Key]
	}
	item := keys[fault.List].List()[fault.Index]
	if value, found := item.Mapping("", slices.Concat(callerKeys, ruleKeys)...)[fault.Key]; found {
		return value
	}
	return item
}

// readFile also returns the warnings about tokens, of which a File has only the digests.
func readFile(top mcpfile.Value) (file File, warnings []*FieldError) {
	keys := top.Mapping("a policy", fileKeys...)
	file = File{
		Cluster:         readCluster(keys["cluster"]),
		FullAudit:       readAudit(keys["audit"]),
		ApprovalTimeout: keys["approvalTimeout"].Duration(),
		Console:         readConsole(keys[ConsoleKey]),
	}
	for i, item := range keys[CallersList].List() {
		caller, warning := readCaller(item)
		file.Callers = append(file.Callers, caller)
		if warning != "" {
			warnings = append(warnings, file.inCaller(i, faultf("token", "%s", warning)))
		}
	}
	if rules := keys[RulesList]; rules.IsWritten() && !rules.IsSet() {
		rules.Failf(`"rules" has nothing after it, as in a file that was cut short: write "rules: []" for none`)
	}
	for _, item := range keys[RulesList].List() {
		file.Rules = append(file.Rules, readRule(item))
	}
	return file, warnings
}

func readCluster(value mcpfile.Value) *Cluster {
	if !value.IsSet() {
		return nil
	}
	keys := value.Mapping(`"cluster"`, "issuer", "audience", "keys")
	return &Cluster{Issuer: keys["issuer"].Text(), Audience: keys["audience"].Text(), Keys: keys["keys"].Text()}
}

func readAudit(value mcpfile.Value) (full bool) {
	full = strings.EqualFold(strings.TrimSpace(value.Text()), "Full")
	if value.IsSet() && !full {
		value.Failf(`"audit" can only be Full: leave it out for lines without arguments and results`)
	}
	return full
}

// ParseAction reads an action in any case. It returns any other text as it is, and false.
func ParseAction(text string) (Action, bool) {
	for _, action := range actions {
		if strings.EqualFold(action, strings.TrimSpace(text)) {
			return Action(action), true
		}
	}
	return Action(text), false
}

func readRule(item mcpfile.Value) Rule {
	keys := item.Mapping("a rule", ruleKeys...)
	action, _ := ParseAction(keys["action"].Text()) // Compile refuses an unknown one.
	return Rule{
		Name:      keys["name"].Text(),
		When:      readWhen(keys["when"]),
		Action:    action,
		Message:   keys["message"].Text(),
		Approvers: keys["approvers"].Texts(),
	}
}

func readCaller(item mcpfile.Value) (caller Caller, warning string) {
	keys := item.Mapping("a caller", callerKeys...)
	caller = Caller{
		Name:        keys["name"].Text(),
		OIDC:        readOIDC(keys["oidc"]),
		TokenSHA256: strings.ToLower(strings.TrimSpace(keys["tokenSHA256"].Text())),
		Suspended:   keys["suspended"].Bool(),
	}
	for _, account := range keys["serviceAccounts"].List() {
		caller.ServiceAccounts = append(caller.ServiceAccounts, readAccount(account))
	}
	if token := keys["token"]; token.IsSet() {
		if caller.TokenSHA256 != "" {
			token.Failf(oneProof)
		}
		var text string
		text, caller.MissingVariable = readToken(token)
		if text != "" {
			caller.TokenSHA256, warning = Digest(text), TokenWarning(text)
		}
	}
	return caller, warning
}

// readToken returns a token, or else the variable that should have held it.
func readToken(value mcpfile.Value) (token, missing string) {
	token = strings.TrimSpace(value.Text())
	if !value.IsLiteral() && (strings.HasPrefix(token, "$") || strings.Contains(token, "${")) {
		variable := strings.TrimSuffix(strings.TrimPrefix(token, "${"), "}")
		if token != "${"+variable+"}" || !isWord(variable, "_") {
			// As text, a mistyped reference would be a token that anyone can guess.
			value.Failf(`write a variable as the whole value, "${NAME}", or put !literal before a token that holds "$"`)
			return "", ""
		}
		token = strings.TrimSpace(os.Getenv(variable))
		if token == "" {
			return "", variable
		}
	}
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }) {
		value.Failf(`a token must be one word of ASCII characters, without "Bearer" before it`)
	}
	return token, ""
}

func readAccount(item mcpfile.Value) ServiceAccount {
	keys := item.Mapping("a ServiceAccount", "namespace", "name")
	account := ServiceAccount{Namespace: keys["namespace"].Text(), Name: keys["name"].Text()}
	if name := keys["name"]; name.IsWritten() && account.Name == "" {
		name.Failf(`"name" is empty: fill it in, or remove the key to admit all of the namespace's ServiceAccounts`)
	}
	return account
}

func readOIDC(value mcpfile.Value) *OIDC {
	if !value.IsSet() {
		return nil
	}
	keys := value.Mapping(`"oidc"`, "issuer", "audience", "groups", "subjects", "scopes", "ca")
	oidc := &OIDC{
		Issuer:   keys["issuer"].Text(),
		Audience: keys["audience"].Text(),
		Groups:   keys["groups"].Texts(),
		Subjects: keys["subjects"].Texts(),
		Scopes:   keys["scopes"].Texts(),
		CA:       keys["ca"].Text(),
	}
	// Whoever takes the last name off a list does not mean to admit everybody.
	for _, key := range []string{"groups", "subjects"} {
		if keys[key].IsWritten() && len(oidc.Groups)+len(oidc.Subjects) == 0 {
			keys[key].Failf("%q is empty: remove the caller, or remove the key to admit all of the provider's users", key)
		}
	}
	return oidc
}
