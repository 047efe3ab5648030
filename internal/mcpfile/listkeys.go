package mcpfile

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/saucer-mcp/saucer/internal/lazy"
	"github.com/saucer-mcp/saucer/internal/suggest"
)

// listKeys maps each key that a list's entry is read by to its other spellings.
var listKeys = map[string][]string{
	"type": nil, "transport": {"transportType"}, "disabled": nil, "enabled": {"isActive"},
	"command": nil, "args": nil, "env": nil, "envFile": nil, "cwd": {"workingDirectory"},
	"url": {"serverUrl", "baseUrl"}, "httpUrl": nil, "headers": nil, "auth": nil, "oauth": nil, "timeout": nil,
	"tools": nil, "includeTools": nil, "enabledTools": nil, "allowedTools": nil,
	"disabledTools": nil, "excludeTools": nil, "blockedTools": nil,
	"sandboxEnabled": nil, "headersHelper": nil, "authProviderType": nil,
	// These are mcp.yaml's.
	"prefix": nil, "reset": nil, "resources": nil, "prompts": nil, "instructions": nil,
	"connect_timeout": nil, "max_concurrency": nil, "ca_file": nil, "secret_arguments": nil,
}

// clientsOwnKeys say how a client shows a server, restarts it or spares its user a question.
var clientsOwnKeys = []string{
	"autoApprove", "autoApproveTools", "autoApprovedTools", "alwaysAllow", "trust", "description", "name", "title",
	"displayName", "id", "icon", "iconPath", "version", "gallery", "dev", "sandbox", "watchPaths", "source", "note",
	"notes", "comment", "tags", "metadata", "author", "homepage", "autoStart", "alwaysLoad", "fromGalleryId",
	"startupTimeout", "initTimeout", "networkTimeout", "extensionName", "scope", "capabilities",
}

var (
	// mayRestrict fits an unknown key that the server should not be used without.
	mayRestrict = lazy.Regexp(`tool|allow|deny|denied|block|clude|abled|only|restrict|permi|auth|token|header`)
	keySpacing  = strings.NewReplacer("_", "", "-", "", " ", "")
	// keyOf maps a folded spelling to its key, or to "" for one of clientsOwnKeys.
	keyOf = foldedKeys()
)

func foldKey(key string) string { return strings.ToLower(keySpacing.Replace(key)) }

func foldedKeys() map[string]string {
	folded := map[string]string{}
	for _, key := range clientsOwnKeys {
		folded[foldKey(key)] = ""
	}
	for key, spellings := range listKeys {
		folded[foldKey(key)] = key
		for _, spelling := range spellings {
			folded[foldKey(spelling)] = key
		}
	}
	return folded
}

// isComment recognises the keys by which people comment in plain JSON, or set a key aside.
func isComment(key string) bool { return strings.IndexAny(key, "_$/#") == 0 }

// pairs yields the keys and values of a mapping, and nothing for nil or another node.
func pairs(n *yaml.Node) iter.Seq2[string, *yaml.Node] {
	return func(yield func(string, *yaml.Node) bool) {
		if n == nil || n.Kind != yaml.MappingNode {
			return
		}
		for pair := range slices.Chunk(n.Content, 2) {
			if !yield(pair[0].Value, resolve(pair[1])) {
				return
			}
		}
	}
}

// take files a field under the key that it is a spelling of.
func (e *listEntry) take(f field) {
	key, known := keyOf[foldKey(f.key)]
	switch other, twice := e.given[key]; {
	case isComment(f.key), isNull(f.value), known && key == "":
	case !known:
		e.unknown = append(e.unknown, f)
	case twice && (f.value.Kind != yaml.ScalarNode || other.value.Value != f.value.Value):
		e.failf(f.line, "%q and %q say the same thing: remove one", other.key, f.key)
	default:
		e.given[key] = f
	}
}

// judgeUnknown lets a key pass, as the clients do, unless it is a slip or may hold the server back.
func (e *listEntry) judgeUnknown(f field) {
	known := append(slices.Sorted(maps.Keys(listKeys)), "serverUrl", "environment", "arguments")
	name := printable(f.key)
	// A long key that merely holds a short one, as "protocolType" does, is no slip.
	near := slices.DeleteFunc(suggest.Nearest(name, known), func(key string) bool { return len(name) > len(key)+2 })
	switch {
	case len(near) > 0:
		meant := strings.NewReplacer("environment", "env", "arguments", "args").Replace(near[0])
		e.failf(f.line, "unknown key %q; did you mean %q?", name, meant)
	case mayRestrict.MatchString(foldKey(f.key)):
		e.setAside("Saucer does not know the key %q, which may restrict the server or let it in: remove it", name)
	}
}
