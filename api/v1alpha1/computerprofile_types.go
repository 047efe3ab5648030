package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ComputerProfile is one mcp.yaml: it says which servers each agent's commands go to. A pod
// labelled saucer.dev/profile with the profile's name gets a router for it as a sidecar.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.router.replicas,statuspath=.status.router.replicas,selectorpath=.status.router.selector
// +kubebuilder:resource:shortName=cprof,categories=saucer
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Routers",type=integer,JSONPath=`.status.router.readyReplicas`
// +kubebuilder:printcolumn:name="Connected",type=integer,JSONPath=`.status.router.connected`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.message`
// +kubebuilder:printcolumn:name="Secret",type=string,JSONPath=`.status.secretName`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="pods choose a profile by a label, so its name has at most 63 characters"
type ComputerProfile struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec holds the agents and their servers.
	// +required
	Spec ComputerProfileSpec `json:"spec"`

	// status is what the operator last saw.
	// +optional
	// +kubebuilder:default={observedGeneration:-1}
	Status ComputerProfileStatus `json:"status,omitzero"`
}

// Each limit on the whole of agents, callers or rules takes two rules below: one for a new value, and one for an
// update, which exempts what an earlier release stored beyond it. In one rule, the API server could not bound the cost.
// The numbers are bytes of the Secret: 650 for an entry and 48 for a root beside their names, in one file or two.

// ComputerProfileSpec is the content of an mcp.yaml and of its policy, and the routers that serve them.
//
// +kubebuilder:validation:XValidation:rule="has(self.router) || !self.agents.exists(a, a.roots.exists(r, has(r.action) && r.action.exists(e, has(e.dedicated) && e.dedicated) || has(r.dataCollection) && r.dataCollection.exists(e, has(e.dedicated) && e.dedicated)))",message="dedicated gives a pod to each of the profile's own routers, and never to a sidecar: add spec.router, or remove dedicated"
// +kubebuilder:validation:XValidation:rule="oldSelf.hasValue() || self.agents.map(a, a.roots.map(r, 48 + size(r.name) + (has(r.action) ? r.action.map(e, 650 + size(e.name) + (has(e.serverRef) ? size(e.serverRef.name) : 0)).sum() : 0) + (has(r.dataCollection) ? r.dataCollection.map(e, 650 + size(e.name) + (has(e.serverRef) ? size(e.serverRef.name) : 0)).sum() : 0)).sum()).sum() <= (has(self.router) ? 360000 : 720000)",optionalOldSelf=true,message="a profile's files must fit one Secret, which holds about 1000 entries, half as many with spec.router, and fewer with long names: split the profile",fieldPath=".agents"
// +kubebuilder:validation:XValidation:rule="self.agents.map(a, a.roots.map(r, 48 + size(r.name) + (has(r.action) ? r.action.map(e, 650 + size(e.name) + (has(e.serverRef) ? size(e.serverRef.name) : 0)).sum() : 0) + (has(r.dataCollection) ? r.dataCollection.map(e, 650 + size(e.name) + (has(e.serverRef) ? size(e.serverRef.name) : 0)).sum() : 0)).sum()).sum() <= (has(self.router) ? 360000 : 720000) || oldSelf.agents.map(a, a.roots.map(r, 48 + size(r.name) + (has(r.action) ? r.action.map(e, 650 + size(e.name) + (has(e.serverRef) ? size(e.serverRef.name) : 0)).sum() : 0) + (has(r.dataCollection) ? r.dataCollection.map(e, 650 + size(e.name) + (has(e.serverRef) ? size(e.serverRef.name) : 0)).sum() : 0)).sum()).sum() > (has(oldSelf.router) ? 360000 : 720000)",message="a profile's files must fit one Secret, which holds about 1000 entries, half as many with spec.router, and fewer with long names: split the profile",fieldPath=".agents"
type ComputerProfileSpec struct {
	// agents has one item for each agent_name that commands may carry. Together they have about 1000
	// entries at most, half as many with router, and fewer with long names.
	// +required
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	Agents []Agent `json:"agents"`

	// callers may use the profile's routers with tokens of their own. The first that covers a token
	// names its bearer. The routers' own token works beside them.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:XValidation:rule="oldSelf.hasValue() || self.map(c, has(c.oidc) ? size(c.oidc.issuer) + size(c.oidc.audience) + (has(c.oidc.groups) ? c.oidc.groups.map(t, size(t) + 16).sum() : 0) + (has(c.oidc.subjects) ? c.oidc.subjects.map(t, size(t) + 16).sum() : 0) + (has(c.oidc.scopes) ? c.oidc.scopes.map(t, size(t) + 16).sum() : 0) : has(c.serviceAccounts) ? c.serviceAccounts.map(a, size(a.__namespace__) + (has(a.name) ? size(a.name) : 0) + 32).sum() : 0).sum() <= 100000",optionalOldSelf=true,message="a profile's files must fit one Secret, so its callers have at most 100000 characters in all: name groups or whole namespaces, or split the profile"
	// +kubebuilder:validation:XValidation:rule="self.map(c, has(c.oidc) ? size(c.oidc.issuer) + size(c.oidc.audience) + (has(c.oidc.groups) ? c.oidc.groups.map(t, size(t) + 16).sum() : 0) + (has(c.oidc.subjects) ? c.oidc.subjects.map(t, size(t) + 16).sum() : 0) + (has(c.oidc.scopes) ? c.oidc.scopes.map(t, size(t) + 16).sum() : 0) : has(c.serviceAccounts) ? c.serviceAccounts.map(a, size(a.__namespace__) + (has(a.name) ? size(a.name) : 0) + 32).sum() : 0).sum() <= 100000 || oldSelf.map(c, has(c.oidc) ? size(c.oidc.issuer) + size(c.oidc.audience) + (has(c.oidc.groups) ? c.oidc.groups.map(t, size(t) + 16).sum() : 0) + (has(c.oidc.subjects) ? c.oidc.subjects.map(t, size(t) + 16).sum() : 0) + (has(c.oidc.scopes) ? c.oidc.scopes.map(t, size(t) + 16).sum() : 0) : has(c.serviceAccounts) ? c.serviceAccounts.map(a, size(a.__namespace__) + (has(a.name) ? size(a.name) : 0) + 32).sum() : 0).sum() > 100000",message="a profile's files must fit one Secret, so its callers have at most 100000 characters in all: name groups or whole namespaces, or split the profile"
	Callers []Caller `json:"callers,omitempty"`

	// rules decide each call, at routers and sidecars. The first that matches decides, and no match allows.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=128
	// +kubebuilder:validation:XValidation:rule="oldSelf.hasValue() || self.map(r, size(r.when) + (has(r.message) ? size(r.message) : 0) + (has(r.approvers) ? r.approvers.map(t, size(t) + 16).sum() : 0)).sum() <= 100000",optionalOldSelf=true,message="a profile's files must fit one Secret, so its rules have at most 100000 characters in all: shorten them, or split the profile"
	// +kubebuilder:validation:XValidation:rule="self.map(r, size(r.when) + (has(r.message) ? size(r.message) : 0) + (has(r.approvers) ? r.approvers.map(t, size(t) + 16).sum() : 0)).sum() <= 100000 || oldSelf.map(r, size(r.when) + (has(r.message) ? size(r.message) : 0) + (has(r.approvers) ? r.approvers.map(t, size(t) + 16).sum() : 0)).sum() > 100000",message="a profile's files must fit one Secret, so its rules have at most 100000 characters in all: shorten them, or split the profile"
	Rules []Rule `json:"rules,omitempty"`

	// approvalTimeout is how long a call waits for an approver before it is denied. The default is 10m.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=24
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9.]+(ms|s|m|h))+$') && duration(self) >= duration('1s') && duration(self) <= duration('24h')",message="write a duration from 1s to 24h with its unit, such as 30s, 5m or 1h30m"
	ApprovalTimeout *metav1.Duration `json:"approvalTimeout,omitempty"`

	// audit, if Full, puts each command's arguments, result and error into the audit lines of routers and sidecars.
	// +optional
	Audit Audit `json:"audit,omitempty"`

	// console says which callers may watch other callers' computers, and take over their screens.
	// +optional
	Console *Console `json:"console,omitempty"`

	// router runs routers for the profile in pods of their own. Sidecars work with or without it.
	// +optional
	Router *Router `json:"router,omitempty"`

	// network has the operator write NetworkPolicies for the profile's routers and labelled pods.
	// +optional
	Network *ProfileNetwork `json:"network,omitempty"`
}

// Agent holds the roots of one agent_name.
type Agent struct {
	// name is the agent_name, such as LinuxAgent.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=128
	Name string `json:"name"`

	// roots has one item for each root_name. The root "default" serves every other root_name.
	// +required
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	Roots []Root `json:"roots"`
}

// Root holds the servers of one root_name. Of two tools with one name in a category, the earlier
// server's wins.
type Root struct {
	// name is the root_name, such as default or WINWORD.EXE.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=128
	Name string `json:"name"`

	// dataCollection lists the servers whose tools observe.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=64
	DataCollection []Entry `json:"dataCollection,omitempty"`

	// action lists the servers whose tools act.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=64
	Action []Entry `json:"action,omitempty"`
}

// Entry mounts one server in a category.
//
// +kubebuilder:validation:XValidation:rule="has(self.serverSelector) ? !has(self.serverRef) && !has(self.local) : has(self.serverRef) != has(self.local)",message="set exactly one of serverRef (an MCPServer in this namespace), serverSelector (any free device among several) and local: {} (a server built into the router)"
// +kubebuilder:validation:XValidation:rule="!has(self.local) || !(self.name.lowerAscii() in ['bashexecutor', 'commandlineexecutor'])",message="this local server would run commands beside the router's credentials: create an MCPServer with linux: {} or desktop: {}, and name it in serverRef"
// +kubebuilder:validation:XValidation:rule="!has(self.dedicated) || !has(self.local)",message="a local server is in each router already: remove dedicated"
// +kubebuilder:validation:XValidation:rule="!has(self.dedicated) || !has(self.serverSelector)",message="serverSelector gives each holder a device of its own already: remove dedicated"
type Entry struct {
	// name is what results report as their namespace. For a local server it also picks the server.
	// +required
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9_][A-Za-z0-9_.-]*$`
	Name string `json:"name"`

	// serverRef names an MCPServer in the same namespace. It need not exist yet.
	// +optional
	ServerRef *ServerReference `json:"serverRef,omitempty"`

	// serverSelector leases any one free device among the mobile, or the hardware, MCPServers in the
	// same namespace that have these labels. Entries with equal selectors share a holder's device.
	// +optional
	ServerSelector *metav1.LabelSelector `json:"serverSelector,omitempty"`

	// local uses a server inside the router: PDFReaderExecutor, ConstellationEditor, or one that your own
	// build of saucer adds. A router in a pod runs no other.
	// +optional
	Local *LocalServer `json:"local,omitempty"`

	// dedicated runs one pod of the server for each of spec.router's routers, which reaches only its
	// own. It is the default for a Shell or a desktop where the routers join an Agent Server. Sidecars
	// use the server's own pods in either case. A server with pool or sleepAfter is never dedicated.
	// +optional
	Dedicated *bool `json:"dedicated,omitempty"`

	// reset gives each computer an instance or session of its own, which ends with the computer. It is
	// refused for a Shell that is neither dedicated nor a pool, whose callers share its files.
	// The same holds for an entry that has the tools of a desktop's shell.
	// +optional
	Reset bool `json:"reset,omitempty"`

	// timeout bounds one call. The default is 100m.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=24
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9.]+(ms|s|m|h))+$') && duration(self) >= duration('1ms')",message="write a duration above zero with its unit, such as 30s, 5m or 1h30m"
	Timeout *metav1.Duration `json:"timeout,omitempty"`

	// connectTimeout is how long an unsent command waits for its server. The default for a
	// serverRef or a serverSelector is 2m, which outlasts the replacement of a pod.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=24
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9.]+(ms|s|m|h))+$') && duration(self) >= duration('1ms')",message="write a duration above zero with its unit, such as 30s, 5m or 1h30m"
	ConnectTimeout *metav1.Duration `json:"connectTimeout,omitempty"`

	// maxConcurrency bounds the calls that one router has under way on the server. The default is 64.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=4096
	MaxConcurrency int32 `json:"maxConcurrency,omitempty"`

	// tools chooses among the server's tools. The default is all of them.
	// +optional
	Tools ToolFilter `json:"tools,omitzero"`

	// resources chooses among the server's resources, by URI. The default is all of them, or none where
	// tools narrows the entry. With {}, it has all of them.
	// +optional
	Resources *Filter `json:"resources,omitempty"`

	// prompts chooses among the server's prompts, by name, with the same default as resources.
	// +optional
	Prompts *Filter `json:"prompts,omitempty"`

	// instructions passes the server's instructions on to clients. The default is true, or false where
	// tools narrows the entry.
	// +optional
	Instructions *bool `json:"instructions,omitempty"`

	// prefix is put before the name of each of the server's tools.
	// +optional
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^[A-Za-z0-9_.-]*$')",message="a prefix becomes part of a tool's name: use letters, digits, _, . and -"
	Prefix string `json:"prefix,omitempty"`
}

// ServerReference names an MCPServer in the same namespace.
type ServerReference struct {
	// name is the MCPServer's name.
	// +required
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$`
	Name string `json:"name"`
}

// LocalServer is a server inside the router's process.
//
// +structType=atomic
type LocalServer struct {
	// startArgs are passed to the server as they are.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=4096
	StartArgs []string `json:"startArgs,omitempty"`
}

// ToolFilter selects tools by glob patterns over their own names, before any prefix. A pattern
// closes each "[", and has a backslash before one that is meant as text.
type ToolFilter struct {
	// allow keeps only the tools that match one of these patterns.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=128
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=128
	// +kubebuilder:validation:items:Pattern=`^([^\\\[]|\\.|\[(\^([^\\\]-]|\\.)|[^\\\]^-]|\\.)(-([^\\\]-]|\\.))?(([^\\\]-]|\\.)(-([^\\\]-]|\\.))?)*\])*$`
	// +kubebuilder:validation:XValidation:rule="size(self) > 0",message="an empty allow is ambiguous: leave it out to keep every tool, or write deny: ['*'] to keep none"
	Allow []string `json:"allow,omitempty"`

	// deny drops the tools that match one of these patterns, also when allow matches them. Unlike
	// allow, it ignores case and separators.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=128
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=128
	// +kubebuilder:validation:items:Pattern=`^([^\\\[]|\\.|\[(\^([^\\\]-]|\\.)|[^\\\]^-]|\\.)(-([^\\\]-]|\\.))?(([^\\\]-]|\\.)(-([^\\\]-]|\\.))?)*\])*$`
	Deny []string `json:"deny,omitempty"`
}

// Filter selects resources or prompts by glob patterns over the server's own URIs or names. A pattern
// closes each "[", and has a backslash before one that is meant as text.
type Filter struct {
	// allow keeps only those that match one of these patterns.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=128
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=1024
	// +kubebuilder:validation:items:Pattern=`^([^\\\[]|\\.|\[(\^([^\\\]-]|\\.)|[^\\\]^-]|\\.)(-([^\\\]-]|\\.))?(([^\\\]-]|\\.)(-([^\\\]-]|\\.))?)*\])*$`
	// +kubebuilder:validation:XValidation:rule="size(self) > 0",message="an empty allow is ambiguous: leave it out to keep all, or write deny: ['*'] to keep none"
	Allow []string `json:"allow,omitempty"`

	// deny drops those that match one of these patterns, also when allow matches them. Unlike
	// allow, it ignores case and separators.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=128
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=1024
	// +kubebuilder:validation:items:Pattern=`^([^\\\[]|\\.|\[(\^([^\\\]-]|\\.)|[^\\\]^-]|\\.)(-([^\\\]-]|\\.))?(([^\\\]-]|\\.)(-([^\\\]-]|\\.))?)*\])*$`
	Deny []string `json:"deny,omitempty"`
}

// ComputerProfileStatus is what the operator last saw of a profile.
type ComputerProfileStatus struct {
	Progress `json:",inline"`

	// secretName names the Secret whose key "mcp.yaml" holds the compiled profile.
	// +optional
	SecretName string `json:"secretName,omitempty"`

	// audience is what the token of a caller's ServiceAccount must be issued for.
	// +optional
	Audience string `json:"audience,omitempty"`

	// router is the state of spec.router's pods.
	// +optional
	Router *RouterStatus `json:"router,omitempty"`

	// farms has one item for each distinct serverSelector.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	Farms []FarmStatus `json:"farms,omitempty"`
}

// ComputerProfileList is a list of ComputerProfiles.
//
// +kubebuilder:object:root=true
type ComputerProfileList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ComputerProfile `json:"items"`
}
