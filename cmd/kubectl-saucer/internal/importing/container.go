package importing

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/controllers/render"
	"github.com/saucer-mcp/saucer/internal/mcp/rawjson"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
	"github.com/saucer-mcp/saucer/internal/mcpfile/credential"
)

const maxArgs, maxEnv = 256, 256

var (
	imageName    = regexp.MustCompile(`^[!-~]{1,512}$`)
	specPath     = regexp.MustCompile(`^/[!-~]{0,511}$`)
	variableName = regexp.MustCompile(`^[ -~]{1,253}$`)
)

func (c *conversion) container(s *server, image string) v1alpha1.MCPServerSpec {
	if !imageName.MatchString(image) || strings.Contains(image, "://") {
		c.faultf(s.Server, "its --image must be like ghcr.io/team/server:v1")
	}
	if len(s.SecretArguments) > 0 {
		// Without them the tools would ask the agent for the secret.
		c.faultf(s.Server, `only a remote server can have "secret_arguments": remove them, or use --url or --skip in place of --image`)
	}
	spec := v1alpha1.MCPServerSpec{Container: &v1alpha1.ContainerServer{Image: image, Transport: transportOf(s.Type)}}
	if s.Type == mcpfile.Stdio {
		c.program(s, &spec)
		return spec
	}
	c.leaveOut(s, "the pod's gate checks a token of its own, so the image's server must answer without credentials", "auth", "headers", "oauth", "ca_file")
	c.leaveOut(s, "the image's entrypoint starts the server", "start_args")
	if s.URL == "" {
		c.notef(s.Server, "the image must serve MCP on port 8000, unless you set container.port")
		return spec
	}

	u, err := url.Parse(s.URL)
	if err != nil || mcpfile.HasDeferred(s.URL) || credential.InURL(s.URL) || u.Scheme != "http" || !specPath.MatchString(u.RequestURI()) {
		c.faultf(s.Server, "a container's address is plain HTTP, without keys or variables: change the file, or use --url or --skip in place of --image")
		return spec
	}
	port, _ := strconv.ParseInt(cmp.Or(u.Port(), "80"), 10, 32)
	spec.Container.Port, spec.Container.Path = int32(port), u.RequestURI()
	return spec
}

func (c *conversion) program(s *server, spec *v1alpha1.MCPServerSpec) {
	if s.Command == "" {
		c.faultf(s.Server, `it has no "command": add one, or use --skip in place of --image`)
	}
	taken := names{}
	for _, name := range sortedNames(s.Env) {
		taken[name] = 2
		value := s.Env[name]
		switch {
		case !variableName.MatchString(name):
			c.faultf(s.Server, `a name in "env" must be up to 253 ASCII characters: change the file`)
		case mcpfile.HasDeferred(value) || credential.InVariable(name, value):
			spec.Env = append(spec.Env, fromSecret(name, c.refer(s, name, "the variable "+name, value, credential.OnlyVariables(value))))
		default:
			spec.Env = append(spec.Env, v1alpha1.EnvVar{Name: name, Value: render.AsText(value)})
		}
	}

	line := slices.Concat([]string{s.Command}, s.StartArgs)
	words := make([]string, len(line))
	for i, word := range line {
		secret := credential.InArgument(line, i)
		if !secret && !mcpfile.HasDeferred(word) {
			words[i] = render.AsText(word)
			continue
		}
		name, source := taken.claim(fmt.Sprint("SAUCER_ARG_", i), maxLabel), fmt.Sprintf("item %d of %s", i, s.argumentsKey())
		if i == 0 {
			source = `"command"`
		}
		spec.Env = append(spec.Env, fromSecret(name, c.refer(s, fmt.Sprint("arg-", i), source, word, !secret)))
		words[i] = "$(" + name + ")"
	}
	spec.Container.Transport, spec.Container.Command, spec.Container.Args = v1alpha1.TransportStdio, words[:1], words[1:]
	c.within(s.Server, "the number of "+s.argumentsKey(), len(s.StartArgs), 0, maxArgs)
	c.within(s.Server, "the number of its variables", len(spec.Env), 0, maxEnv)

	if path.IsAbs(s.Cwd) {
		spec.PodTemplate = &runtime.RawExtension{Raw: fmt.Appendf(nil, `{"spec":{"containers":[{"name":"server","workingDir":%s}]}}`, rawjson.String(s.Cwd))}
	} else {
		c.leaveOut(s, "it is no absolute path of a Linux image, so the image's own working directory applies", "cwd")
	}
}

// argumentsKey is what the server's own file calls its arguments.
func (s *server) argumentsKey() string {
	if s.Listed {
		return `"args"`
	}
	return `"start_args"`
}

func fromSecret(name string, ref *v1alpha1.SecretKey) v1alpha1.EnvVar {
	selector := &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: ref.Name}, Key: ref.Key}
	return v1alpha1.EnvVar{Name: name, ValueFrom: &v1alpha1.EnvSource{SecretKeyRef: selector}}
}
