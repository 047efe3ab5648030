package v1alpha1

// RemoteServer is a server that runs elsewhere. Only routers connect to it.
//
// +kubebuilder:validation:XValidation:rule="has(self.url) != has(self.urlSecretRef)",message="set exactly one of url and urlSecretRef"
// +kubebuilder:validation:XValidation:rule="!has(self.oauth) || !has(self.tokenSecretRef)",message="oauth gets the bearer token from a provider: remove oauth or tokenSecretRef"
// +kubebuilder:validation:XValidation:rule="!has(self.oauth) || !has(self.headers) || !self.headers.exists(h, h.name.lowerAscii() == 'authorization')",message="oauth sets the header Authorization: remove oauth or that header"
// +kubebuilder:validation:XValidation:rule="!has(self.oauth) || !has(self.url) || self.url.startsWith('https://')",message="an access token is not sent in the clear: with oauth, write a url that starts with https://"
type RemoteServer struct {
	// url is where it speaks MCP.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="self.matches('^https?://[!-~]+$') && isURL(self)",message="write a URL such as https://example.com/mcp"
	// +kubebuilder:validation:XValidation:rule="!self.matches('^[a-z]+://[^/]*@')",message="secrets do not belong in a spec: remove the credentials from url, and set tokenSecretRef or headers"
	URL string `json:"url,omitempty"`

	// urlSecretRef holds a URL that has a key in it.
	// +optional
	URLSecretRef *SecretKey `json:"urlSecretRef,omitempty"`

	// transport is http (streamable HTTP) or sse.
	// +optional
	// +kubebuilder:default=http
	// +kubebuilder:validation:Enum=http;sse
	Transport Transport `json:"transport,omitempty"`

	// tokenSecretRef holds its bearer token.
	// +optional
	TokenSecretRef *SecretKey `json:"tokenSecretRef,omitempty"`

	// oauth has routers get their bearer tokens from an OAuth provider, and renew them.
	// +optional
	OAuth *OAuth `json:"oauth,omitempty"`

	// headers go with every request.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=32
	Headers []Header `json:"headers,omitempty"`

	// secretArguments are tool arguments that routers add, and hide from schemas, callers and logs.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=32
	SecretArguments []SecretArgument `json:"secretArguments,omitempty"`

	// caSecretRef holds the PEM certificates of a private CA.
	// +optional
	CASecretRef *SecretKey `json:"caSecretRef,omitempty"`
}

// OAuth is a client of an OAuth provider, which gets tokens by the client credentials grant.
type OAuth struct {
	// clientID is the name under which the provider knows the client.
	// +required
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:Pattern=`^[!-~]([ -~]*[!-~])?$`
	ClientID string `json:"clientID"`

	// clientSecretRef holds the client's secret.
	// +required
	ClientSecretRef SecretKey `json:"clientSecretRef"`

	// scopes are what tokens are asked for, one scope to an item.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=256
	// +kubebuilder:validation:items:Pattern=`^[!#-\[\]-~]+$`
	Scopes []string `json:"scopes,omitempty"`

	// tokenURL is the provider's token endpoint. The default is that of the provider which the server names.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="self.matches('^https://[!-~]+$') && isURL(self)",message="the client's secret is not sent in the clear: write a URL such as https://login.example.com/oauth/token"
	// +kubebuilder:validation:XValidation:rule="!self.matches('^[a-z]+://[^/]*@')",message="secrets do not belong in a spec: remove the credentials from tokenURL, and set clientID and clientSecretRef"
	TokenURL string `json:"tokenURL,omitempty"`
}

// Header is an HTTP header.
//
// +kubebuilder:validation:XValidation:rule="has(self.value) != has(self.secretRef)",message="set exactly one of value and secretRef"
// +kubebuilder:validation:XValidation:rule="!has(self.value) || self.name.lowerAscii() != 'authorization'",message="secrets do not belong in a spec: use secretRef, or tokenSecretRef for a bearer token"
type Header struct {
	// name is the header's name.
	// +required
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9_.-]+$`
	Name string `json:"name"`

	// value is its value, where that is no secret.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	Value string `json:"value,omitempty"`

	// secretRef holds its value.
	// +optional
	SecretRef *SecretKey `json:"secretRef,omitempty"`
}

// SecretArgument is a tool argument whose value is a secret.
type SecretArgument struct {
	// name is the argument's name, such as api_key.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=128
	Name string `json:"name"`

	// secretRef holds its value.
	// +required
	SecretRef SecretKey `json:"secretRef"`
}
