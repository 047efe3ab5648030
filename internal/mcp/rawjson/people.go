package rawjson

import "strings"

// In htmlEscapes the first pair steps over an escaped backslash, after which "u003e" is plain text.
var htmlEscapes = strings.NewReplacer(`\\`, `\\`,
	`\u003c`, "<", `\u003C`, "<", `\u003e`, ">", `\u003E`, ">", `\u0026`, "&", `\u0027`, "'")

// ForPeople returns the same JSON without the escapes that encoders add for HTML's sake.
func ForPeople(data []byte) string { return htmlEscapes.Replace(string(data)) }
