package mcpfile

import (
	"cmp"
	"strings"

	"go.yaml.in/yaml/v3"
)

func (e *listEntry) readRemote(address field) {
	e.URL = strings.TrimSpace(e.text(address))
	if !validURL(e.URL) && (!e.template || !HasDeferred(e.URL)) {
		e.URL = ""
		e.setAside(`%q must be like "https://example.com/mcp", with any credentials in "headers"`, address.key)
	}
	auth, hasAuth := e.given["auth"]
	if hasAuth && auth.value.Kind == yaml.ScalarNode && auth.value.Value != "oauth" {
		e.Auth = e.headerValue(auth)
	}
	read(e.entry, "headers", &e.Headers, e.headers)
	e.refusePlaceholders("headers", e.Headers)
	read(e.entry, "ca_file", &e.CAFile, e.besideFile)
	if f := cmp.Or(e.given["oauth"], auth); f.value != nil && f.value.Kind == yaml.MappingNode {
		e.readOAuth(f)
	}
	if f, given := e.given["headersHelper"]; given {
		e.setAside(`Saucer does not run %q: write the headers in "headers"`, f.key)
	}
	if f, given := e.given["authProviderType"]; given && f.value.Value != "dynamic_discovery" {
		e.setAside(`Saucer has no %q: write a token in "headers"`, f.key)
	}
}

// readOAuth takes mcp.yaml's spelling at its word. In a client's spelling, it is a person who logs in.
func (e *listEntry) readOAuth(f field) {
	o := &OAuth{Login: true}
	for _, setting := range e.fields(f.value, "") {
		if setting.key == "client_id" {
			e.OAuth = e.oauth(f)
			return
		}
	}
	for _, setting := range e.fields(f.value, "") {
		key := foldKey(setting.key)
		value := field{key: f.key, line: setting.line, value: setting.value}
		switch {
		case isNull(setting.value):
		case key == "clientid":
			o.ClientID = e.headerValue(setting)
		case key == "clientsecret":
			o.ClientSecret = e.headerValue(value)
		case key == "token":
			e.Auth = e.headerValue(value)
		case key == "scopes" && setting.value.Kind == yaml.SequenceNode:
			o.Scopes = e.texts(setting)
		case key == "scopes", key == "scope":
			o.Scopes = strings.Fields(e.text(setting))
		}
	}
	if (o.ClientID != "" || o.ClientSecret == "" && len(o.Scopes) > 0) && !e.Authorized() {
		e.OAuth = o
	}
}
