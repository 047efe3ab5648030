package mcpfile

import (
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/saucer-mcp/saucer/internal/lazy"
)

// Use is one place where a file refers to a variable.
type Use struct {
	// Namespace is that of the entry, and empty while the namespace itself is read.
	Namespace, Key string
	// Reference is "${NAME}" or "$NAME", as it was typed.
	Reference string
	// Default, unless nil, stands in where the variable is empty or not set. Only a list can give one.
	Default *string
	// IsFolder is set where a list names a directory of its user's machine, such as ${workspaceFolder}.
	IsFolder bool
}

// Variable is the variable's name.
func (u Use) Variable() string { return variableName(u.Reference) }

// Resolve gives a variable's value, in place of the environment.
type Resolve func(Use) (value string, set bool)

// NoVariables is a Resolve for which none is set.
func NoVariables(Use) (string, bool) { return "", false }

// deferredMark is a noncharacter, which Unicode sets aside for a program's own use.
const deferredMark = "\ufdd0"

// Defer returns the text that stands, in a template's value, for a reference that someone else expands.
func Defer(reference string) string { return deferredMark + reference + deferredMark }

// HasDeferred reports whether a value holds a deferred reference.
func HasDeferred(value string) bool { return strings.Contains(value, deferredMark) }

// SplitDeferred returns a value's texts at the even indexes, and its deferred references between them.
func SplitDeferred(value string) []string { return strings.Split(value, deferredMark) }

// ParseTemplate reads a file that is to be translated rather than run. It never looks at the
// environment, and the times and counts that an entry leaves out stay zero.
func ParseTemplate(name string, data []byte, resolve Resolve) (*File, error) {
	return (&parser{name: name, resolve: resolve, template: true}).parse(data)
}

// ParseWithoutVariables is Parse for a file from someone who must not learn of this environment.
func ParseWithoutVariables(name string, data []byte) (*File, error) {
	return (&parser{name: name, resolve: NoVariables}).parse(data)
}

// passedOn are the keys whose values a server sees, and that may or may not be credentials.
var passedOn = []string{"start_args", "env", "headers", "url", "path"}

func (p *parser) lookUp(use Use) (string, bool) {
	if p.resolve == nil {
		name := use.Variable()
		value, set := os.LookupEnv(name)
		if set && slices.Contains(passedOn, use.Key) && !slices.Contains(p.used, name) {
			p.used = append(p.used, name)
		}
		return value, set
	}
	return p.resolve(use)
}

// MarshalTemplate writes a file for people. A value that is one deferred reference becomes that reference.
func MarshalTemplate(file *File) ([]byte, error) {
	top := fileNode(file)
	untag(top)
	return encode(top)
}

var plainValue = lazy.Regexp(`^[A-Za-z][\w./:-]*\w$`)

func untag(n *yaml.Node) {
	switch parts := SplitDeferred(n.Value); {
	case n.Tag != literalTag:
	case len(parts) == 3 && parts[0]+parts[2] == "":
		n.Tag, n.Value = "!!str", parts[1]
	case plainValue.MatchString(n.Value):
		n.Tag, n.Style = "!!str", 0
	case !strings.Contains(n.Value, "$"):
		n.Tag = "!!str"
	}
	for _, child := range n.Content {
		untag(child)
	}
}
