package office

import (
	"strings"

	"github.com/saucer-mcp/saucer/internal/lazy"
)

const (
	quotedName = `'(?:[^']|'')*'`
	plainName  = `[\p{L}\p{N}_.]+`
	cellOrLine = `\$?[A-Za-z]{1,3}\$?\d+|\$?[A-Za-z]{1,3}|\$?\d+`
)

// formulaToken matches, in this order: a string, an error, a reference to other sheets, a quoted name, a name in
// a table, a word with any bracket that it opens, and punctuation.
var formulaToken = lazy.Regexp(`"(?:[^"]|"")*"|#[A-Z/0]+!` +
	`|(` + quotedName + `|` + plainName + `(?::` + plainName + `)?)!(` + cellOrLine + `)(?::(` + cellOrLine + `))?\b` +
	`|` + quotedName + `|\[[^\[\]]*\]|` + plainName + `\(?|[(){},;]`)

// calcFormula translates a formula from Excel's syntax into that of Calc's API.
func calcFormula(excel string) string {
	// commas has what a comma becomes in each open bracket: it parts arguments, or joins ranges.
	var commas []string
	inArray := false
	return formulaToken.ReplaceAllStringFunc(excel, func(token string) string {
		switch {
		case token == "(":
			commas = append(commas, "~")
		case token == "{" || strings.HasSuffix(token, "("):
			commas, inArray = append(commas, ";"), token == "{"
			return strings.TrimPrefix(strings.TrimPrefix(token, "_xlfn."), "_xlws.")
		case token == ")" || token == "}":
			commas, inArray = commas[:max(len(commas)-1, 0)], false
		case token == "," && len(commas) > 0:
			return commas[len(commas)-1]
		case token == ";" && inArray:
			return "|"
		case strings.Contains(token, "!"):
			if parts := formulaToken.FindStringSubmatch(token); parts != nil && parts[1] != "" {
				return calcReference(parts[1], parts[2], parts[3])
			}
		}
		return token
	})
}

// calcReference writes cells of one sheet, or of a run of sheets. No sheet's name can hold a colon.
func calcReference(sheets, from, to string) string {
	first, last, several := strings.Cut(strings.TrimSuffix(strings.TrimPrefix(sheets, "'"), "'"), ":")
	reference := "$'" + first + "'." + from
	switch {
	case several && to == "":
		return reference + ":$'" + last + "'." + from
	case several:
		return reference + ":$'" + last + "'." + to
	case to != "":
		return reference + ":" + to
	}
	return reference
}
