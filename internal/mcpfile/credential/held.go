package credential

import (
	"encoding/base64"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/saucer-mcp/saucer/internal/lazy"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

const (
	// shortestKey is the length from which a value that is no words counts as a key, whatever its name.
	shortestKey = 16
	// shortestPathKey is beyond the words that paths are made of.
	shortestPathKey = 20
	// shortestDoubtful leaves out what would match too many words of an error.
	shortestDoubtful = 6
)

var (
	// Such a name says that its value is about a credential, or only sounds like one.
	aboutCredential = lazy.Regexp(`(?i)(^|_)(id|file|type|method|ttl|length|limit|url|uri|user|username|email|tokens|scopes?|header)$`)
	// Only under such a name is a value of plain words taken for a credential. KEYBOARD_LAYOUT and AUTH_PROVIDER are none.
	ofPassword = lazy.Regexp(`(?i)pass(word|wd|phrase)|secret|(pass|passcode|pwd|key|token|credentials?|auth|authorization|cookie|(^|_)(pat|pin|pw))(_?\d*)$`)
	// Under a name with such a word, a value that is no words is one too. TOKENIZER and AUTHOR have none.
	wordOfKey = lazy.Regexp(`(?i)(^|_)(key|token|pass|pwd|creds?|auth|bearer|cookie|session|signature|salt|private|dsn|pat|pin|pw)(_|$)`)
	// These name things that look like keys, and are public.
	ofThing         = lazy.Regexp(`(?i)(^|_)(commit|sha\d*|rev|revision|digest|checksum|bucket|tag|branch|repo|image|cluster|tokenizer)$`)
	ofRecord        = lazy.Regexp(`(?i)(project|issue|space|board|team|primary|sort|partition|cache|group|object|routing)_?key$`)
	inGroups        = lazy.Regexp(`^([[:alnum:]]{4,5}-){3,}[[:alnum:]]{4,5}$`)
	keyLike         = lazy.Regexp(`[[:alnum:]]{12}`)
	filePath        = lazy.Regexp(`^(/[\w.-]+/[\w./ -]*|[~.]{1,2}/.*|[A-Za-z]:[\\/].*|[\w./@-]+\.[a-z]{1,4})$`)
	npmPackage      = lazy.Regexp(`^(@[a-z-]+/)?[a-z][a-z0-9./-]*[@:=]+v?\d+\.[\w.-]+$`)
	schemeAndToken  = lazy.Regexp(`(?i)^(bearer|basic|token|bot|api-?key|key|ssws) +(\S+)$`)
	userAndPassword = lazy.Regexp(`(?:^|://)([^\s:/@]*):([^\s/]\S*)@`)
	anyURL          = lazy.Regexp(`^[a-z][a-z0-9+.:-]*://\S+$`)
	// As in a connection string, a header on a command line, or JSON.
	namedValue = lazy.Regexp(`([\w.-]+)["']?(?:=|: |":) *(?:"([^"]*)"|'([^']*)'|((?i:bearer |basic |token )?[^\s;&,"']+))`)
)

// Secret is a credential of an entry.
type Secret struct {
	// Name says where the entry has it, and is empty for a secret argument.
	Name, Value string
	// Doubtful is a value that is not known to be harmless, though it looks no more like a key than its name does.
	Doubtful bool
}

// Of returns an entry's credentials, and the parts of them that a server may quote alone.
func Of(entry mcpfile.Server) []Secret {
	var f finder
	f.certain("auth", entry.Auth)
	if entry.OAuth != nil {
		f.certain("client_secret", entry.OAuth.ClientSecret)
		f.certain("private_key", entry.OAuth.PrivateKey)
	}
	for _, name := range slices.Sorted(maps.Keys(entry.Headers)) {
		f.header(name, entry.Headers[name])
	}
	for _, name := range slices.Sorted(maps.Keys(entry.Env)) {
		f.variable(name, name, entry.Env[name])
	}
	for _, value := range entry.SecretArguments {
		f.certain("", value)
	}
	f.address("url", entry.URL)
	f.commandLine(entry.StartArgs)
	f.expanded(entry)
	return f.found
}

// IsName reports whether a name says that its value is a credential.
func IsName(name string) bool {
	name = strings.ReplaceAll(name, "-", "_")
	return sensitiveName.MatchString(name) && !settingName.MatchString(name) && !aboutCredential.MatchString(name)
}

// IsPathKey recognises a step of a path that may be a credential, as hosted servers hand them out.
func IsPathKey(step string) bool {
	return len(step) >= shortestPathKey && strings.ContainsAny(step, "0123456789") && !readable(step)
}

type finder struct{ found []Secret }

func (f *finder) certain(label, value string) {
	value = strings.TrimSpace(value)
	if parts := schemeAndToken.FindStringSubmatch(value); parts != nil {
		value = parts[2]
		pair, err := base64.StdEncoding.DecodeString(value)
		if _, password, ok := strings.Cut(string(pair), ":"); ok && err == nil && strings.EqualFold(parts[1], "basic") {
			f.certain(label, password)
		}
	}
	if value != "" {
		f.found = append(f.found, Secret{Name: label, Value: value})
	}
}

func (f *finder) header(name, value string) {
	switch strings.ToLower(name) {
	case "accept", "accept-language", "content-type", "user-agent":
	case "cookie":
		f.certain(name, value)
		for cookie := range strings.SplitSeq(value, ";") {
			key, content, _ := strings.Cut(cookie, "=")
			f.variable(name, strings.TrimSpace(key), content)
		}
	default:
		f.variable(name, name, value)
	}
}

// variable sorts a named value. What InVariable lets pass is harmless here too. Of the rest, only what is
// surely a credential may be cut out of results, where a wrong guess would damage data.
func (f *finder) variable(label, name, value string) {
	name, value = strings.ReplaceAll(name, "-", "_"), strings.TrimSpace(value)
	if !InVariable(name, value) || settingValue.MatchString(value) {
		return
	}
	if anyURL.MatchString(value) {
		f.address(label, value)
		return
	}
	f.within(label, value)
	setting := settingName.MatchString(name) || aboutCredential.MatchString(name) || ofThing.MatchString(name)
	switch {
	case filePath.MatchString(value) && (!IsName(name) || isPlace(value)):
	case npmPackage.MatchString(value) && !IsName(name):
	case IsName(name) && (wordOfKey.MatchString(name) && !readable(value) || ofPassword.MatchString(name) && !ofRecord.MatchString(name)),
		schemeAndToken.MatchString(value), !setting && looksLikeKey(value):
		f.certain(label, value)
	case len(value) >= shortestDoubtful && (!setting || !readable(value)):
		f.found = append(f.found, Secret{Name: label, Value: value, Doubtful: true})
	}
}

func looksLikeKey(value string) bool {
	generated := keyLike.MatchString(value) || inGroups.MatchString(value)
	return len(value) >= shortestKey && generated && !strings.Contains(value, " ") && !readable(value)
}

// isPlace tells the path of a key from a key that looks like a path.
func isPlace(value string) bool {
	_, err := os.Stat(value)
	return err == nil || strings.ContainsAny(value, `/\`) && readable(value)
}

// within finds the credentials in a value that is made of several.
func (f *finder) within(label, value string) {
	f.password(label, value)
	for _, parts := range namedValue.FindAllStringSubmatch(value, -1) {
		if IsName(parts[1]) {
			f.variable(label, parts[1], parts[2]+parts[3]+parts[4])
		}
	}
}

func (f *finder) password(label, value string) {
	if parts := userAndPassword.FindStringSubmatch(value); parts != nil {
		f.certain(label, parts[2])
		plain, _ := url.PathUnescape(parts[2])
		f.certain(label, plain)
	}
}

func (f *finder) address(label, address string) {
	f.within(label, address)
	u, err := url.Parse(address)
	if err != nil {
		return
	}
	if user := u.User.Username(); len(user) >= shortestKey && !readable(user) {
		f.certain(label, user)
	}
	for step := range strings.SplitSeq(u.Path, "/") {
		if IsPathKey(step) {
			f.certain(label, step)
		}
	}
	for name, values := range u.Query() {
		for _, value := range values {
			f.variable(label, name, value)
		}
	}
}

func (f *finder) commandLine(line []string) {
	const label = "start_args"
	for i, word := range line {
		flag, value, joined := strings.Cut(word, "=")
		switch {
		case !InArgument(line, i):
		case joined && strings.Trim(value, "=") != "" && !strings.ContainsAny(flag, ":/ "):
			f.variable(label, flag, value)
		case i > 0 && strings.HasPrefix(line[i-1], "-") && !strings.Contains(line[i-1], "="):
			f.variable(label, line[i-1], word)
		default:
			f.variable(label, "", word)
		}
	}
}

// expanded finds the credentials that a ${VAR} has put where nothing but the variable's name gives them away.
func (f *finder) expanded(entry mcpfile.Server) {
	for _, name := range entry.Variables {
		if IsName(name) {
			f.variable(name, name, os.Getenv(name))
		}
	}
}
