//go:build interop

package interop_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
)

// The names and values in this file are those that the conformance suite asks of a server.

const (
	contentCapabilities = `"resources":{"subscribe":true,"listChanged":true},"prompts":{"listChanged":true},"completions":{}`

	fixtureResources = `
		{"uri":"test://static-text","name":"text","description":"A text.","mimeType":"text/plain"},
		{"uri":"test://static-binary","name":"binary","description":"An image.","mimeType":"image/png"},
		{"uri":"test://watched-resource","name":"watched","description":"A text to subscribe to.","mimeType":"text/plain"}`
	fixtureTemplates = `{"uriTemplate":"test://template/{id}/data","name":"data","description":"Data by its id."}`
	fixturePrompts   = `
		{"name":"test_simple_prompt","description":"A text."},
		{"name":"test_prompt_with_arguments","description":"Two arguments.",
			"arguments":[{"name":"arg1","required":true},{"name":"arg2","required":true}]},
		{"name":"test_prompt_with_embedded_resource","description":"A resource.","arguments":[{"name":"resourceUri"}]},
		{"name":"test_prompt_with_image","description":"An image."},
		{"name":"test_input_required_result_prompt","description":"It asks first."}`
)

// fixtureContent answers the methods for resources and prompts.
var fixtureContent = map[string]func(*exchange){
	"resources/list":           answers(uncached + `"resources":[` + fixtureResources + `]`),
	"resources/templates/list": answers(uncached + `"resourceTemplates":[` + fixtureTemplates + `]`),
	"prompts/list":             answers(uncached + `"prompts":[` + fixturePrompts + `]`),
	"completion/complete":      answers(`"completion":{"values":["testing"]}`),
	"resources/read":           readsResource,
	"prompts/get":              getsPrompt,
}

func answers(members string) func(*exchange) {
	return func(e *exchange) { e.reply("complete", members) }
}

var templated = regexp.MustCompile(`^test://template/(\w+)/data$`)

func readsResource(e *exchange) {
	uri := e.Params.URI
	var body string
	switch id := templated.FindStringSubmatch(uri); {
	case id != nil:
		body = fmt.Sprintf(`"mimeType":"text/plain","text":"Data for ID: %s"`, id[1])
	case uri == "test://static-text", uri == "test://watched-resource":
		body = `"mimeType":"text/plain","text":"This is the content of the static text resource."`
	case uri == "test://static-binary":
		body = `"mimeType":"image/png","blob":"iVBORw0KGgo="`
	default:
		e.refuse(http.StatusOK, `"code":-32602,"message":"no such resource"`)
		return
	}
	e.reply("complete", uncached+fmt.Sprintf(`"contents":[{"uri":%q,%s}]`, uri, body))
}

func getsPrompt(e *exchange) {
	say := func(blocks ...string) {
		const opening = `{"role":"user","content":`
		e.reply("complete", `"messages":[`+opening+strings.Join(blocks, "},"+opening)+`}]`)
	}
	switch arguments := e.Params.Arguments; e.Params.Name {
	case "test_simple_prompt":
		say(text("This is a simple prompt for testing."))
	case "test_prompt_with_arguments":
		say(text(fmt.Sprintf("Prompt with arguments: arg1='%s', arg2='%s'", arguments.Arg1, arguments.Arg2)))
	case "test_prompt_with_embedded_resource":
		say(resource, text("Please process the embedded resource above."))
	case "test_prompt_with_image":
		say(image, text("Please analyze the image above."))
	case "test_input_required_result_prompt":
		if answer := e.Params.InputResponses["user_context"]; answer != nil {
			say(text(string(answer)))
			return
		}
		e.reply("input_required", `"inputRequests":{"user_context":`+form(`"context":{"type":"string"}`)+`}`)
	default:
		e.refuse(http.StatusOK, `"code":-32602,"message":"no such prompt"`)
	}
}
