---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: computerprofiles.saucer.dev
spec:
  group: saucer.dev
  names:
    categories:
    - saucer
    kind: ComputerProfile
    listKind: ComputerProfileList
    plural: computerprofiles
    shortNames:
    - cprof
    singular: computerprofile
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.router.readyReplicas
      name: Routers
      type: integer
    - jsonPath: .status.router.connected
      name: Connected
      type: integer
    - jsonPath: .status.message
      name: Status
      type: string
    - jsonPath: .status.secretName
      name: Secret
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          ComputerProfile is one mcp.yaml: it says which servers each agent's commands go to. A pod
          labelled saucer.dev/profile with the profile's name gets a router for it as a sidecar.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: spec holds the agents and their servers.
            properties:
              agents:
                description: |-
                  agents has one item for each agent_name that commands may carry. Together they have about 1000
                  entries at most, half as many with router, and fewer with long names.
                items:
                  description: Agent holds the roots of one agent_name.
                  properties:
                    name:
                      description: name is the agent_name, such as LinuxAgent.
                      maxLength: 128
                      minLength: 1
                      type: string
                    roots:
                      description: roots has one item for each root_name. The root
                        "default" serves every other root_name.
                      items:
                        description: |-
                          Root holds the servers of one root_name. Of two tools with one name in a category, the earlier
                          server's wins.
                        properties:
                          action:
                            description: action lists the servers whose tools act.
                            items:
                              description: Entry mounts one server in a category.
                              properties:
                                connectTimeout:
                                  description: |-
                                    connectTimeout is how long an unsent command waits for its server. The default for a
                                    serverRef or a serverSelector is 2m, which outlasts the replacement of a pod.
                                  maxLength: 24
                                  type: string
                                  x-kubernetes-validations:
                                  - message: write a duration above zero with its
                                      unit, such as 30s, 5m or 1h30m
                                    rule: self.matches('^([0-9.]+(ms|s|m|h))+$') &&
                                      duration(self) >= duration('1ms')
                                dedicated:
                                  description: |-
                                    dedicated runs one pod of the server for each of spec.router's routers, which reaches only its
                                    own. It is the default for a Shell or a desktop where the routers join an Agent Server. Sidecars
                                    use the server's own pods in either case. A server with pool or sleepAfter is never dedicated.
                                  type: boolean
                                instructions:
                                  description: |-
                                    instructions passes the server's instructions on to clients. The default is true, or false where
                                    tools narrows the entry.
                                  type: boolean
                                local:
                                  description: |-
                                    local uses a server inside the router: PDFReaderExecutor, ConstellationEditor, or one that your own
                                    build of saucer adds. A router in a pod runs no other.
                                  properties:
                                    startArgs:
                                      description: startArgs are passed to the server
                                        as they are.
                                      items:
                                        maxLength: 4096
                                        type: string
                                      maxItems: 64
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                  x-kubernetes-map-type: atomic
                                maxConcurrency:
                                  description: maxConcurrency bounds the calls that
                                    one router has under way on the server. The default
                                    is 64.
                                  format: int32
                                  maximum: 4096
                                  minimum: 1
                                  type: integer
                                name:
                                  description: name is what results report as their
                                    namespace. For a local server it also picks the
                                    server.
                                  maxLength: 64
                                  pattern: ^[A-Za-z0-9_][A-Za-z0-9_.-]*$
                                  type: string
                                prefix:
                                  description: prefix is put before the name of each
                                    of the server's tools.
                                  maxLength: 32
                                  type: string
                                  x-kubernetes-validations:
                                  - message: 'a prefix becomes part of a tool''s name:
                                      use letters, digits, _, . and -'
                                    rule: self.matches('^[A-Za-z0-9_.-]*$')
                                prompts:
                                  description: prompts chooses among the server's
                                    prompts, by name, with the same default as resources.
                                  properties:
                                    allow:
                                      description: allow keeps only those that match
                                        one of these patterns.
                                      items:
                                        maxLength: 1024
                                        minLength: 1
                                        pattern: ^([^\\\[]|\\.|\[(\^([^\\\]-]|\\.)|[^\\\]^-]|\\.)(-([^\\\]-]|\\.))?(([^\\\]-]|\\.)(-([^\\\]-]|\\.))?)*\])*$
                                        type: string
                                      maxItems: 128
                                      type: array
                                      x-kubernetes-list-type: atomic
                                      x-kubernetes-validations:
                                      - message: 'an empty allow is ambiguous: leave
                                          it out to keep all, or write deny: [''*'']
                                          to keep none'
                                        rule: size(self) > 0
                                    deny:
                                      description: |-
                                        deny drops those that match one of these patterns, also when allow matches them. Unlike
                                        allow, it ignores case and separators.
                                      items:
                                        maxLength: 1024
                                        minLength: 1
                                        pattern: ^([^\\\[]|\\.|\[(\^([^\\\]-]|\\.)|[^\\\]^-]|\\.)(-([^\\\]-]|\\.))?(([^\\\]-]|\\.)(-([^\\\]-]|\\.))?)*\])*$
                                        type: string
                                      maxItems: 128
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                reset:
                                  description: |-
                                    reset gives each computer an instance or session of its own, which ends with the computer. It is
                                    refused for a Shell that is neither dedicated nor a pool, whose callers share its files.
                                    The same holds for an entry that has the tools of a desktop's shell.
                                  type: boolean
                                resources:
                                  description: |-
                                    resources chooses among the server's resources, by URI. The default is all of them, or none where
                                    tools narrows the entry. With {}, it has all of them.
                                  properties:
                                    allow:
                                      description: allow keeps only those that match
                                        one of these patterns.
                                      items:
                                        maxLength: 1024
                                        minLength: 1
                                        pattern: ^([^\\\[]|\\.|\[(\^([^\\\]-]|\\.)|[^\\\]^-]|\\.)(-([^\\\]-]|\\.))?(([^\\\]-]|\\.)(-([^\\\]-]|\\.))?)*\])*$
                                        type: string
                                      maxItems: 128
                                      type: array
                                      x-kubernetes-list-type: atomic
                                      x-kubernetes-validations:
                                      - message: 'an empty allow is ambiguous: leave
                                          it out to keep all, or write deny: [''*'']
                                          to keep none'
                                        rule: size(self) > 0
                                    deny:
                                      description: |-
                                        deny drops those that match one of these patterns, also when allow matches them. Unlike
                                        allow, it ignores case and separators.
                                      items:
                                        maxLength: 1024
                                        minLength: 1
                                        pattern: ^([^\\\[]|\\.|\[(\^([^\\\]-]|\\.)|[^\\\]^-]|\\.)(-([^\\\]-]|\\.))?(([^\\\]-]|\\.)(-([^\\\]-]|\\.))?)*\])*$
                                        type: string
                                      maxItems: 128
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                serverRef:
                                  description: serverRef names an MCPServer in the
                                    same namespace. It need not exist yet.
                                  properties:
                                    name:
                                      description: name is the MCPServer's name.
                                      maxLength: 253
                                      pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                                      type: string
                                  required:
                                  - name
                                  type: object
                                serverSelector:
                                  description: |-
                                    serverSelector leases any one free device among the mobile, or the hardware, MCPServers in the
                                    same namespace that have these labels. Entries with equal selectors share a holder's device.
                                  properties:
                                    matchExpressions:
                                      description: matchExpressions is a list of label
                                        selector requirements. The requirements are
                                        ANDed.
                                      items:
                                        description: |-
                                          A label selector requirement is a selector that contains values, a key, and an operator that
                                          relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that
                                              the selector applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              operator represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists and DoesNotExist.
                                            type: string
                                          values:
                                            description: |-
                                              values is an array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. This array is replaced during a strategic
                                              merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: |-
                                        matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                        map is equivalent to an element of matchExpressions, whose key field is "key", the
                                        operator is "In", and the values array contains only "value". The requirements are ANDed.
                                      type: object
                                  type: object
                                  x-kubernetes-map-type: atomic
                                timeout:
                                  description: timeout bounds one call. The default
                                    is 100m.
                                  maxLength: 24
                                  type: string
                                  x-kubernetes-validations:
                                  - message: write a duration above zero with its
                                      unit, such as 30s, 5m or 1h30m
                                    rule: self.matches('^([0-9.]+(ms|s|m|h))+$') &&
                                      duration(self) >= duration('1ms')
                                tools:
                                  description: tools chooses among the server's tools.
                                    The default is all of them.
                                  properties:
                                    allow:
                                      description: allow keeps only the tools that
                                        match one of these patterns.
                                      items:
                                        maxLength: 128
                                        minLength: 1
                                        pattern: ^([^\\\[]|\\.|\[(\^([^\\\]-]|\\.)|[^\\\]^-]|\\.)(-([^\\\]-]|\\.))?(([^\\\]-]|\\.)(-([^\\\]-]|\\.))?)*\])*$
                                        type: string
                                      maxItems: 128
                                      type: array
                                      x-kubernetes-list-type: atomic
                                      x-kubernetes-validations:
                                      - message: 'an empty allow is ambiguous: leave
                                          it out to keep every tool, or write deny:
                                          [''*''] to keep none'
                                        rule: size(self) > 0
                                    deny:
                                      description: |-
                                        deny drops the tools that match one of these patterns, also when allow matches them. Unlike
                                        allow, it ignores case and separators.
                                      items:
                                        maxLength: 128
                                        minLength: 1
                                        pattern: ^([^\\\[]|\\.|\[(\^([^\\\]-]|\\.)|[^\\\]^-]|\\.)(-([^\\\]-]|\\.))?(([^\\\]-]|\\.)(-([^\\\]-]|\\.))?)*\])*$
                                        type: string
                                      maxItems: 128
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                              required:
                              - name
                              type: object
                              x-kubernetes-validations:
                              - message: 'set exactly one of serverRef (an MCPServer
                                  in this namespace), serverSelector (any free device
                                  among several) and local: {} (a server built into
                                  the router)'
                                rule: 'has(self.serverSelector) ? !has(self.serverRef)
                                  && !has(self.local) : has(self.serverRef) != has(self.local)'
                              - message: 'this local server would run commands beside
                                  the router''s credentials: create an MCPServer with
                                  linux: {} or desktop: {}, and name it in serverRef'
                                rule: '!has(self.local) || !(self.name.lowerAscii()
                                  in [''bashexecutor'', ''commandlineexecutor''])'
                              - message: 'a local server is in each router already:
                                  remove dedicated'
                                rule: '!has(self.dedicated) || !has(self.local)'
                              - message: 'serverSelector gives each holder a device
                                  of its own already: remove dedicated'
                                rule: '!has(self.dedicated) || !has(self.serverSelector)'
                            maxItems: 64
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                          dataCollection:
                            description: dataCollection lists the servers whose tools
                              observe.
                            items:
                              description: Entry mounts one server in a category.
                              properties:
                                connectTimeout:
                                  description: |-
                                    connectTimeout is how long an unsent command waits for its server. The default for a
                                    serverRef or a serverSelector is 2m, which outlasts the replacement of a pod.
                                  maxLength: 24
                                  type: string
                                  x-kubernetes-validations:
                                  - message: write a duration above zero with its
                                      unit, such as 30s, 5m or 1h30m
                                    rule: self.matches('^([0-9.]+(ms|s|m|h))+$') &&
                                      duration(self) >= duration('1ms')
                                dedicated:
                                  description: |-
                                    dedicated runs one pod of the server for each of spec.router's routers, which reaches only its
                                    own. It is the default for a Shell or a desktop where the routers join an Agent Server. Sidecars
                                    use the server's own pods in either case. A server with pool or sleepAfter is never dedicated.
                                  type: boolean
                                instructions:
                                  description: |-
                                    instructions passes the server's instructions on to clients. The default is true, or false where
                                    tools narrows the entry.
                                  type: boolean
                                local:
                                  description: |-
                                    local uses a server inside the router: PDFReaderExecutor, ConstellationEditor, or one that your own
                                    build of saucer adds. A router in a pod runs no other.
                                  properties:
                                    startArgs:
                                      description: startArgs are passed to the server
                                        as they are.
                                      items:
                                        maxLength: 4096
                                        type: string
                                      maxItems: 64
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                  x-kubernetes-map-type: atomic
                                maxConcurrency:
                                  description: maxConcurrency bounds the calls that
                                    one router has under way on the server. The default
                                    is 64.
                                  format: int32
                                  maximum: 4096
                                  minimum: 1
                                  type: integer
                                name:
                                  description: name is what results report as their
                                    namespace. For a local server it also picks the
                                    server.
                                  maxLength: 64
                                  pattern: ^[A-Za-z0-9_][A-Za-z0-9_.-]*$
                                  type: string
                                prefix:
                                  description: prefix is put before the name of each
                                    of the server's tools.
                                  maxLength: 32
                                  type: string
                                  x-kubernetes-validations:
                                  - message: 'a prefix becomes part of a tool''s name:
                                      use letters, digits, _, . and -'
                                    rule: self.matches('^[A-Za-z0-9_.-]*$')
                                prompts:
                                  description: prompts chooses among the server's
                                    prompts, by name, with the same default as resources.
                                  properties:
                                    allow:
                                      description: allow keeps only those that match
                                        one of these patterns.
                                      items:
                                        maxLength: 1024
                                        minLength: 1
                                        pattern: ^([^\\\[]|\\.|\[(\^([^\\\]-]|\\.)|[^\\\]^-]|\\.)(-([^\\\]-]|\\.))?(([^\\\]-]|\\.)(-([^\\\]-]|\\.))?)*\])*$
                                        type: string
                                      maxItems: 128
                                      type: array
                                      x-kubernetes-list-type: atomic
                                      x-kubernetes-validations:
                                      - message: 'an empty allow is ambiguous: leave
                                          it out to keep all, or write deny: [''*'']
                                          to keep none'
                                        rule: size(self) > 0
                                    deny:
                                      description: |-
                                        deny drops those that match one of these patterns, also when allow matches them. Unlike
                                        allow, it ignores case and separators.
                                      items:
                                        maxLength: 1024
                                        minLength: 1
                                        pattern: ^([^\\\[]|\\.|\[(\^([^\\\]-]|\\.)|[^\\\]^-]|\\.)(-([^\\\]-]|\\.))?(([^\\\]-]|\\.)(-([^\\\]-]|\\.))?)*\])*$
                                        type: string
                                      maxItems: 128
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                reset:
                                  description: |-
                                    reset gives each computer an instance or session of its own, which ends with the computer. It is
                                    refused for a Shell that is neither dedicated nor a pool, whose callers share its files.
                                    The same holds for an entry that has the tools of a desktop's shell.
                                  type: boolean
                                resources:
                                  description: |-
                                    resources chooses among the server's resources, by URI. The default is all of them, or none where
                                    tools narrows the entry. With {}, it has all of them.
                                  properties:
                                    allow:
                                      description: allow keeps only those that match
                                        one of these patterns.
                                      items:
                                        maxLength: 1024
                                        minLength: 1
                                        pattern: ^([^\\\[]|\\.|\[(\^([^\\\]-]|\\.)|[^\\\]^-]|\\.)(-([^\\\]-]|\\.))?(([^\\\]-]|\\.)(-([^\\\]-]|\\.))?)*\])*$
                                        type: string
                                      maxItems: 128
                                      type: array
                                      x-kubernetes-list-type: atomic
                                      x-kubernetes-validations:
                                      - message: 'an empty allow is ambiguous: leave
                                          it out to keep all, or write deny: [''*'']
                                          to keep none'
                                        rule: size(self) > 0
                                    deny:
                                      description: |-
                                        deny drops those that match one of these patterns, also when allow matches them. Unlike
                                        allow, it ignores case and separators.
                                      items:
                                        maxLength: 1024
                                        minLength: 1
                                        pattern: ^([^\\\[]|\\.|\[(\^([^\\\]-]|\\.)|[^\\\]^-]|\\.)(-([^\\\]-]|\\.))?(([^\\\]-]|\\.)(-([^\\\]-]|\\.))?)*\])*$
                                        type: string
                                      maxItems: 128
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                serverRef:
                                  description: serverRef names an MCPServer in the
                                    same namespace. It need not exist yet.
                                  properties:
                                    name:
                                      description: name is the MCPServer's name.
                                      maxLength: 253
                                      pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                                      type: string
                                  required:
                                  - name
                                  type: object
                                serverSelector:
                                  description: |-
                                    serverSelector leases any one free device among the mobile, or the hardware, MCPServers in the
                                    same namespace that have these labels. Entries with equal selectors share a holder's device.
                                  properties:
                                    matchExpressions:
                                      description: matchExpressions is a list of label
                                        selector requirements. The requirements are
                                        ANDed.
                                      items:
                                        description: |-
                                          A label selector requirement is a selector that contains values, a key, and an operator that
                                          relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that
                                              the selector applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              operator represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists and DoesNotExist.
                                            type: string
                                          values:
                                            description: |-
                                              values is an array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. This array is replaced during a strategic
                                              merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: |-
                                        matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                        map is equivalent to an element of matchExpressions, whose key field is "key", the
                                        operator is "In", and the values array contains only "value". The requirements are ANDed.
                                      type: object
                                  type: object
                                  x-kubernetes-map-type: atomic
                                timeout:
                                  description: timeout bounds one call. The default
                                    is 100m.
                                  maxLength: 24
                                  type: string
                                  x-kubernetes-validations:
                                  - message: write a duration above zero with its
                                      unit, such as 30s, 5m or 1h30m
                                    rule: self.matches('^([0-9.]+(ms|s|m|h))+$') &&
                                      duration(self) >= duration('1ms')
                                tools:
                                  description: tools chooses among the server's tools.
                                    The default is all of them.
                                  properties:
                                    allow:
                                      description: allow keeps only the tools that
                                        match one of these patterns.
                                      items:
                                        maxLength: 128
                                        minLength: 1
                                        pattern: ^([^\\\[]|\\.|\[(\^([^\\\]-]|\\.)|[^\\\]^-]|\\.)(-([^\\\]-]|\\.))?(([^\\\]-]|\\.)(-([^\\\]-]|\\.))?)*\])*$
                                        type: string
                                      maxItems: 128
                                      type: array
                                      x-kubernetes-list-type: atomic
                                      x-kubernetes-validations:
                                      - message: 'an empty allow is ambiguous: leave
                                          it out to keep every tool, or write deny:
                                          [''*''] to keep none'
                                        rule: size(self) > 0
                                    deny:
                                      description: |-
                                        deny drops the tools that match one of these patterns, also when allow matches them. Unlike
                                        allow, it ignores case and separators.
                                      items:
                                        maxLength: 128
                                        minLength: 1
                                        pattern: ^([^\\\[]|\\.|\[(\^([^\\\]-]|\\.)|[^\\\]^-]|\\.)(-([^\\\]-]|\\.))?(([^\\\]-]|\\.)(-([^\\\]-]|\\.))?)*\])*$
                                        type: string
                                      maxItems: 128
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                              required:
                              - name
                              type: object
                              x-kubernetes-validations:
                              - message: 'set exactly one of serverRef (an MCPServer
                                  in this namespace), serverSelector (any free device
                                  among several) and local: {} (a server built into
                                  the router)'
                                rule: 'has(self.serverSelector) ? !has(self.serverRef)
                                  && !has(self.local) : has(self.serverRef) != has(self.local)'
                              - message: 'this local server would run commands beside
                                  the router''s credentials: create an MCPServer with
                                  linux: {} or desktop: {}, and name it in serverRef'
                                rule: '!has(self.local) || !(self.name.lowerAscii()
                                  in [''bashexecutor'', ''commandlineexecutor''])'
                              - message: 'a local server is in each router already:
                                  remove dedicated'
                                rule: '!has(self.dedicated) || !has(self.local)'
                              - message: 'serverSelector gives each holder a device
                                  of its own already: remove dedicated'
                                rule: '!has(self.dedicated) || !has(self.serverSelector)'
                            maxItems: 64
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                          name:
                            description: name is the root_name, such as default or
                              WINWORD.EXE.
                            maxLength: 128
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      maxItems: 16
                      minItems: 1
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                  required:
                  - name
                  - roots
                  type: object
                maxItems: 32
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              approvalTimeout:
                description: approvalTimeout is how long a call waits for an approver
                  before it is denied. The default is 10m.
                maxLength: 24
                type: string
                x-kubernetes-validations:
                - message: write a duration from 1s to 24h with its unit, such as
                    30s, 5m or 1h30m
                  rule: self.matches('^([0-9.]+(ms|s|m|h))+$') && duration(self) >=
                    duration('1s') && duration(self) <= duration('24h')
              audit:
                description: audit, if Full, puts each command's arguments, result
                  and error into the audit lines of routers and sidecars.
                enum:
                - Full
                type: string
              callers:
                description: |-
                  callers may use the profile's routers with tokens of their own. The first that covers a token
                  names its bearer. The routers' own token works beside them.
                items:
                  description: Caller is a name for the bearers of some tokens.
                  properties:
                    name:
                      description: name is what rules see as caller.name, and what
                        audit lines report.
                      maxLength: 63
                      pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]*$
                      type: string
                      x-kubernetes-validations:
                      - message: 'token, current, next and previous name a router''s
                          own tokens: choose another name'
                        rule: '!(self in [''token'', ''current'', ''next'', ''previous''])'
                    oidc:
                      description: oidc admits the tokens of an OpenID Connect provider.
                      properties:
                        audience:
                          description: audience must be in a token's aud.
                          maxLength: 512
                          minLength: 1
                          type: string
                        caSecretRef:
                          description: caSecretRef holds the PEM certificates of the
                            provider's private CA.
                          properties:
                            key:
                              default: token
                              description: key is the key within it.
                              maxLength: 253
                              pattern: ^[A-Za-z0-9_.-]+$
                              type: string
                            name:
                              description: name is the Secret's name.
                              maxLength: 253
                              pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                              type: string
                          required:
                          - name
                          type: object
                        groups:
                          description: groups admits the users whose token has one
                            of these in its claim groups.
                          items:
                            maxLength: 256
                            minLength: 1
                            type: string
                          maxItems: 64
                          minItems: 1
                          type: array
                          x-kubernetes-list-type: set
                        issuer:
                          description: issuer is the provider's URL, exactly as its
                            tokens have it in iss.
                          maxLength: 2048
                          type: string
                          x-kubernetes-validations:
                          - message: write an https URL without credentials or a query,
                              such as https://login.example
                            rule: self.matches('^https://[^/?#@ ]+(/[^?# ]*)?$')
                        scopes:
                          description: scopes are what MCP clients are told to ask
                            the provider for.
                          items:
                            maxLength: 256
                            pattern: ^[!#-\[\]-~]+$
                            type: string
                          maxItems: 16
                          type: array
                          x-kubernetes-list-type: set
                        subjects:
                          description: subjects admits the users whose token has one
                            of these as its sub.
                          items:
                            maxLength: 256
                            minLength: 1
                            type: string
                          maxItems: 256
                          minItems: 1
                          type: array
                          x-kubernetes-list-type: set
                      required:
                      - audience
                      - issuer
                      type: object
                    serviceAccounts:
                      description: serviceAccounts admits their projected tokens,
                        whose audience must be status.audience.
                      items:
                        description: ServiceAccount is one of this cluster's ServiceAccounts,
                          or all those of a namespace.
                        properties:
                          name:
                            description: name is the ServiceAccount's. Without it,
                              every ServiceAccount of the namespace is meant.
                            maxLength: 253
                            pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                            type: string
                          namespace:
                            description: namespace is the ServiceAccount's. It may
                              be any in the cluster.
                            maxLength: 63
                            pattern: ^[a-z0-9]([a-z0-9-]*[a-z0-9])?$
                            type: string
                        required:
                        - namespace
                        type: object
                      maxItems: 64
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    tokenSecretRef:
                      description: tokenSecretRef holds the caller's bearer token.
                        Routers are given only its digest.
                      properties:
                        key:
                          default: token
                          description: key is the key within it.
                          maxLength: 253
                          pattern: ^[A-Za-z0-9_.-]+$
                          type: string
                        name:
                          description: name is the Secret's name.
                          maxLength: 253
                          pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                          type: string
                      required:
                      - name
                      type: object
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: set exactly one of serviceAccounts (pods of this cluster),
                      oidc (users of an identity provider) and tokenSecretRef (one
                      token)
                    rule: '[has(self.serviceAccounts), has(self.oidc), has(self.tokenSecretRef)].exists_one(given,
                      given)'
                maxItems: 256
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
                x-kubernetes-validations:
                - message: 'a profile''s files must fit one Secret, so its callers
                    have at most 100000 characters in all: name groups or whole namespaces,
                    or split the profile'
                  optionalOldSelf: true
                  rule: 'oldSelf.hasValue() || self.map(c, has(c.oidc) ? size(c.oidc.issuer)
                    + size(c.oidc.audience) + (has(c.oidc.groups) ? c.oidc.groups.map(t,
                    size(t) + 16).sum() : 0) + (has(c.oidc.subjects) ? c.oidc.subjects.map(t,
                    size(t) + 16).sum() : 0) + (has(c.oidc.scopes) ? c.oidc.scopes.map(t,
                    size(t) + 16).sum() : 0) : has(c.serviceAccounts) ? c.serviceAccounts.map(a,
                    size(a.__namespace__) + (has(a.name) ? size(a.name) : 0) + 32).sum()
                    : 0).sum() <= 100000'
                - message: 'a profile''s files must fit one Secret, so its callers
                    have at most 100000 characters in all: name groups or whole namespaces,
                    or split the profile'
                  rule: 'self.map(c, has(c.oidc) ? size(c.oidc.issuer) + size(c.oidc.audience)
                    + (has(c.oidc.groups) ? c.oidc.groups.map(t, size(t) + 16).sum()
                    : 0) + (has(c.oidc.subjects) ? c.oidc.subjects.map(t, size(t)
                    + 16).sum() : 0) + (has(c.oidc.scopes) ? c.oidc.scopes.map(t,
                    size(t) + 16).sum() : 0) : has(c.serviceAccounts) ? c.serviceAccounts.map(a,
                    size(a.__namespace__) + (has(a.name) ? size(a.name) : 0) + 32).sum()
                    : 0).sum() <= 100000 || oldSelf.map(c, has(c.oidc) ? size(c.oidc.issuer)
                    + size(c.oidc.audience) + (has(c.oidc.groups) ? c.oidc.groups.map(t,
                    size(t) + 16).sum() : 0) + (has(c.oidc.subjects) ? c.oidc.subjects.map(t,
                    size(t) + 16).sum() : 0) + (has(c.oidc.scopes) ? c.oidc.scopes.map(t,
                    size(t) + 16).sum() : 0) : has(c.serviceAccounts) ? c.serviceAccounts.map(a,
                    size(a.__namespace__) + (has(a.name) ? size(a.name) : 0) + 32).sum()
                    : 0).sum() > 100000'
              console:
                description: console says which callers may watch other callers' computers,
                  and take over their screens.
                properties:
                  takeOver:
                    description: takeOver names the callers who also take the mouse
                      and the keyboard of any screen. No rule sees their input.
                    items:
                      maxLength: 63
                      pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]*$
                      type: string
                    maxItems: 256
                    type: array
                    x-kubernetes-list-type: set
                  watch:
                    description: watch names the callers who see everybody's commands,
                      screens and jobs.
                    items:
                      maxLength: 63
                      pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]*$
                      type: string
                    maxItems: 256
                    type: array
                    x-kubernetes-list-type: set
                type: object
              network:
                description: network has the operator write NetworkPolicies for the
                  profile's routers and labelled pods.
                properties:
                  dns:
                    description: dns opens port 53 of every address, and is true by
                      default. With false, egress can name one resolver.
                    type: boolean
                  egress:
                    description: egress opens further destinations to the routers
                      and to all containers of the labelled pods.
                    items:
                      description: 'EgressRule opens one destination: a range of addresses,
                        or pods.'
                      properties:
                        cidr:
                          description: cidr is a range of addresses, such as 10.20.0.0/16.
                          maxLength: 49
                          type: string
                          x-kubernetes-validations:
                          - message: write a network such as 10.20.0.0/16, or one
                              address as 10.20.0.5/32
                            rule: isCIDR(self) && cidr(self) == cidr(self).masked()
                        namespaceSelector:
                          description: 'namespaceSelector chooses namespaces: all
                            their pods, unless podSelector is set.'
                          properties:
                            matchExpressions:
                              description: matchExpressions is a list of label selector
                                requirements. The requirements are ANDed.
                              items:
                                description: |-
                                  A label selector requirement is a selector that contains values, a key, and an operator that
                                  relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector
                                      applies to.
                                    type: string
                                  operator:
                                    description: |-
                                      operator represents a key's relationship to a set of values.
                                      Valid operators are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: |-
                                      values is an array of string values. If the operator is In or NotIn,
                                      the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                      the values array must be empty. This array is replaced during a strategic
                                      merge patch.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: |-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                map is equivalent to an element of matchExpressions, whose key field is "key", the
                                operator is "In", and the values array contains only "value". The requirements are ANDed.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                        podSelector:
                          description: 'podSelector chooses pods: in this resource''s
                            namespace, unless namespaceSelector is set.'
                          properties:
                            matchExpressions:
                              description: matchExpressions is a list of label selector
                                requirements. The requirements are ANDed.
                              items:
                                description: |-
                                  A label selector requirement is a selector that contains values, a key, and an operator that
                                  relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector
                                      applies to.
                                    type: string
                                  operator:
                                    description: |-
                                      operator represents a key's relationship to a set of values.
                                      Valid operators are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: |-
                                      values is an array of string values. If the operator is In or NotIn,
                                      the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                      the values array must be empty. This array is replaced during a strategic
                                      merge patch.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: |-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                map is equivalent to an element of matchExpressions, whose key field is "key", the
                                operator is "In", and the values array contains only "value". The requirements are ANDed.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                        ports:
                          description: ports narrows the rule. Without it, every port
                            is open.
                          items:
                            description: EgressPort is one port of a destination.
                            properties:
                              port:
                                description: port is the port's number.
                                format: int32
                                maximum: 65535
                                minimum: 1
                                type: integer
                              protocol:
                                default: TCP
                                description: protocol is TCP, UDP or SCTP.
                                enum:
                                - TCP
                                - UDP
                                - SCTP
                                type: string
                            required:
                            - port
                            type: object
                          maxItems: 32
                          type: array
                          x-kubernetes-list-type: atomic
                      type: object
                      x-kubernetes-validations:
                      - message: 'name one destination: either cidr, or podSelector
                          and/or namespaceSelector'
                        rule: has(self.cidr) != (has(self.podSelector) || has(self.namespaceSelector))
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  ingress:
                    description: ingress names who may connect, besides Saucer's own
                      pods.
                    items:
                      description: 'IngressRule admits one source: a range of addresses,
                        or pods.'
                      properties:
                        cidr:
                          description: cidr is a range of addresses, such as 10.20.0.0/16.
                          maxLength: 49
                          type: string
                          x-kubernetes-validations:
                          - message: write a network such as 10.20.0.0/16, or one
                              address as 10.20.0.5/32
                            rule: isCIDR(self) && cidr(self) == cidr(self).masked()
                        namespaceSelector:
                          description: 'namespaceSelector chooses namespaces: all
                            their pods, unless podSelector is set.'
                          properties:
                            matchExpressions:
                              description: matchExpressions is a list of label selector
                                requirements. The requirements are ANDed.
                              items:
                                description: |-
                                  A label selector requirement is a selector that contains values, a key, and an operator that
                                  relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector
                                      applies to.
                                    type: string
                                  operator:
                                    description: |-
                                      operator represents a key's relationship to a set of values.
                                      Valid operators are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: |-
                                      values is an array of string values. If the operator is In or NotIn,
                                      the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                      the values array must be empty. This array is replaced during a strategic
                                      merge patch.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: |-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                map is equivalent to an element of matchExpressions, whose key field is "key", the
                                operator is "In", and the values array contains only "value". The requirements are ANDed.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                        podSelector:
                          description: 'podSelector chooses pods: in this resource''s
                            namespace, unless namespaceSelector is set.'
                          properties:
                            matchExpressions:
                              description: matchExpressions is a list of label selector
                                requirements. The requirements are ANDed.
                              items:
                                description: |-
                                  A label selector requirement is a selector that contains values, a key, and an operator that
                                  relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector
                                      applies to.
                                    type: string
                                  operator:
                                    description: |-
                                      operator represents a key's relationship to a set of values.
                                      Valid operators are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: |-
                                      values is an array of string values. If the operator is In or NotIn,
                                      the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                      the values array must be empty. This array is replaced during a strategic
                                      merge patch.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: |-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                map is equivalent to an element of matchExpressions, whose key field is "key", the
                                operator is "In", and the values array contains only "value". The requirements are ANDed.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                      type: object
                      x-kubernetes-validations:
                      - message: 'name one source: either cidr, or podSelector and/or
                          namespaceSelector'
                        rule: has(self.cidr) != (has(self.podSelector) || has(self.namespaceSelector))
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  publicEgress:
                    description: publicEgress opens every public address.
                    type: boolean
                type: object
                x-kubernetes-validations:
                - message: 'routers find their servers by name: with dns: false, name
                    a resolver under egress'
                  rule: '!has(self.dns) || self.dns || has(self.egress)'
              router:
                description: router runs routers for the profile in pods of their
                  own. Sidecars work with or without it.
                properties:
                  agentServer:
                    description: agentServer makes each router join a UFO Agent Server
                      as the device PROFILE-N.NAMESPACE.
                    properties:
                      caSecretRef:
                        description: caSecretRef holds the PEM certificates of a private
                          CA, for a wss URL.
                        properties:
                          key:
                            default: token
                            description: key is the key within it.
                            maxLength: 253
                            pattern: ^[A-Za-z0-9_.-]+$
                            type: string
                          name:
                            description: name is the Secret's name.
                            maxLength: 253
                            pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                            type: string
                        required:
                        - name
                        type: object
                      platform:
                        default: linux
                        description: platform picks the agent that the server runs
                          for these devices.
                        enum:
                        - linux
                        - mobile
                        - windows
                        type: string
                      tokenSecretRef:
                        description: tokenSecretRef holds its API key. A new one takes
                          effect at the next connection.
                        properties:
                          key:
                            default: token
                            description: key is the key within it.
                            maxLength: 253
                            pattern: ^[A-Za-z0-9_.-]+$
                            type: string
                          name:
                            description: name is the Secret's name.
                            maxLength: 253
                            pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                            type: string
                        required:
                        - name
                        type: object
                      url:
                        description: url is its WebSocket, without the token, such
                          as ws://ufo.agents.svc:5000/ws.
                        maxLength: 2048
                        type: string
                        x-kubernetes-validations:
                        - message: write a URL such as ws://ufo.agents.svc:5000/ws
                          rule: self.matches('^wss?://[!-~]+$') && !self.contains('#')
                            && isURL(self) && url(self).getHostname().size() > 0
                        - message: 'secrets do not belong in a spec: remove the credentials
                            from url, and set tokenSecretRef'
                          rule: '!self.matches(''[?&]token=|^[a-z]+://[^/]*@'')'
                    required:
                    - tokenSecretRef
                    - url
                    type: object
                    x-kubernetes-validations:
                    - message: 'a ws:// URL is not encrypted, so the CA would go unused:
                        write wss://, or remove caSecretRef'
                      rule: '!has(self.caSecretRef) || self.url.startsWith(''wss://'')'
                  podTemplate:
                    description: |-
                      podTemplate has a pod's metadata and spec, and is merged into the operator's as by kubectl
                      patch. The container is "router".
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  replicas:
                    default: 1
                    description: replicas is the number of routers.
                    format: int32
                    maximum: 1000
                    minimum: 0
                    type: integer
                  resources:
                    description: |-
                      resources replaces a router's default: requests of 10m CPU and 32Mi of memory, and a limit of
                      512Mi of memory.
                    properties:
                      limits:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: limits is the most that the container may use.
                        maxProperties: 8
                        type: object
                        x-kubernetes-validations:
                        - message: write amounts such as 500m or 2Gi
                          rule: self.all(name, type(self[name]) == int || isQuantity(self[name]))
                      requests:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: requests is what the scheduler reserves.
                        maxProperties: 8
                        type: object
                        x-kubernetes-validations:
                        - message: write amounts such as 500m or 2Gi
                          rule: self.all(name, type(self[name]) == int || isQuantity(self[name]))
                    type: object
                  tls:
                    description: tls makes the routers serve HTTPS, and refuse plain
                      HTTP from the network.
                    properties:
                      secretName:
                        description: |-
                          secretName names a Secret of type kubernetes.io/tls in the same namespace. The routers follow its renewals
                          without a restart.
                        maxLength: 253
                        pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                        type: string
                    required:
                    - secretName
                    type: object
                type: object
              rules:
                description: rules decide each call, at routers and sidecars. The
                  first that matches decides, and no match allows.
                items:
                  description: Rule decides the calls for which when is true, unless
                    an earlier rule has.
                  properties:
                    action:
                      description: action is Allow, Deny, or Ask, which holds the
                        call until an approver answers.
                      enum:
                      - Allow
                      - Deny
                      - Ask
                      type: string
                    approvers:
                      description: approvers names the callers who may answer an Ask.
                        Nobody may approve a call of their own.
                      items:
                        maxLength: 63
                        pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]*$
                        type: string
                      maxItems: 32
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: set
                    message:
                      description: message is shown to the caller who is denied, or
                        to the approver who is asked.
                      maxLength: 512
                      type: string
                    name:
                      description: name stands for the rule in errors and audit lines.
                        The default is its position, as in rules[0].
                      maxLength: 63
                      pattern: ^[A-Za-z0-9][A-Za-z0-9_.-]*$
                      type: string
                    when:
                      description: |-
                        when is a CEL expression over caller (name, subject, groups), agent, root, server, category, tool
                        and arguments. A call for which it cannot be evaluated is denied. Put it in single quotes: without
                        them YAML drops a "!" at its start, which turns the rule into its opposite.
                      maxLength: 4096
                      minLength: 1
                      type: string
                  required:
                  - action
                  - when
                  type: object
                  x-kubernetes-validations:
                  - message: 'Ask needs approvers: name the callers who may answer'
                    rule: self.action != 'Ask' || has(self.approvers)
                  - message: 'only Ask has approvers: remove them, or set action:
                      Ask'
                    rule: self.action == 'Ask' || !has(self.approvers)
                maxItems: 128
                type: array
                x-kubernetes-list-type: atomic
                x-kubernetes-validations:
                - message: 'a profile''s files must fit one Secret, so its rules have
                    at most 100000 characters in all: shorten them, or split the profile'
                  optionalOldSelf: true
                  rule: 'oldSelf.hasValue() || self.map(r, size(r.when) + (has(r.message)
                    ? size(r.message) : 0) + (has(r.approvers) ? r.approvers.map(t,
                    size(t) + 16).sum() : 0)).sum() <= 100000'
                - message: 'a profile''s files must fit one Secret, so its rules have
                    at most 100000 characters in all: shorten them, or split the profile'
                  rule: 'self.map(r, size(r.when) + (has(r.message) ? size(r.message)
                    : 0) + (has(r.approvers) ? r.approvers.map(t, size(t) + 16).sum()
                    : 0)).sum() <= 100000 || oldSelf.map(r, size(r.when) + (has(r.message)
                    ? size(r.message) : 0) + (has(r.approvers) ? r.approvers.map(t,
                    size(t) + 16).sum() : 0)).sum() > 100000'
            required:
            - agents
            type: object
            x-kubernetes-validations:
            - message: 'dedicated gives a pod to each of the profile''s own routers,
                and never to a sidecar: add spec.router, or remove dedicated'
              rule: has(self.router) || !self.agents.exists(a, a.roots.exists(r, has(r.action)
                && r.action.exists(e, has(e.dedicated) && e.dedicated) || has(r.dataCollection)
                && r.dataCollection.exists(e, has(e.dedicated) && e.dedicated)))
            - fieldPath: .agents
              message: 'a profile''s files must fit one Secret, which holds about
                1000 entries, half as many with spec.router, and fewer with long names:
                split the profile'
              optionalOldSelf: true
              rule: 'oldSelf.hasValue() || self.agents.map(a, a.roots.map(r, 48 +
                size(r.name) + (has(r.action) ? r.action.map(e, 650 + size(e.name)
                + (has(e.serverRef) ? size(e.serverRef.name) : 0)).sum() : 0) + (has(r.dataCollection)
                ? r.dataCollection.map(e, 650 + size(e.name) + (has(e.serverRef) ?
                size(e.serverRef.name) : 0)).sum() : 0)).sum()).sum() <= (has(self.router)
                ? 360000 : 720000)'
            - fieldPath: .agents
              message: 'a profile''s files must fit one Secret, which holds about
                1000 entries, half as many with spec.router, and fewer with long names:
                split the profile'
              rule: 'self.agents.map(a, a.roots.map(r, 48 + size(r.name) + (has(r.action)
                ? r.action.map(e, 650 + size(e.name) + (has(e.serverRef) ? size(e.serverRef.name)
                : 0)).sum() : 0) + (has(r.dataCollection) ? r.dataCollection.map(e,
                650 + size(e.name) + (has(e.serverRef) ? size(e.serverRef.name) :
                0)).sum() : 0)).sum()).sum() <= (has(self.router) ? 360000 : 720000)
                || oldSelf.agents.map(a, a.roots.map(r, 48 + size(r.name) + (has(r.action)
                ? r.action.map(e, 650 + size(e.name) + (has(e.serverRef) ? size(e.serverRef.name)
                : 0)).sum() : 0) + (has(r.dataCollection) ? r.dataCollection.map(e,
                650 + size(e.name) + (has(e.serverRef) ? size(e.serverRef.name) :
                0)).sum() : 0)).sum()).sum() > (has(oldSelf.router) ? 360000 : 720000)'
          status:
            default:
              observedGeneration: -1
            description: status is what the operator last saw.
            properties:
              audience:
                description: audience is what the token of a caller's ServiceAccount
                  must be issued for.
                type: string
              conditions:
                description: conditions say whether the resource is ready and, if
                  not, what is wrong and what to change.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              farms:
                description: farms has one item for each distinct serverSelector.
                items:
                  description: FarmStatus counts the devices and the holders of one
                    serverSelector.
                  properties:
                    away:
                      description: away is the number of them that are suspended,
                        do not answer, or are being tidied.
                      format: int32
                      type: integer
                    free:
                      description: free is the number of them that a holder would
                        get at once.
                      format: int32
                      type: integer
                    held:
                      description: held is the number of them that have a holder.
                      format: int32
                      type: integer
                    selector:
                      description: selector is the serverSelector, as kubectl's -l
                        takes it.
                      type: string
                    servers:
                      description: servers is the number of MCPServers in the farm.
                      format: int32
                      type: integer
                    waiting:
                      description: waiting is the number of holders in the queue.
                      format: int32
                      type: integer
                  required:
                  - selector
                  type: object
                maxItems: 256
                type: array
                x-kubernetes-list-type: atomic
              message:
                description: message sums the conditions up in one line.
                type: string
              observedGeneration:
                description: observedGeneration is the generation of the spec that
                  this status describes.
                format: int64
                type: integer
              router:
                description: router is the state of spec.router's pods.
                properties:
                  connected:
                    description: connected is the number of routers that are registered
                      with the Agent Server.
                    format: int32
                    type: integer
                  readyReplicas:
                    description: readyReplicas is the number of pods that answer.
                    format: int32
                    type: integer
                  replicas:
                    description: replicas is the number of pods.
                    format: int32
                    type: integer
                  selector:
                    description: selector is the label selector of the pods.
                    type: string
                  tokenSecretName:
                    description: tokenSecretName names the Secret whose key "token"
                      is their bearer token.
                    type: string
                  url:
                    description: url is where they answer inside the cluster.
                    type: string
                type: object
              secretName:
                description: secretName names the Secret whose key "mcp.yaml" holds
                  the compiled profile.
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: pods choose a profile by a label, so its name has at most 63 characters
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.router.selector
        specReplicasPath: .spec.router.replicas
        statusReplicasPath: .status.router.replicas
      status: {}
