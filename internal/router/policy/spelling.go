package policy

import (
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"

	"github.com/saucer-mcp/saucer/internal/lazy"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

// This file finds what YAML or CEL reads otherwise than a rule's author has meant it.

// textOrComment matches CEL's strings and comments, and the quote of a string that does not end.
var textOrComment = lazy.Regexp(`[rR](?s:""".*?"""|'''.*?'''|"[^"]*"|'[^']*')|` +
	`(?s:"""(?:\\.|.)*?"""|'''(?:\\.|.)*?'''|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|//.*|["']`)

func isComment(token string) bool { return strings.HasPrefix(token, "//") }

func readWhen(value mcpfile.Value) string {
	when := value.Text()
	if len(when) > maxWhen {
		return when // Compile refuses it.
	}
	for _, token := range textOrComment.FindAllString(when, -1) {
		switch {
		case len(token) == 1 && value.IsUnquoted():
			value.Failf(`"when" ends inside a text, as it does where YAML takes " #" for a comment: ` +
				`quote the whole expression, as in 'tool == "a"'`)
		case isComment(token) && value.JoinsLinesIn(token):
			value.Failf(`YAML joins these lines, so the "//" comment would take in those after it: start with "when: |"`)
		}
	}
	return when
}

// swallowedCode is a comment with words of its own before an operator, as a joined line leaves it.
var swallowedCode = lazy.Regexp(`^//\s*[^\s&|].*(&&|\|\|)`)

// commentWarnings are for an expression whose lines were joined before it came here, as a resource's are.
func commentWarnings(source string) (warnings []*FieldError) {
	for _, token := range textOrComment.FindAllString(source, -1) {
		if swallowedCode.MatchString(token) {
			warnings = append(warnings, faultf("when",
				`a "//" comment takes in "&&" or "||": if YAML has joined its lines, start with "when: |"`))
		}
	}
	return warnings
}

const rawAdvice = `write the text as r"...", and the expression in single quotes`

// checkPattern refuses a backspace in the pattern of matches(), where \b was meant as the edge of a word.
func checkPattern(call ast.CallExpr, info *ast.SourceInfo) (fault *FieldError) {
	if call.FunctionName() != overloads.Matches {
		return nil
	}
	ast.PreOrderVisit(call.Args()[len(call.Args())-1], ast.NewExprVisitor(func(e ast.Expr) {
		if fault == nil && strings.Contains(literalText(e), "\b") {
			at := info.GetStartLocation(e.ID())
			fault = faultAt(at.Line(), at.Column()+1, `\b is a backspace here, and not the edge of a word: `+rawAdvice)
		}
	}))
	return fault
}

// escapeWarnings are for the control characters that a backslash before a letter gives, and that hardly anyone means.
func escapeWarnings(literal ast.Expr, info *ast.SourceInfo) []*FieldError {
	if !strings.ContainsAny(literalText(literal), "\a\b\f\v") {
		return nil
	}
	at := info.GetStartLocation(literal.ID())
	return []*FieldError{faultAt(at.Line(), at.Column()+1, `\a, \b, \f or \v is a control character here: `+rawAdvice)}
}

func literalText(e ast.Expr) string {
	text, _ := e.AsLiteral().(types.String)
	return string(text)
}
