# Sets every field that can reach mcp.yaml. The servers that are not here are in config/samples.
apiVersion: saucer.dev/v1alpha1
kind: ComputerProfile
metadata:
  name: every-field
spec:
  router: {replicas: 2}
  agents:
    - name: Agent
      roots:
        - name: default
          dataCollection:
            - {name: PDFReaderExecutor, local: {startArgs: ["$HOME", "a: b"]}, reset: true}
          action:
            - name: Tuned
              serverRef: {name: workbench}
              dedicated: true
              timeout: 1h30m
              connectTimeout: 1500ms
              maxConcurrency: 4096
              tools: {allow: ["execute_*", "get_[a-z]*"], deny: [get_system_info]}
              resources: {allow: ["file:///work/*"], deny: ["*.env"]}
              prompts: {}
              instructions: true
              prefix: lab_
        - name: WINWORD.EXE
          action:
            - {name: Container, serverRef: {name: everything}}
            - {name: Remote, serverRef: {name: tickets}}
            - {name: Hidden, serverRef: {name: hidden}}
            - {name: Hosted, serverRef: {name: hosted}, resources: {deny: ["*"]}}
            - {name: Pooled, serverRef: {name: pooled}, reset: true}
            - {name: Sleeping, serverRef: {name: sleeping}}
            - {name: Farm, serverSelector: {matchLabels: {kind: phone}}}
            - {name: Absent, serverRef: {name: absent}}
---
apiVersion: saucer.dev/v1alpha1
kind: MCPServer
metadata:
  name: hidden
spec:
  remote:
    urlSecretRef: {name: tickets, key: url}
    transport: sse
    headers:
      - {name: X-Key, secretRef: {name: tickets, key: api-key}}
---
apiVersion: saucer.dev/v1alpha1
kind: MCPServer
metadata:
  name: hosted
spec:
  remote:
    url: https://hosted.example.com/mcp
    transport: http
    oauth:
      clientID: saucer
      clientSecretRef: {name: tickets, key: api-key}
      scopes: [read, write]
      tokenURL: https://login.example.com/token
---
apiVersion: saucer.dev/v1alpha1
kind: MCPServer
metadata:
  name: pooled
spec:
  linux: {access: Shell, workspace: {ephemeral: {}}}
  pool: {}
---
apiVersion: saucer.dev/v1alpha1
kind: MCPServer
metadata:
  name: sleeping
spec:
  linux: {}
  sleepAfter: 5m
---
apiVersion: saucer.dev/v1alpha1
kind: MCPServer
metadata:
  name: farmed
  labels: {kind: phone}
spec:
  mobile: {address: phone.example}
