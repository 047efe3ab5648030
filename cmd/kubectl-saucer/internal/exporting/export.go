// Package exporting writes a profile as an mcp.yaml. It is given no Secret, so it can print none.
package exporting

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/saucer-mcp/saucer/api/v1alpha1"
	"github.com/saucer-mcp/saucer/cmd/kubectl-saucer/internal/cluster"
	"github.com/saucer-mcp/saucer/controllers/render"
	"github.com/saucer-mcp/saucer/internal/mcpfile"
)

// Export returns the file that the profile's sidecars have, with a variable for each secret. A
// comment at its top says which key of which Secret each stands for.
func Export(profile *v1alpha1.ComputerProfile, servers cluster.Servers) (string, error) {
	if err := render.CheckRules(profile); err != nil {
		return "", err
	}
	targets := map[string]render.Target{}
	for _, name := range render.ServerNames(profile) {
		targets[name] = render.Target{Server: servers[name], Shared: endpointOf(name, servers[name])}
	}
	for _, farm := range render.FarmsOf(profile) {
		targets[farm.Name] = farm.Among(servers.List()).Target(render.BrokerOf(profile.Namespace).Endpoint(farm.Name, ""))
	}
	// The operator's own compiler keeps the two files from drifting apart.
	sidecars := profile.DeepCopy()
	sidecars.Spec.Router = nil
	compiled, err := render.ProfileSecret(sidecars, targets)
	if err != nil {
		return "", err
	}
	file, err := mcpfile.ParseTemplate(v1alpha1.ProfileSecretKey, compiled.Data[v1alpha1.ProfileSecretKey], mcpfile.NoVariables)
	if err != nil {
		return "", err
	}

	v := variables{profile: profile.Name, names: map[source]string{}, taken: map[string]bool{}}
	if len(profile.Spec.Rules) > 0 {
		v.legend = []string{
			"# The profile has rules, so these servers are unavailable to a router that runs without --policy FILE.",
			fmt.Sprintf("# \"kubectl saucer export %s --policy\" prints that file.", profile.Name),
		}
	}
	for i, agent := range profile.Spec.Agents {
		for j, root := range agent.Roots {
			v.fill(file.Agents[i].Roots[j].DataCollection, root.DataCollection, servers)
			v.fill(file.Agents[i].Roots[j].Action, root.Action, servers)
		}
	}
	text, err := mcpfile.MarshalTemplate(file)
	return strings.Join(slices.Concat(v.legend, []string{string(text)}), "\n"), err
}

func endpointOf(name string, server *v1alpha1.MCPServer) render.Endpoint {
	switch {
	case server == nil:
		return render.Endpoint{Unavailable: fmt.Sprintf("MCPServer %s does not exist", name)}
	case render.ServerOf(server).Replicas() == 0:
		return render.Endpoint{Unavailable: fmt.Sprintf("MCPServer %s is suspended, or scaled to zero", name)}
	case server.Spec.Remote != nil:
		// The compiler takes no variable for a URL, so fill sets it.
		return render.Endpoint{Remote: &render.Remote{Type: mcpfile.Type(server.Spec.Remote.Transport)}}
	case server.Spec.IsPooled():
		return render.BrokerOf(server.Namespace).Endpoint(name, "")
	}
	return render.Endpoint{URL: render.ServerOf(server).URL()}
}

// source is what a variable stands for: a key's value, or the path of a file that holds it.
type source struct {
	v1alpha1.SecretKey
	isFile bool
	// farm, if set, picks that pool's token out of the mcp.yaml that the key holds.
	farm string
}

type variables struct {
	profile string
	names   map[source]string
	taken   map[string]bool
	legend  []string
}

func (v *variables) fill(compiled []mcpfile.Server, entries []v1alpha1.Entry, servers cluster.Servers) {
	for i, entry := range entries {
		if why := compiled[i].Unavailable; entry.Local != nil || why != "" && why != mcpfile.NeedsPolicy {
			continue
		}
		if entry.ServerSelector != nil {
			// The operator derives a farm's token, and stores it only in the profiles that use it.
			key := v1alpha1.SecretKey{Name: v1alpha1.ProfileSecretName(v.profile), Key: v1alpha1.ProfileSecretKey}
			compiled[i].Auth = v.reference("farm_token", source{SecretKey: key, farm: render.TargetName(entry)})
			continue
		}
		name := entry.ServerRef.Name
		if remote := servers[name].Spec.Remote; remote != nil {
			v.fillRemote(&compiled[i], name, remote)
		} else {
			compiled[i].Auth = v.value(name+"_token", &v1alpha1.SecretKey{Name: v1alpha1.TokenSecretName(name), Key: v1alpha1.TokenSecretKey}, "")
		}
	}
}

func (v *variables) fillRemote(entry *mcpfile.Server, name string, remote *v1alpha1.RemoteServer) {
	entry.URL, entry.Auth = v.value(name+"_url", remote.URLSecretRef, remote.URL), v.value(name+"_token", remote.TokenSecretRef, "")
	entry.Headers, entry.SecretArguments = map[string]string{}, map[string]string{}
	for _, header := range remote.Headers {
		entry.Headers[header.Name] = v.value(name+"_"+header.Name, header.SecretRef, header.Value)
	}
	for _, argument := range remote.SecretArguments {
		entry.SecretArguments[argument.Name] = v.value(name+"_"+argument.Name, &argument.SecretRef, "")
	}
	if client := remote.OAuth; client != nil {
		entry.OAuth = render.OAuthClient(client, v.value(name+"_client_secret", &client.ClientSecretRef, ""))
	}
	if remote.CASecretRef != nil {
		entry.CAFile = v.reference(name+"_ca_file", source{SecretKey: *remote.CASecretRef, isFile: true})
	}
}

func (v *variables) value(hint string, ref *v1alpha1.SecretKey, otherwise string) string {
	if ref == nil {
		return otherwise
	}
	return v.reference(hint, source{SecretKey: *ref})
}

var notVariable = regexp.MustCompile(`\W+`)

// reference prefixes each name: a server called github must not be sent the user's own GITHUB_TOKEN.
func (v *variables) reference(hint string, from source) string {
	if v.names[from] == "" {
		base := "MCP_" + strings.ToUpper(notVariable.ReplaceAllString(hint, "_"))
		name := base
		for n := 2; v.taken[name]; n++ {
			name = fmt.Sprint(base, "_", n)
		}
		v.names[from], v.taken[name] = name, true
		what := "key"
		if from.isFile {
			what = "the path of a file with key"
		} else if from.farm != "" {
			what = `"auth" of the entries with ` + from.farm + " in their URL, in key"
		}
		v.legend = append(v.legend, fmt.Sprintf("# %s: %s %s of Secret %s", name, what, from.Key, from.Name))
	}
	return mcpfile.Defer("${" + v.names[from] + "}")
}
