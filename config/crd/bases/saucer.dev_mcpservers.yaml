---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: mcpservers.saucer.dev
spec:
  group: saucer.dev
  names:
    categories:
    - saucer
    kind: MCPServer
    listKind: MCPServerList
    plural: mcpservers
    shortNames:
    - mcps
    singular: mcpserver
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.type
      name: Type
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.server.tools
      name: Tools
      type: integer
    - jsonPath: .status.pool.free
      name: Free
      type: integer
    - jsonPath: .status.pool.held
      name: Held
      type: integer
    - jsonPath: .status.pool.waiting
      name: Waiting
      type: integer
    - jsonPath: .status.message
      name: Status
      type: string
    - jsonPath: .status.server.name
      name: Server
      priority: 1
      type: string
    - jsonPath: .status.server.version
      name: Version
      priority: 1
      type: string
    - jsonPath: .status.server.protocol
      name: Protocol
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Sandboxed")].status
      name: Sandboxed
      priority: 1
      type: string
    - jsonPath: .status.url
      name: URL
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          MCPServer is an MCP server: one that runs in pods, behind a gate that checks a generated token,
          or one that runs elsewhere.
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
            description: spec says which server to run, and how.
            properties:
              container:
                description: container runs anyone's server, from its own image.
                properties:
                  args:
                    description: args replaces the image's arguments.
                    items:
                      type: string
                    maxItems: 256
                    type: array
                    x-kubernetes-list-type: atomic
                  command:
                    description: command replaces the image's entrypoint. As in a
                      pod, $(NAME) stands for a variable.
                    items:
                      type: string
                    maxItems: 64
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                  idleTimeout:
                    description: idleTimeout ends the process of a client that has
                      been gone for this long. The default is 10m.
                    maxLength: 24
                    type: string
                    x-kubernetes-validations:
                    - message: write a duration of a second or more with its unit,
                        such as 30s, 5m or 1h30m
                      rule: self.matches('^([0-9.]+(ms|s|m|h))+$') && duration(self)
                        >= duration('1s')
                  image:
                    description: image holds the server.
                    maxLength: 512
                    type: string
                    x-kubernetes-validations:
                    - message: write an image reference with no spaces, such as ghcr.io/github/github-mcp-server:v1
                      rule: self.matches('^[!-~]+$')
                  maxProcesses:
                    description: maxProcesses bounds those processes, in each pod.
                      The default is 16.
                    format: int32
                    maximum: 1024
                    minimum: 1
                    type: integer
                  path:
                    description: path is where it speaks MCP. The default is /mcp,
                      or /sse.
                    maxLength: 512
                    type: string
                    x-kubernetes-validations:
                    - message: write a path that starts with a slash, such as /mcp
                      rule: self.matches('^/[!-~]*$')
                  port:
                    description: port is where the server listens, on loopback or
                      on every address. The default is 8000.
                    format: int32
                    maximum: 65535
                    minimum: 1
                    type: integer
                  runAsUser:
                    description: runAsUser is the user id that the server runs as,
                      whatever the image says. The default is 65532.
                    format: int64
                    maximum: 2147483647
                    type: integer
                    x-kubernetes-validations:
                    - message: choose a user id above 0; a server that must be root
                        needs a securityContext in podTemplate
                      rule: self > 0
                  shared:
                    description: |-
                      shared runs one process of a stdio server for all clients, in place of one for each router
                      and each computer with reset.
                    type: boolean
                  transport:
                    default: http
                    description: transport is http (streamable HTTP), sse or stdio.
                      Routers reach each of them by streamable HTTP.
                    enum:
                    - http
                    - sse
                    - stdio
                    type: string
                required:
                - image
                type: object
                x-kubernetes-validations:
                - message: 'a stdio server is started once for each client, so it
                    needs command: copy the image''s entrypoint, which `crane config
                    IMAGE` and `docker inspect IMAGE` show'
                  rule: self.transport != 'stdio' || has(self.command)
                - message: 'a stdio server has no port or path: remove them, or set
                    transport to http or sse'
                  rule: self.transport != 'stdio' || !has(self.port) && !has(self.path)
                - message: 'shared, maxProcesses and idleTimeout are for transport:
                    stdio'
                  rule: self.transport == 'stdio' || !has(self.shared) && !has(self.maxProcesses)
                    && !has(self.idleTimeout)
              desktop:
                description: desktop runs the built-in server with a virtual desktop.
                properties:
                  applications:
                    description: |-
                      applications may be launched. Each is a program's name, then any options that it may be given.
                      The default is those of the flavor, and calculators.
                    items:
                      maxLength: 256
                      type: string
                      x-kubernetes-validations:
                      - message: 'write a program''s name with no directory, then
                          any options, such as: libreoffice --writer'
                        rule: self.matches('^[A-Za-z0-9_][A-Za-z0-9_.+-]*( -[!-~]+)*$')
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: set
                  flavor:
                    description: |-
                      flavor picks the default image and resources. Basic, the default, has the editor mousepad. Full adds
                      LibreOffice's Writer, Calc and Impress, Chromium and the file manager pcmanfm, and the memory for them.
                    enum:
                    - Basic
                    - Full
                    type: string
                  image:
                    description: |-
                      image holds the applications, beside Xvfb, openbox, D-Bus and AT-SPI. Build it on the default,
                      which is a Debian with those and the flavor's applications.
                    maxLength: 512
                    type: string
                    x-kubernetes-validations:
                    - message: write an image reference with no spaces
                      rule: self.matches('^[!-~]+$')
                  screen:
                    description: screen is the size of the display. The default is
                      1280 by 800.
                    properties:
                      height:
                        description: height is its height.
                        format: int32
                        maximum: 32768
                        minimum: 2
                        type: integer
                      width:
                        description: width is its width.
                        format: int32
                        maximum: 32768
                        minimum: 2
                        type: integer
                    required:
                    - height
                    - width
                    type: object
                    x-kubernetes-validations:
                    - message: choose a size from 320 by 240 to 8192 by 8192
                      rule: self.width >= 320 && self.height >= 240 && self.width
                        <= 8192 && self.height <= 8192
                  shell:
                    description: |-
                      shell adds a Shell's tools on the same files, as the part BashExecutor, through which whole files
                      also go in and out. Its commands may run any program, whatever applications says.
                    type: boolean
                  workspace:
                    default:
                      persistent: {}
                    description: |-
                      workspace is the applications' home, at /workspace. The default is a claim that is created and
                      kept, so that no saved file is lost with a pod.
                    properties:
                      claimName:
                        description: claimName names a PersistentVolumeClaim of your
                          own in the same namespace.
                        maxLength: 253
                        minLength: 1
                        type: string
                      ephemeral:
                        description: ephemeral is a directory that is lost whenever
                          the pod is replaced.
                        properties:
                          sizeLimit:
                            anyOf:
                            - type: integer
                            - type: string
                            description: sizeLimit is the most that the directory
                              may hold. Past it, the pod is replaced.
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: write a size with its unit, such as 10Gi
                              rule: quantity(string(self)).isGreaterThan(quantity('1M'))
                        type: object
                      persistent:
                        description: persistent creates a claim that outlives the
                          MCPServer. A later one of the same name gets it back.
                        properties:
                          size:
                            anyOf:
                            - type: integer
                            - type: string
                            default: 1Gi
                            description: size is the storage to request. It can grow
                              where the storage class allows that.
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: write a size with its unit, such as 10Gi
                              rule: quantity(string(self)).isGreaterThan(quantity('1M'))
                          storageClassName:
                            description: storageClassName chooses the storage class.
                              The default is the cluster's.
                            maxLength: 253
                            type: string
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: 'set exactly one of claimName (your own claim), persistent:
                        {} (created and kept) and ephemeral: {} (lost with the pod)'
                      rule: '[has(self.claimName), has(self.persistent), has(self.ephemeral)].exists_one(set,
                        set)'
                type: object
              egress:
                description: egress opens destinations besides DNS and public addresses.
                items:
                  description: 'EgressRule opens one destination: a range of addresses,
                    or pods.'
                  properties:
                    cidr:
                      description: cidr is a range of addresses, such as 10.20.0.0/16.
                      maxLength: 49
                      type: string
                      x-kubernetes-validations:
                      - message: write a network such as 10.20.0.0/16, or one address
                          as 10.20.0.5/32
                        rule: isCIDR(self) && cidr(self) == cidr(self).masked()
                    namespaceSelector:
                      description: 'namespaceSelector chooses namespaces: all their
                        pods, unless podSelector is set.'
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
                  - message: 'name one destination: either cidr, or podSelector and/or
                      namespaceSelector'
                    rule: has(self.cidr) != (has(self.podSelector) || has(self.namespaceSelector))
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
              env:
                description: env sets variables in the server's container.
                items:
                  description: EnvVar is a container's variable, with the sources
                    that a server has use for.
                  properties:
                    name:
                      description: name is the variable's name.
                      maxLength: 253
                      minLength: 1
                      type: string
                    value:
                      description: value is its value. As in a pod, $(OTHER) stands
                        for an earlier variable.
                      type: string
                    valueFrom:
                      description: valueFrom takes the value from elsewhere.
                      properties:
                        configMapKeyRef:
                          description: configMapKeyRef is a key of a ConfigMap.
                          properties:
                            key:
                              description: |-
                                The key to select from the ConfigMap's Data field.
                                Keys in the BinaryData field are not currently propagated to container env vars.
                              type: string
                            name:
                              default: ""
                              description: |-
                                Name of the referent.
                                This field is effectively required, but due to backwards compatibility is
                                allowed to be empty. Instances of this type with an empty value here are
                                almost certainly wrong.
                                More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                              type: string
                            optional:
                              description: Specify whether the ConfigMap or its key
                                must be defined
                              type: boolean
                          required:
                          - key
                          type: object
                          x-kubernetes-map-type: atomic
                        fieldRef:
                          description: fieldRef is a field of the pod, such as metadata.name.
                          properties:
                            apiVersion:
                              description: Version of the schema the FieldPath is
                                written in terms of, defaults to "v1".
                              type: string
                            fieldPath:
                              description: Path of the field to select in the specified
                                API version.
                              type: string
                          required:
                          - fieldPath
                          type: object
                          x-kubernetes-map-type: atomic
                        secretKeyRef:
                          description: secretKeyRef is a key of a Secret.
                          properties:
                            key:
                              description: The key of the secret to select from.  Must
                                be a valid secret key.
                              type: string
                            name:
                              default: ""
                              description: |-
                                Name of the referent.
                                This field is effectively required, but due to backwards compatibility is
                                allowed to be empty. Instances of this type with an empty value here are
                                almost certainly wrong.
                                More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                              type: string
                            optional:
                              description: Specify whether the Secret or its key must
                                be defined
                              type: boolean
                          required:
                          - key
                          type: object
                          x-kubernetes-map-type: atomic
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of secretKeyRef, configMapKeyRef
                          and fieldRef
                        rule: '[has(self.secretKeyRef), has(self.configMapKeyRef),
                          has(self.fieldRef)].exists_one(set, set)'
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: set value or valueFrom, not both
                    rule: '!has(self.value) || !has(self.valueFrom)'
                maxItems: 256
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              envFrom:
                description: envFrom sets variables in the server's container from
                  ConfigMaps and Secrets.
                items:
                  description: EnvFromSource represents the source of a set of ConfigMaps
                    or Secrets
                  properties:
                    configMapRef:
                      description: The ConfigMap to select from
                      properties:
                        name:
                          default: ""
                          description: |-
                            Name of the referent.
                            This field is effectively required, but due to backwards compatibility is
                            allowed to be empty. Instances of this type with an empty value here are
                            almost certainly wrong.
                            More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                          type: string
                        optional:
                          description: Specify whether the ConfigMap must be defined
                          type: boolean
                      type: object
                      x-kubernetes-map-type: atomic
                    prefix:
                      description: |-
                        Optional text to prepend to the name of each environment variable.
                        May consist of any printable ASCII characters except '='.
                      type: string
                    secretRef:
                      description: The Secret to select from
                      properties:
                        name:
                          default: ""
                          description: |-
                            Name of the referent.
                            This field is effectively required, but due to backwards compatibility is
                            allowed to be empty. Instances of this type with an empty value here are
                            almost certainly wrong.
                            More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                          type: string
                        optional:
                          description: Specify whether the Secret must be defined
                          type: boolean
                      type: object
                      x-kubernetes-map-type: atomic
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
              hardware:
                description: hardware runs the built-in server for a physical computer.
                properties:
                  arm:
                    description: arm is a stylus on a machine that speaks GRBL.
                    properties:
                      baud:
                        description: baud is the speed of a device. The default is
                          9600 for hid, and else 115200.
                        format: int32
                        maximum: 4000000
                        minimum: 300
                        type: integer
                      feed:
                        description: feed is the fastest that the stylus moves, in
                          millimetres a minute. The default is 3000.
                        format: int32
                        maximum: 100000
                        minimum: 1
                        type: integer
                      keys:
                        description: keys are the keys that the stylus can press.
                        items:
                          description: ArmKey is a key, and where the stylus holds
                            it down.
                          properties:
                            name:
                              description: name is what press_key calls it.
                              maxLength: 32
                              minLength: 1
                              type: string
                            xMM:
                              description: xMM is along the X axis.
                              type: number
                            yMM:
                              description: yMM is along the Y axis.
                              type: number
                            zMM:
                              description: zMM is the height.
                              type: number
                          required:
                          - name
                          - xMM
                          - yMM
                          - zMM
                          type: object
                        maxItems: 256
                        minItems: 1
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      port:
                        description: port is a device such as /dev/ttyUSB0, or the
                          host and port of a raw TCP bridge such as ser2net.
                        maxLength: 260
                        type: string
                        x-kubernetes-validations:
                        - message: write a device such as /dev/ttyUSB0, or a host
                            and a port such as 10.0.0.7:4001
                          rule: self.matches('^(/[!-~]+|([A-Za-z0-9][A-Za-z0-9.-]*|[[][0-9A-Fa-f:.]+[]]):([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))$')
                      screen:
                        description: screen is the touch screen.
                        properties:
                          bottomLeft:
                            description: bottomLeft is the pixel (0, height-1).
                            properties:
                              xMM:
                                description: xMM is along the X axis.
                                type: number
                              yMM:
                                description: yMM is along the Y axis.
                                type: number
                              zMM:
                                description: zMM is the height.
                                type: number
                            required:
                            - xMM
                            - yMM
                            - zMM
                            type: object
                          height:
                            description: height is its height.
                            format: int32
                            maximum: 32768
                            minimum: 2
                            type: integer
                          topLeft:
                            description: topLeft is the pixel (0, 0).
                            properties:
                              xMM:
                                description: xMM is along the X axis.
                                type: number
                              yMM:
                                description: yMM is along the Y axis.
                                type: number
                              zMM:
                                description: zMM is the height.
                                type: number
                            required:
                            - xMM
                            - yMM
                            - zMM
                            type: object
                          topRight:
                            description: topRight is the pixel (width-1, 0).
                            properties:
                              xMM:
                                description: xMM is along the X axis.
                                type: number
                              yMM:
                                description: yMM is along the Y axis.
                                type: number
                              zMM:
                                description: zMM is the height.
                                type: number
                            required:
                            - xMM
                            - yMM
                            - zMM
                            type: object
                          width:
                            description: width is its width.
                            format: int32
                            maximum: 32768
                            minimum: 2
                            type: integer
                        required:
                        - bottomLeft
                        - height
                        - topLeft
                        - topRight
                        - width
                        type: object
                      stickyKeys:
                        description: stickyKeys says that the computer keeps a modifier
                          down after a tap, so that press_key can take modifiers.
                        type: boolean
                      trackpad:
                        description: trackpad is the trackpad.
                        properties:
                          bottomLeft:
                            description: bottomLeft is the pixel (0, height-1).
                            properties:
                              xMM:
                                description: xMM is along the X axis.
                                type: number
                              yMM:
                                description: yMM is along the Y axis.
                                type: number
                              zMM:
                                description: zMM is the height.
                                type: number
                            required:
                            - xMM
                            - yMM
                            - zMM
                            type: object
                          height:
                            description: height is its height.
                            format: int32
                            maximum: 32768
                            minimum: 2
                            type: integer
                          topLeft:
                            description: topLeft is the pixel (0, 0).
                            properties:
                              xMM:
                                description: xMM is along the X axis.
                                type: number
                              yMM:
                                description: yMM is along the Y axis.
                                type: number
                              zMM:
                                description: zMM is the height.
                                type: number
                            required:
                            - xMM
                            - yMM
                            - zMM
                            type: object
                          topRight:
                            description: topRight is the pixel (width-1, 0).
                            properties:
                              xMM:
                                description: xMM is along the X axis.
                                type: number
                              yMM:
                                description: yMM is along the Y axis.
                                type: number
                              zMM:
                                description: zMM is the height.
                                type: number
                            required:
                            - xMM
                            - yMM
                            - zMM
                            type: object
                          width:
                            description: width is its width.
                            format: int32
                            maximum: 32768
                            minimum: 2
                            type: integer
                        required:
                        - bottomLeft
                        - height
                        - topLeft
                        - topRight
                        - width
                        type: object
                      travelZ:
                        description: travelZ is the height at which the stylus clears
                          everything.
                        type: number
                    required:
                    - port
                    - travelZ
                    type: object
                    x-kubernetes-validations:
                    - message: calibrate at least one of screen, trackpad and keys
                      rule: has(self.screen) || has(self.trackpad) || has(self.keys)
                  fixture:
                    description: fixture is a test fixture that takes lines of text.
                    properties:
                      baud:
                        description: baud is the speed of a device. The default is
                          9600 for hid, and else 115200.
                        format: int32
                        maximum: 4000000
                        minimum: 300
                        type: integer
                      commands:
                        description: |-
                          commands say what each tool sends. An action without one is not listed. That of bb8_status
                          is also sent every few seconds, to see that the fixture is there.
                        items:
                          description: FixtureCommand is what one tool, with one argument,
                            sends and expects.
                          properties:
                            expect:
                              description: expect is a regular expression that matches
                                the whole of the line which says that it is done.
                              maxLength: 256
                              minLength: 1
                              type: string
                            name:
                              description: name is the port_name or button_name that
                                picks this command.
                              maxLength: 64
                              minLength: 1
                              type: string
                            send:
                              description: send is the line to send.
                              maxLength: 256
                              minLength: 1
                              type: string
                            tool:
                              description: tool is the tool.
                              enum:
                              - bb8_status
                              - bb8_usb_port_plug
                              - bb8_usb_port_unplug
                              - bb8_psu_charger_plug
                              - bb8_psu_charger_unplug
                              - bb8_blade_attach
                              - bb8_blade_detach
                              - bb8_lid_open
                              - bb8_lid_close
                              - bb8_button_press
                              - bb8_button_long_press
                              maxLength: 32
                              type: string
                          required:
                          - expect
                          - send
                          - tool
                          type: object
                          x-kubernetes-validations:
                          - message: the tools for USB ports and buttons need a name,
                              and the others take none
                            rule: has(self.name) == (self.tool.startsWith('bb8_usb')
                              || self.tool.startsWith('bb8_button'))
                        maxItems: 128
                        minItems: 1
                        type: array
                        x-kubernetes-list-type: atomic
                      lineEnding:
                        description: lineEnding ends each line that is sent. The default
                          is LF.
                        enum:
                        - LF
                        - CR
                        - CRLF
                        type: string
                      port:
                        description: port is a device such as /dev/ttyUSB0, or the
                          host and port of a raw TCP bridge such as ser2net.
                        maxLength: 260
                        type: string
                        x-kubernetes-validations:
                        - message: write a device such as /dev/ttyUSB0, or a host
                            and a port such as 10.0.0.7:4001
                          rule: self.matches('^(/[!-~]+|([A-Za-z0-9][A-Za-z0-9.-]*|[[][0-9A-Fa-f:.]+[]]):([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))$')
                      timeout:
                        description: timeout is how long a reply may take. The default
                          is 10s.
                        maxLength: 24
                        type: string
                        x-kubernetes-validations:
                        - message: write a duration above zero with its unit, such
                            as 30s
                          rule: self.matches('^([0-9.]+(ms|s|m|h))+$') && duration(self)
                            >= duration('1ms')
                    required:
                    - commands
                    - port
                    type: object
                  hid:
                    description: hid gives keyboard and mouse through a CH9329 adapter,
                      in place of those of vnc.
                    properties:
                      baud:
                        description: baud is the speed of a device. The default is
                          9600 for hid, and else 115200.
                        format: int32
                        maximum: 4000000
                        minimum: 300
                        type: integer
                      port:
                        description: port is a device such as /dev/ttyUSB0, or the
                          host and port of a raw TCP bridge such as ser2net.
                        maxLength: 260
                        type: string
                        x-kubernetes-validations:
                        - message: write a device such as /dev/ttyUSB0, or a host
                            and a port such as 10.0.0.7:4001
                          rule: self.matches('^(/[!-~]+|([A-Za-z0-9][A-Za-z0-9.-]*|[[][0-9A-Fa-f:.]+[]]):([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))$')
                      screen:
                        description: screen is the size of that computer's screen,
                          by which pixels become the mouse's positions.
                        properties:
                          height:
                            description: height is its height.
                            format: int32
                            maximum: 32768
                            minimum: 2
                            type: integer
                          width:
                            description: width is its width.
                            format: int32
                            maximum: 32768
                            minimum: 2
                            type: integer
                        required:
                        - height
                        - width
                        type: object
                    required:
                    - port
                    - screen
                    type: object
                  snapshot:
                    description: snapshot gives screenshots from a camera or a capture
                      device, in place of those of vnc.
                    properties:
                      authorizationSecretRef:
                        description: authorizationSecretRef holds the value of the
                          header Authorization.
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
                        description: url returns one PNG or JPEG.
                        maxLength: 2048
                        type: string
                        x-kubernetes-validations:
                        - message: write a URL such as http://10.0.0.7:8080/snapshot
                          rule: self.matches('^https?://[!-~]+$') && isURL(self)
                        - message: 'secrets do not belong in a spec: remove the credentials
                            from url, and set authorizationSecretRef'
                          rule: '!self.matches(''^[a-z]+://[^/]*@'')'
                    required:
                    - url
                    type: object
                  vnc:
                    description: vnc gives keyboard, mouse and screenshots.
                    properties:
                      address:
                        description: address is where it listens. The default port
                          is 5900.
                        maxLength: 260
                        type: string
                        x-kubernetes-validations:
                        - message: write a host, or a host and a port, such as 10.0.0.7:5555
                            or [fd00::7]:5555
                          rule: self.matches('^([A-Za-z0-9][A-Za-z0-9.-]*|[[][0-9A-Fa-f:.]+[]])(:([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))?$')
                      caSecretRef:
                        description: caSecretRef holds the PEM certificates of the
                          CA that issued the server's. With it, TLS is required.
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
                      fingerprint:
                        description: fingerprint is the SHA-256 of the server's certificate,
                          in hexadecimal. With it, TLS is required.
                        maxLength: 95
                        type: string
                        x-kubernetes-validations:
                        - message: write the 64 hexadecimal digits of the certificate's
                            SHA-256
                          rule: self.matches('^[0-9A-Fa-f]{2}(:?[0-9A-Fa-f]{2}){31}$')
                      insecure:
                        description: |-
                          insecure accepts any certificate, and sends an account's password in the clear if the server has none.
                          It has no effect beside caSecretRef or fingerprint.
                        type: boolean
                      passwordSecretRef:
                        description: passwordSecretRef holds its password.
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
                      unicode:
                        description: unicode allows text beyond ASCII. Many servers
                          silently drop the characters that their keyboard lacks.
                        type: boolean
                      username:
                        description: username is the account, on a server that has
                          accounts, such as PiKVM.
                        maxLength: 256
                        type: string
                    required:
                    - address
                    type: object
                type: object
                x-kubernetes-validations:
                - message: 'set at least one driver: vnc, hid, snapshot, arm or fixture'
                  rule: has(self.vnc) || has(self.hid) || has(self.snapshot) || has(self.arm)
                    || has(self.fixture)
              linux:
                description: linux runs the built-in server that executes Linux commands.
                properties:
                  access:
                    default: ReadOnly
                    description: |-
                      access is ReadOnly (allow-listed programs, no shell, no changes) or Shell (bash, with the
                      pod as the sandbox).
                    enum:
                    - ReadOnly
                    - Shell
                    type: string
                  allow:
                    description: allow adds programs, by name, to the allow-list of
                      ReadOnly. The image must hold them.
                    items:
                      maxLength: 64
                      type: string
                      x-kubernetes-validations:
                      - message: write a program's name alone, such as jq, with no
                          directory or arguments
                        rule: self.matches('^[A-Za-z0-9_][A-Za-z0-9_.+-]*$')
                    maxItems: 128
                    type: array
                    x-kubernetes-list-type: set
                  image:
                    description: |-
                      image is where commands run. It needs nothing of Saucer's; for a Shell it needs bash.
                      The default is a small Debian with the allow-listed programs.
                    maxLength: 512
                    type: string
                    x-kubernetes-validations:
                    - message: write an image reference with no spaces, such as python:3.13
                      rule: self.matches('^[!-~]+$')
                  runAsUser:
                    description: runAsUser is the user id that commands run as, whatever
                      the image says. The default is 65532.
                    format: int64
                    maximum: 2147483647
                    type: integer
                    x-kubernetes-validations:
                    - message: 'commands never run as root: choose a user id above
                        0'
                      rule: self > 0
                  workspace:
                    description: |-
                      workspace is mounted at /workspace, where commands start. A Shell must have one. Under
                      ReadOnly it is mounted read-only.
                    properties:
                      claimName:
                        description: claimName names a PersistentVolumeClaim of your
                          own in the same namespace.
                        maxLength: 253
                        minLength: 1
                        type: string
                      ephemeral:
                        description: ephemeral is a directory that is lost whenever
                          the pod is replaced.
                        properties:
                          sizeLimit:
                            anyOf:
                            - type: integer
                            - type: string
                            description: sizeLimit is the most that the directory
                              may hold. Past it, the pod is replaced.
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: write a size with its unit, such as 10Gi
                              rule: quantity(string(self)).isGreaterThan(quantity('1M'))
                        type: object
                      persistent:
                        description: persistent creates a claim that outlives the
                          MCPServer. A later one of the same name gets it back.
                        properties:
                          size:
                            anyOf:
                            - type: integer
                            - type: string
                            default: 1Gi
                            description: size is the storage to request. It can grow
                              where the storage class allows that.
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: write a size with its unit, such as 10Gi
                              rule: quantity(string(self)).isGreaterThan(quantity('1M'))
                          storageClassName:
                            description: storageClassName chooses the storage class.
                              The default is the cluster's.
                            maxLength: 253
                            type: string
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: 'set exactly one of claimName (your own claim), persistent:
                        {} (created and kept) and ephemeral: {} (lost with the pod)'
                      rule: '[has(self.claimName), has(self.persistent), has(self.ephemeral)].exists_one(set,
                        set)'
                type: object
                x-kubernetes-map-type: atomic
                x-kubernetes-validations:
                - message: 'a Shell needs a workspace: set workspace.claimName (your
                    own claim), workspace.persistent: {} (created and kept) or workspace.ephemeral:
                    {} (lost with the pod)'
                  rule: self.access != 'Shell' || has(self.workspace)
                - message: 'allow does not restrict a Shell, which runs every program:
                    remove allow, or use access: ReadOnly'
                  rule: self.access != 'Shell' || !has(self.allow) || size(self.allow)
                    == 0
              mobile:
                description: mobile runs the built-in server for an Android device.
                properties:
                  adbServer:
                    description: |-
                      adbServer is an adb server elsewhere, which has the device. The default port is 5037. Without
                      it, the pod runs its own.
                    maxLength: 260
                    type: string
                    x-kubernetes-validations:
                    - message: write a host, or a host and a port, such as 10.0.0.7:5555
                        or [fd00::7]:5555
                      rule: self.matches('^([A-Za-z0-9][A-Za-z0-9.-]*|[[][0-9A-Fa-f:.]+[]])(:([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))?$')
                  address:
                    description: address is where the device takes adb over the network.
                      The default port is 5555.
                    maxLength: 260
                    type: string
                    x-kubernetes-validations:
                    - message: write a host, or a host and a port, such as 10.0.0.7:5555
                        or [fd00::7]:5555
                      rule: self.matches('^([A-Za-z0-9][A-Za-z0-9.-]*|[[][0-9A-Fa-f:.]+[]])(:([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))?$')
                  image:
                    description: image holds adb. The default is a small Debian with
                      its adb.
                    maxLength: 512
                    type: string
                    x-kubernetes-validations:
                    - message: write an image reference with no spaces
                      rule: self.matches('^[!-~]+$')
                  keySecretRef:
                    description: |-
                      keySecretRef holds the private adb key that the device has approved. Without it, the operator
                      generates one and keeps it.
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
                  serial:
                    description: |-
                      serial picks a device as `adb devices` lists it. With neither address nor serial, exactly one
                      device must be attached.
                    maxLength: 128
                    type: string
                    x-kubernetes-validations:
                    - message: write a serial as `adb devices` lists it, such as emulator-5554
                      rule: self.matches('^[A-Za-z0-9_][!-~]*$')
                type: object
                x-kubernetes-validations:
                - message: 'name the device once: by address, or by serial'
                  rule: '!has(self.address) || !has(self.serial)'
                - message: 'an adb server elsewhere has a key of its own: remove keySecretRef'
                  rule: '!has(self.adbServer) || !has(self.keySecretRef)'
                - message: 'others may use that adb server too, so say which device
                    is this server''s: set serial or address'
                  rule: '!has(self.adbServer) || has(self.serial) || has(self.address)'
              network:
                description: |-
                  network closes public addresses to the server, and its gate to all but the profiles that use it,
                  the broker and the operator. Without it, both are open.
                properties:
                  dns:
                    description: dns opens port 53 of every address, and is true by
                      default. With false, egress can name one resolver.
                    type: boolean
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
              podTemplate:
                description: |-
                  podTemplate has a pod's metadata and spec, and is merged into the operator's as by kubectl
                  patch. The containers are "server" and "gate".
                type: object
                x-kubernetes-preserve-unknown-fields: true
              pool:
                description: |-
                  pool gives each holder a fresh pod, in place of one that all share. It is for a Shell, a desktop
                  or a container.
                properties:
                  idleTimeout:
                    default: 15m
                    description: idleTimeout ends a lease that has had no command
                      and no running job for this long.
                    maxLength: 24
                    type: string
                    x-kubernetes-validations:
                    - message: write a duration of a second or more with its unit,
                        such as 30s, 5m or 1h30m
                      rule: self.matches('^([0-9.]+(ms|s|m|h))+$') && duration(self)
                        >= duration('1s')
                  max:
                    default: 10
                    description: max bounds the pods, free and held together. Further
                      holders wait in order.
                    format: int32
                    maximum: 5000
                    minimum: 1
                    type: integer
                  maxLifetime:
                    default: 8h
                    description: maxLifetime ends a lease this long after its start,
                      even while it is in use.
                    maxLength: 24
                    type: string
                    x-kubernetes-validations:
                    - message: write a duration of a second or more with its unit,
                        such as 30s, 5m or 1h30m
                      rule: self.matches('^([0-9.]+(ms|s|m|h))+$') && duration(self)
                        >= duration('1s')
                  warm:
                    default: 1
                    description: warm is the number of free pods that are kept running,
                      so that a new holder need not wait.
                    format: int32
                    minimum: 0
                    type: integer
                type: object
                x-kubernetes-validations:
                - message: 'a pool never has more than max pods, which is 10 by default:
                    raise max, or lower warm'
                  rule: self.warm <= self.max
              remote:
                description: remote names a server that runs elsewhere.
                properties:
                  caSecretRef:
                    description: caSecretRef holds the PEM certificates of a private
                      CA.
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
                  headers:
                    description: headers go with every request.
                    items:
                      description: Header is an HTTP header.
                      properties:
                        name:
                          description: name is the header's name.
                          maxLength: 128
                          pattern: ^[A-Za-z0-9_.-]+$
                          type: string
                        secretRef:
                          description: secretRef holds its value.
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
                        value:
                          description: value is its value, where that is no secret.
                          maxLength: 4096
                          type: string
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of value and secretRef
                        rule: has(self.value) != has(self.secretRef)
                      - message: 'secrets do not belong in a spec: use secretRef,
                          or tokenSecretRef for a bearer token'
                        rule: '!has(self.value) || self.name.lowerAscii() != ''authorization'''
                    maxItems: 32
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  oauth:
                    description: oauth has routers get their bearer tokens from an
                      OAuth provider, and renew them.
                    properties:
                      clientID:
                        description: clientID is the name under which the provider
                          knows the client.
                        maxLength: 1024
                        pattern: ^[!-~]([ -~]*[!-~])?$
                        type: string
                      clientSecretRef:
                        description: clientSecretRef holds the client's secret.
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
                      scopes:
                        description: scopes are what tokens are asked for, one scope
                          to an item.
                        items:
                          maxLength: 256
                          pattern: ^[!#-\[\]-~]+$
                          type: string
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: atomic
                      tokenURL:
                        description: tokenURL is the provider's token endpoint. The
                          default is that of the provider which the server names.
                        maxLength: 2048
                        type: string
                        x-kubernetes-validations:
                        - message: 'the client''s secret is not sent in the clear:
                            write a URL such as https://login.example.com/oauth/token'
                          rule: self.matches('^https://[!-~]+$') && isURL(self)
                        - message: 'secrets do not belong in a spec: remove the credentials
                            from tokenURL, and set clientID and clientSecretRef'
                          rule: '!self.matches(''^[a-z]+://[^/]*@'')'
                    required:
                    - clientID
                    - clientSecretRef
                    type: object
                  secretArguments:
                    description: secretArguments are tool arguments that routers add,
                      and hide from schemas, callers and logs.
                    items:
                      description: SecretArgument is a tool argument whose value is
                        a secret.
                      properties:
                        name:
                          description: name is the argument's name, such as api_key.
                          maxLength: 128
                          minLength: 1
                          type: string
                        secretRef:
                          description: secretRef holds its value.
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
                      - secretRef
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  tokenSecretRef:
                    description: tokenSecretRef holds its bearer token.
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
                  transport:
                    default: http
                    description: transport is http (streamable HTTP) or sse.
                    enum:
                    - http
                    - sse
                    type: string
                  url:
                    description: url is where it speaks MCP.
                    maxLength: 2048
                    type: string
                    x-kubernetes-validations:
                    - message: write a URL such as https://example.com/mcp
                      rule: self.matches('^https?://[!-~]+$') && isURL(self)
                    - message: 'secrets do not belong in a spec: remove the credentials
                        from url, and set tokenSecretRef or headers'
                      rule: '!self.matches(''^[a-z]+://[^/]*@'')'
                  urlSecretRef:
                    description: urlSecretRef holds a URL that has a key in it.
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
                type: object
                x-kubernetes-validations:
                - message: set exactly one of url and urlSecretRef
                  rule: has(self.url) != has(self.urlSecretRef)
                - message: 'oauth gets the bearer token from a provider: remove oauth
                    or tokenSecretRef'
                  rule: '!has(self.oauth) || !has(self.tokenSecretRef)'
                - message: 'oauth sets the header Authorization: remove oauth or that
                    header'
                  rule: '!has(self.oauth) || !has(self.headers) || !self.headers.exists(h,
                    h.name.lowerAscii() == ''authorization'')'
                - message: 'an access token is not sent in the clear: with oauth,
                    write a url that starts with https://'
                  rule: '!has(self.oauth) || !has(self.url) || self.url.startsWith(''https://'')'
              replicas:
                default: 1
                description: |-
                  replicas is the number of pods. While it is 1, the Deployment of a server without state may be
                  scaled by others, such as an autoscaler.
                format: int32
                minimum: 0
                type: integer
              resources:
                description: |-
                  resources replaces the server container's default: requests of 10m CPU and 64Mi of memory,
                  and a limit of 1Gi of memory.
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
              sleepAfter:
                description: |-
                  sleepAfter removes the server's pod once it has been idle for this long. The next command waits
                  for a new one. It is for a ReadOnly server, a container, or a Shell whose workspace is on a claim.
                maxLength: 24
                type: string
                x-kubernetes-validations:
                - message: write a duration of a second or more with its unit, such
                    as 30s, 5m or 1h30m
                  rule: self.matches('^([0-9.]+(ms|s|m|h))+$') && duration(self) >=
                    duration('1s')
              suspend:
                description: |-
                  suspend removes the server's pods, dedicated ones too, and makes its commands fail at once.
                  Its token, its address and its claims stay.
                type: boolean
            type: object
            x-kubernetes-validations:
            - message: 'say which server to run, for example linux: {}: set exactly
                one of linux, mobile, hardware, desktop, container and remote'
              rule: '[has(self.linux), has(self.mobile), has(self.hardware), has(self.desktop),
                has(self.container), has(self.remote)].exists_one(set, set)'
            - message: 'a remote server has no pods: remove replicas, env, envFrom,
                resources, egress and podTemplate'
              rule: '!has(self.remote) || self.replicas == 1 && !has(self.env) &&
                !has(self.envFrom) && !has(self.resources) && !has(self.egress) &&
                !has(self.podTemplate)'
            - fieldPath: .network
              message: 'a remote server has no pods: set network on the profiles that
                use it'
              rule: '!has(self.remote) || !has(self.network)'
            - fieldPath: .network
              message: 'with pool or sleepAfter a pod finds the broker by name: with
                dns: false, name a resolver under egress'
              rule: '!has(self.pool) && !has(self.sleepAfter) || !has(self.network)
                || !has(self.network.dns) || self.network.dns || has(self.egress)'
            - fieldPath: .replicas
              message: 'a Shell keeps state, so it runs in at most one pod: set replicas
                to 1, or create one MCPServer for each shell'
              rule: '!has(self.linux) || self.linux.access != ''Shell'' || !has(self.replicas)
                || self.replicas <= 1'
            - fieldPath: .replicas
              message: 'a device has one owner, so its server runs in at most one
                pod: set replicas to 1, or create one MCPServer for each device'
              rule: '!has(self.mobile) && !has(self.hardware) || !has(self.replicas)
                || self.replicas <= 1'
            - fieldPath: .replicas
              message: 'a desktop keeps state, so it runs in at most one pod: set
                replicas to 1, or create one MCPServer for each desktop'
              rule: '!has(self.desktop) || !has(self.replicas) || self.replicas <=
                1'
            - message: 'pool gives each holder a pod of its own, and sleepAfter lets
                all share one: remove one of them (a pool with warm: 0 also has no
                pod until a call comes)'
              rule: '!has(self.pool) || !has(self.sleepAfter)'
            - fieldPath: .replicas
              message: 'pool and sleepAfter decide the number of pods: remove replicas'
              rule: '!has(self.pool) && !has(self.sleepAfter) || !has(self.replicas)
                || self.replicas <= 1'
            - message: 'a remote server has no pods: remove pool and sleepAfter'
              rule: '!has(self.pool) && !has(self.sleepAfter) || !has(self.remote)'
            - message: 'a device keeps its one pod: remove pool and sleepAfter, and
                share devices out with serverSelector in a profile'
              rule: '!has(self.pool) && !has(self.sleepAfter) || !has(self.mobile)
                && !has(self.hardware)'
            - fieldPath: .pool
              message: 'a ReadOnly server keeps nothing of its callers, so they can
                share it: replace pool with sleepAfter or replicas, or set access:
                Shell'
              rule: '!has(self.pool) || !has(self.linux) || self.linux.access == ''Shell'''
            - fieldPath: .pool
              message: 'the pods of a pool would all write to one claim: set linux.workspace
                to ephemeral: {}'
              rule: '!has(self.pool) || !has(self.linux) || self.linux.access != ''Shell''
                || !has(self.linux.workspace) || has(self.linux.workspace.ephemeral)'
            - fieldPath: .pool
              message: 'the pods of a pool would all write to one claim, which is
                a desktop''s default: set desktop.workspace to ephemeral: {}'
              rule: '!has(self.pool) || !has(self.desktop) || has(self.desktop.workspace)
                && has(self.desktop.workspace.ephemeral)'
            - fieldPath: .sleepAfter
              message: 'this Shell would lose its files each time it sleeps: set linux.workspace
                to persistent: {} or a claimName, or replace sleepAfter with pool:
                {warm: 0}'
              rule: '!has(self.sleepAfter) || !has(self.linux) || self.linux.access
                != ''Shell'' || !has(self.linux.workspace) || !has(self.linux.workspace.ephemeral)'
            - fieldPath: .sleepAfter
              message: 'a desktop would lose its open windows each time it sleeps:
                replace sleepAfter with pool: {warm: 0}'
              rule: '!has(self.sleepAfter) || !has(self.desktop)'
          status:
            default:
              observedGeneration: -1
            description: status is what the operator last saw.
            properties:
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
              message:
                description: message sums the conditions up in one line.
                type: string
              observedGeneration:
                description: observedGeneration is the generation of the spec that
                  this status describes.
                format: int64
                type: integer
              pool:
                description: pool counts the pods and the holders of a server with
                  pool or sleepAfter.
                properties:
                  free:
                    description: free is the number of pods that a holder would get
                      at once.
                    format: int32
                    type: integer
                  held:
                    description: held is the number of pods that have a holder.
                    format: int32
                    type: integer
                  starting:
                    description: starting is the number of pods that do not answer
                      yet.
                    format: int32
                    type: integer
                  waiting:
                    description: waiting is the number of holders in the queue.
                    format: int32
                    type: integer
                type: object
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
              server:
                description: server is what the server last said of itself.
                properties:
                  name:
                    description: name is the name that it gives.
                    type: string
                  protocol:
                    description: protocol is the newest MCP revision that it and the
                      gate speak.
                    type: string
                  readOnlyTools:
                    description: readOnlyTools names those among them that have the
                      readOnlyHint.
                    items:
                      type: string
                    maxItems: 512
                    type: array
                    x-kubernetes-list-type: atomic
                  toolNames:
                    description: toolNames names up to 512 of them.
                    items:
                      type: string
                    maxItems: 512
                    type: array
                    x-kubernetes-list-type: atomic
                  tools:
                    description: tools is the number of its tools.
                    format: int32
                    type: integer
                  version:
                    description: version is the version that it gives.
                    type: string
                type: object
              tokenSecretName:
                description: tokenSecretName names the Secret whose key "token" is
                  the server's bearer token.
                type: string
              type:
                description: type sums up the spec for people, such as linux/ReadOnly.
                type: string
              url:
                description: |-
                  url is where the server speaks MCP inside the cluster. It is set once the Service exists. With
                  pool or sleepAfter there is none, and only routers reach the server.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
      status: {}
