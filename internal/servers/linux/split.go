package linux

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/saucer-mcp/saucer/internal/lazy"
)

const (
	maxArgumentBytes = 1 << 20
	maxGlobEntries   = 500_000
)

var errEmpty = errors.New("the command is empty: name a program, such as uname -a")

func needsShell(what string) error {
	return fmt.Errorf("%s needs access: Shell; this server is ReadOnly, and runs one program without a shell (quote what is meant as text)", what)
}

// split returns the arguments that bash would make of a line, or refuses a line that asks more of
// a shell than quotes, globs, braces, ~ and $NAME.
func split(ctx context.Context, line string, env []string) ([]string, error) {
	// The parser turns CR LF into LF, also in quotes, unless a NUL parts them, which it then drops.
	line = strings.ReplaceAll(line, "\r\n", "\r\x00\n")
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return nil, fmt.Errorf("the command is not well-formed: %w; close each quote, and quote what is meant as text, since shell syntax needs access: Shell", err)
	}
	words, err := simpleCommand(file)
	if err != nil {
		return nil, err
	}
	for _, word := range words {
		if err := checkParts(word.Parts); err != nil {
			return nil, err
		}
		word.Parts = quoteEscapes(word.Parts)
	}

	return expandWords(ctx, words, env)
}

// dotPattern finds a pattern that asks for hidden files, such as .* or etc/.??*.
var dotPattern = lazy.Regexp(`(^|[/{,} ])\.[^/]*[*?[]`)

func expandWords(ctx context.Context, words []*syntax.Word, env []string) ([]string, error) {
	files := &lister{ctx: ctx}
	config := &expand.Config{Env: expand.ListEnviron(env...), NoUnset: true, ReadDir2: files.list}
	var args []string
	var size int
	for _, word := range words {
		pattern, _ := expand.Literal(config, word) // an error comes again below
		files.withHidden = dotPattern.MatchString(pattern)
		for arg, err := range expand.FieldsSeq(config, word) {
			if unset, ok := errors.AsType[expand.UnsetParameterError](err); ok {
				return nil, fmt.Errorf("$%s is not set for commands: put it in single quotes if it is meant as text", unset.Node.Param.Value)
			}
			if err != nil {
				return nil, fmt.Errorf("expand the command: %w", err)
			}
			const overhead = 9 // a pointer and a NUL
			if size += len(arg) + overhead; size > maxArgumentBytes {
				return nil, fmt.Errorf("the arguments expand to more than %d MiB: narrow the patterns, or use find", maxArgumentBytes>>20)
			}
			args = append(args, arg)
		}
	}
	if len(args) == 0 {
		return nil, errEmpty
	}
	// The library passes over some directories that fail, so the limit is also checked afterwards.
	return args, files.overLimit()
}

// lister reads directories for one command's globs.
type lister struct {
	ctx    context.Context
	listed int
	// withHidden is off for most words, because the library lets ?* and *.conf match a leading dot.
	withHidden bool
}

func (l *lister) overLimit() error {
	if l.listed > maxGlobEntries {
		return fmt.Errorf("the patterns cover more than %d files: narrow them, or use find", maxGlobEntries)
	}
	return l.ctx.Err()
}

func (l *lister) list(dir string) ([]fs.DirEntry, error) {
	if err := l.overLimit(); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	l.listed += len(entries)
	if errors.Is(err, fs.ErrPermission) {
		return nil, nil // as in bash, a closed directory has no matches
	}
	return slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return !l.withHidden && entry.Name()[0] == '.' }), err
}

func simpleCommand(file *syntax.File) ([]*syntax.Word, error) {
	if len(file.Stmts) == 0 {
		return nil, errEmpty
	}
	stmt := file.Stmts[0]
	switch {
	case stmt.Background:
		return nil, needsShell(`"&"`)
	case stmt.Semicolon.IsValid():
		return nil, needsShell(`";"`)
	case len(file.Stmts) > 1:
		return nil, needsShell("a second line")
	case len(stmt.Redirs) > 0:
		return nil, needsShell(fmt.Sprintf("the redirection %q", stmt.Redirs[0].Op))
	case stmt.Negated:
		return nil, needsShell(`"!"`)
	}
	switch command := stmt.Cmd.(type) {
	case *syntax.CallExpr:
		if len(command.Assigns) > 0 {
			return nil, needsShell("setting a variable")
		}
		return command.Args, nil
	case *syntax.BinaryCmd:
		return nil, needsShell(fmt.Sprintf("%q", command.Op))
	default:
		return nil, needsShell("a shell keyword or compound command")
	}
}

func checkParts(parts []syntax.WordPart) error {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit, *syntax.SglQuoted:
		case *syntax.DblQuoted:
			if err := checkParts(part.Parts); err != nil {
				return err
			}
		case *syntax.ParamExp:
			var source strings.Builder
			if err := syntax.NewPrinter().Print(&source, part); err != nil {
				return err
			}
			name := strings.TrimSuffix(strings.TrimPrefix(source.String()[1:], "{"), "}")
			if !syntax.ValidName(name) {
				return needsShell(fmt.Sprintf("the expansion %.60q", source.String()))
			}
		case *syntax.ExtGlob:
			return needsShell("an extended glob")
		default:
			return needsShell("a substitution")
		}
	}
	return nil
}

// quoteEscapes rewrites \* as '*', because the library drops a backslash before it looks for globs.
func quoteEscapes(parts []syntax.WordPart) []syntax.WordPart {
	var quoted []syntax.WordPart
	for _, part := range parts {
		literal, ok := part.(*syntax.Lit)
		if !ok {
			quoted = append(quoted, part)
			continue
		}
		for rest := literal.Value; rest != ""; {
			plain, after, escaped := strings.Cut(rest, `\`)
			if plain != "" {
				quoted = append(quoted, &syntax.Lit{Value: plain})
			}
			if escaped && after == "" {
				after = `\` // at the very end it stands for itself
			}
			_, size := utf8.DecodeRuneInString(after)
			// After an escaped backslash, the parser leaves a line continuation in the text.
			if escaped && after[0] != '\n' {
				quoted = append(quoted, &syntax.SglQuoted{Value: after[:size]})
			}
			rest = after[size:]
		}
	}
	return quoted
}
