openapi: 3.0.3
info:
  title: Saucer router
  version: v1
  description: >-
    Runs batches of commands on MCP servers, and shows their tools to MCP clients. An unknown path
    gets 404 and another method 405, each as a problem document. The MCP paths may end in a slash.
    Every response of a router that has a state directory has the header Saucer-Router, which names its keys.
  license: {name: Apache-2.0}
servers:
  - url: http://127.0.0.1:8700
security:
  - token: []

paths:
  /v1/execute:
    post:
      operationId: execute
      summary: Run a batch of commands, in order
      parameters:
        - name: Idempotency-Key
          in: header
          description: >-
            1 to 255 printable ASCII characters, bare or in quotes. The batch runs once, to its end, even if
            the caller hangs up. The same key and batch wait for, or return, the same results.
          schema: {type: string, minLength: 1}
        - name: Prefer
          in: header
          description: With `respond-async`, the answer is a 202. Without a key, the router makes one up.
          schema: {type: string}
        - name: Saucer-Router
          in: header
          description: With a key, the Saucer-Router of an earlier response.
          schema: {type: string}
        - name: Saucer-Repeat
          in: header
          description: >-
            An earlier attempt may have arrived. A router with other keys than Saucer-Router names then
            starts no action, and only collects results from gates.
          schema: {type: string, enum: ["true"]}
      requestBody:
        required: true
        description: At most 32 MiB.
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Batch"}
      responses:
        "200":
          description: One result for each command, whatever became of it. While JSON is awaited, a newline comes every 15 s.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Results"}
            text/event-stream:
              schema:
                type: string
                description: >-
                  Only if Accept names this type, and a server reports progress or 15 s pass. The
                  data of a `progress` event is a Progress. That of the last event, `results`, is a Results.
        "202":
          description: The key is recorded, and the batch runs.
          headers:
            Location: {required: true, description: The batch's path., schema: {type: string}}
          content:
            application/json:
              schema: {$ref: "#/components/schemas/BatchState"}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "410": {$ref: "#/components/responses/Gone"}
        "412": {$ref: "#/components/responses/Problem"}
        "413": {$ref: "#/components/responses/Problem"}
        "422": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/Later"}
        "507": {$ref: "#/components/responses/Problem"}
  /v1/batches/{key}:
    parameters:
      - {name: key, in: path, required: true, schema: {type: string, minLength: 1, maxLength: 255}}
    get:
      operationId: getBatch
      summary: The state of a batch that has a key, and its results so far
      parameters:
        - name: wait
          in: query
          description: How long to wait for the batch to end, such as `30s` or `30`. At most `10m`.
          schema: {type: string}
      responses:
        "200": {$ref: "#/components/responses/BatchState"}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "410": {$ref: "#/components/responses/Gone"}
        "503": {$ref: "#/components/responses/Later"}
        "507": {$ref: "#/components/responses/Problem"}
    delete:
      operationId: cancelBatch
      summary: Cancel that batch, and wait for it to end
      parameters:
        - name: forget
          in: query
          description: Also erase its request and results. The key then gets 410, even one that the router never had.
          schema: {type: boolean}
      responses:
        "200": {$ref: "#/components/responses/BatchState"}
        "204": {description: The batch is forgotten.}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "410": {$ref: "#/components/responses/Gone"}
        "503": {$ref: "#/components/responses/Later"}
        "507": {$ref: "#/components/responses/Problem"}
  /v1/files/{agent}/{namespace}/{path}:
    description: A whole file of a Linux server, as the command `workspace_read` or `workspace_write`.
    parameters:
      - $ref: "#/components/parameters/agent"
      - {name: namespace, in: path, required: true, schema: {type: string}}
      - name: path
        in: path
        required: true
        description: Relative to the workspace, or absolute. Its slashes may be escaped or not.
        schema: {type: string, maxLength: 4096}
      - {name: root, in: query, description: The computer's root., schema: {type: string}}
      - $ref: "#/components/parameters/process"
      - $ref: "#/components/parameters/lease"
    get:
      operationId: getFile
      summary: Read a file, or a directory as a tar stream
      description: Ranges and conditions are those of RFC 9110. A body that fails half-way is cut off.
      parameters:
        - {name: Range, in: header, schema: {type: string}}
        - {name: If-Range, in: header, schema: {type: string}}
      responses:
        "200": {$ref: "#/components/responses/File"}
        "206": {$ref: "#/components/responses/File"}
        "304": {description: The file has not changed.}
        default: {$ref: "#/components/responses/TransferProblem"}
    head:
      operationId: statFile
      summary: The headers of that request
      responses:
        "200": {description: The file exists.}
        default: {description: The status that a GET would have.}
    put:
      operationId: putFile
      summary: Replace a file atomically, or unpack a tar stream into a directory
      parameters:
        - {name: Saucer-Mode, in: header, description: "The file's mode, such as `755`.", schema: {type: string}}
        - {name: Saucer-Modified, in: header, description: "The file's time of modification.", schema: {type: string, format: date-time}}
        - {name: Saucer-Unpack, in: header, schema: {type: string, enum: [tar, tar-contained]}}
      requestBody:
        content:
          "*/*": {}
      responses:
        "201": {description: The file is new.}
        "204": {description: The file was replaced.}
        default: {$ref: "#/components/responses/TransferProblem"}
  /v1/leases:
    get:
      operationId: listLeases
      summary: The leases on pooled servers, and the holders that wait for one
      description: Those that have a caller's name, and those of this router's own pod, tasks and sessions.
      parameters:
        - {name: lease, in: query, description: Lists only those with this name., schema: {$ref: "#/components/schemas/LeaseName"}}
      responses:
        "200":
          description: The list, which is empty where the file has no pooled server.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Leases"}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "502": {$ref: "#/components/responses/BrokerAway"}
        "503": {$ref: "#/components/responses/Later"}
  /v1/leases/{name}:
    parameters:
      - {name: name, in: path, required: true, description: As the list shows it., schema: {type: string}}
    delete:
      operationId: endLease
      summary: End every lease that is listed under a name
      responses:
        "204": {description: They have ended.}
        "401": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "502": {$ref: "#/components/responses/BrokerAway"}
        "503": {$ref: "#/components/responses/Later"}
  /v1/approvals:
    get:
      operationId: listApprovals
      summary: The commands that wait for approval at this router
      description: Those that the bearer may answer, and its own. The oldest is first.
      responses:
        "200":
          description: The list.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Approvals"}
        "401": {$ref: "#/components/responses/Problem"}
  /v1/approvals/{id}:
    parameters:
      - {name: id, in: path, required: true, description: As the list shows it., schema: {type: string}}
    post:
      operationId: answerApproval
      summary: Say yes or no to one command
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Answer"}
      responses:
        "204": {description: The answer counts.}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
  /v1/activity:
    get:
      operationId: followActivity
      summary: Health, commands and approvals, as they change
      description: >-
        Without the right to watch, a caller sees only its own commands and leases. The stream ends when that right
        changes, and at a shutdown. Like each stream below, it has a comment every 15 s.
      responses:
        "200":
          description: >-
            An `overview` (Overview), a `command` (Activity) for each in the history, `approvals` (WatchedApprovals) and
            `synced`, and then each of the first three when it changes. `missed` has the `count` of commands that came
            and went before a slow reader saw them.
          content:
            text/event-stream:
              schema: {type: string}
        "401": {$ref: "#/components/responses/Problem"}
  /v1/activity/{id}:
    parameters:
      - {name: id, in: path, required: true, description: A command's., schema: {type: string}}
    get:
      operationId: commandContents
      summary: A command's arguments and result
      description: >-
        They are kept while its computer is recorded, or under a full audit. Otherwise the answer is 410.
      responses:
        "200":
          description: The contents, without credentials.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Contents"}
        "401": {$ref: "#/components/responses/Problem"}
        "410": {$ref: "#/components/responses/Problem"}
  /v1/activity/{id}/images/{n}:
    parameters:
      - {name: id, in: path, required: true, description: A command's., schema: {type: string}}
      - {name: "n", in: path, required: true, schema: {type: integer, minimum: 0}}
    get:
      operationId: commandPicture
      summary: A picture that a command returned
      responses:
        "200":
          description: The picture, under the type of its bytes.
          content:
            image/png: {}
            image/jpeg: {}
            image/gif: {}
            image/webp: {}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "410": {$ref: "#/components/responses/Problem"}
  /v1/activity/batch:
    post:
      operationId: saveBatch
      summary: Commands of the history, as a batch that runs them again
      description: >-
        422 names a command that cannot be in it, and says why.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Selection"}
      responses:
        "200":
          description: The commands, in the order of `ids`.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Batch"}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "422": {$ref: "#/components/responses/Problem"}
  /v1/recordings:
    post:
      operationId: record
      summary: Keep the contents of a computer's commands
      description: >-
        They are kept while the stream is open, and erased 10 s after the computer's last recording has ended.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Recording"}
      responses:
        "200":
          description: >-
            `recording` once it has begun, and `ended` with `why` if the caller loses its right.
          content:
            text/event-stream:
              schema: {type: string}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
  /v1/screens/{agent}/{namespace}:
    parameters:
      - $ref: "#/components/parameters/agent"
      - $ref: "#/components/parameters/seenServer"
      - $ref: "#/components/parameters/seenRoot"
      - $ref: "#/components/parameters/seenLease"
      - $ref: "#/components/parameters/seenComputer"
    get:
      operationId: screen
      summary: A server's screen
      description: >-
        It takes no lease, and keeps none alive. 409 means that there is nothing to see now, or that another person has
        taken the screen over and this caller has no grant. 501 means that the server has no screen or is too old.
      parameters:
        - $ref: "#/components/parameters/viewer"
        - {name: after, in: query, description: An ETag. The request waits up to a second for another picture., schema: {type: string}}
      responses:
        "200":
          description: The screen as it is.
          headers:
            ETag: {schema: {type: string}}
            Saucer-Pointer: {schema: {type: string, enum: [mouse, touch, none]}}
            Saucer-Taken-By: {description: "Who has control, percent-escaped.", schema: {type: string}}
          content:
            image/png: {}
            image/jpeg: {}
        "304":
          description: It has not changed.
          headers:
            ETag: {schema: {type: string}}
            Saucer-Pointer: {schema: {type: string, enum: [mouse, touch, none]}}
            Saucer-Taken-By: {description: "Who has control, percent-escaped.", schema: {type: string}}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "409": {$ref: "#/components/responses/Problem"}
        "501": {$ref: "#/components/responses/Problem"}
        "502": {$ref: "#/components/responses/Problem"}
  /v1/takeovers/{agent}/{namespace}:
    parameters:
      - $ref: "#/components/parameters/agent"
      - $ref: "#/components/parameters/seenServer"
      - $ref: "#/components/parameters/seenRoot"
      - $ref: "#/components/parameters/seenLease"
      - $ref: "#/components/parameters/seenComputer"
    post:
      operationId: takeOver
      summary: Take a screen's mouse and keyboard
      description: >-
        The agents' actions, and their tools that show the screen, wait while the stream is open. 409 also means that
        another person has control.
      parameters:
        - $ref: "#/components/parameters/viewer"
      responses:
        "200":
          description: >-
            `taken`, with the takeover's `id`, once the actions under way have ended, and `ended` with `why`.
          content:
            text/event-stream:
              schema: {type: string}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "409": {$ref: "#/components/responses/Problem"}
        "501": {$ref: "#/components/responses/Problem"}
        "502": {$ref: "#/components/responses/Problem"}
  /v1/takeovers/{id}:
    parameters:
      - {name: id, in: path, required: true, description: From the event `taken`., schema: {type: string}}
    post:
      operationId: sendInput
      summary: Send a person's input
      description: >-
        Only for the caller who has the takeover. 410 means that it has ended, and 422 that the device cannot do this.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Input"}
      responses:
        "204": {description: The device has it.}
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "409": {$ref: "#/components/responses/Problem"}
        "410": {$ref: "#/components/responses/Problem"}
        "413": {$ref: "#/components/responses/Problem"}
        "422": {$ref: "#/components/responses/Problem"}
        "501": {$ref: "#/components/responses/Problem"}
        "502": {$ref: "#/components/responses/Problem"}
  /v1/jobs/{agent}/{namespace}:
    parameters:
      - $ref: "#/components/parameters/agent"
      - $ref: "#/components/parameters/seenServer"
      - $ref: "#/components/parameters/seenRoot"
      - $ref: "#/components/parameters/seenLease"
      - $ref: "#/components/parameters/seenComputer"
    get:
      operationId: jobs
      summary: A Shell's jobs, or the output of one
      parameters:
        - {name: owner, in: query, description: "Whose jobs, for a caller with the right to watch.", schema: {type: string}}
        - {name: job, in: query, description: Asks for this job's output. The request waits up to a second for more., schema: {type: string}}
        - {name: cursor, in: query, description: That of the last answer. A negative one counts from the end., schema: {type: integer}}
      responses:
        "200":
          description: The list, or with `job` the output.
          content:
            application/json:
              schema:
                oneOf: [{$ref: "#/components/schemas/Jobs"}, {$ref: "#/components/schemas/JobOutput"}]
        "400": {$ref: "#/components/responses/Problem"}
        "401": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "409": {$ref: "#/components/responses/Problem"}
        "501": {$ref: "#/components/responses/Problem"}
        "502": {$ref: "#/components/responses/Problem"}
  /.well-known/oauth-protected-resource:
    get:
      operationId: loginMetadata
      summary: Where the router's callers log in
      security: []
      responses:
        "200": {$ref: "#/components/responses/LoginMetadata"}
        "404": {$ref: "#/components/responses/Problem"}
  /.well-known/oauth-protected-resource/{path}:
    parameters:
      - {name: path, in: path, required: true, description: "A route, such as `mcp/AGENT`. It may hold slashes.", schema: {type: string}}
    get:
      operationId: loginMetadataOfRoute
      summary: Where the callers of one route log in
      security: []
      responses:
        "200": {$ref: "#/components/responses/LoginMetadata"}
        "404": {$ref: "#/components/responses/Problem"}
  /v1/status:
    get:
      operationId: status
      summary: Agents, roots, and the state of their servers
      responses:
        "200":
          description: The file in force.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Status"}
        "401": {$ref: "#/components/responses/Problem"}
  /healthz:
    get:
      operationId: healthz
      summary: Whether the process serves
      security: []
      responses:
        "200": {$ref: "#/components/responses/OK"}
  /readyz:
    get:
      operationId: readyz
      summary: Whether each server has been tried
      security: []
      responses:
        "200": {$ref: "#/components/responses/OK"}
        "503": {$ref: "#/components/responses/Problem"}
  /metrics:
    get:
      operationId: metrics
      summary: Metrics for Prometheus
      security: []
      responses:
        "200":
          description: Those that docs/guides/monitor.md lists.
          content:
            text/plain:
              schema: {type: string}
        "503":
          description: Four scrapes are under way already.
          content:
            text/plain:
              schema: {type: string}

  /mcp/{agent}:
    parameters:
      - $ref: "#/components/parameters/agent"
      - $ref: "#/components/parameters/process"
      - $ref: "#/components/parameters/lease"
      - $ref: "#/components/parameters/tools"
      - $ref: "#/components/parameters/mcpSession"
      - $ref: "#/components/parameters/instance"
    post: &mcpPost
      summary: Send an MCP message over streamable HTTP
      requestBody: {$ref: "#/components/requestBodies/Message"}
      responses:
        "200":
          description: The response, alone or at the end of a stream.
          headers:
            Mcp-Session-Id:
              description: The new session, in the reply to `initialize`.
              schema: {type: string}
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Message"}
            text/event-stream:
              schema: {type: string}
        "202": {description: A notification or a response was taken.}
        4XX: {$ref: "#/components/responses/Refusal"}
        "503": {$ref: "#/components/responses/Refusal"}
    get: &mcpGet
      summary: Listen for a session's notifications
      responses:
        "200": {$ref: "#/components/responses/Events"}
        4XX: {$ref: "#/components/responses/Refusal"}
    delete: &mcpDelete
      summary: End a session, or an instance
      responses:
        "200": {description: It has ended.}
        4XX: {$ref: "#/components/responses/Refusal"}
  /mcp/{agent}/{root}:
    parameters:
      - $ref: "#/components/parameters/agent"
      - $ref: "#/components/parameters/root"
      - $ref: "#/components/parameters/process"
      - $ref: "#/components/parameters/lease"
      - $ref: "#/components/parameters/tools"
      - $ref: "#/components/parameters/mcpSession"
      - $ref: "#/components/parameters/instance"
    post: *mcpPost
    get: *mcpGet
    delete: *mcpDelete
  /sse/{agent}:
    parameters:
      - $ref: "#/components/parameters/agent"
    get: &sseGet
      summary: Open an MCP session over SSE. The first event, `endpoint`, says where to post
      parameters:
        - $ref: "#/components/parameters/process"
        - $ref: "#/components/parameters/lease"
        - $ref: "#/components/parameters/tools"
      responses:
        "200": {$ref: "#/components/responses/Events"}
        4XX: {$ref: "#/components/responses/Refusal"}
        "503": {$ref: "#/components/responses/Refusal"}
    post: &ssePost
      summary: Send an MCP message to that session
      parameters:
        - {name: session, in: query, required: true, schema: {type: string}}
      requestBody: {$ref: "#/components/requestBodies/Message"}
      responses:
        "202": {description: The answer comes on the stream.}
        4XX: {$ref: "#/components/responses/Refusal"}
  /sse/{agent}/{root}:
    parameters:
      - $ref: "#/components/parameters/agent"
      - $ref: "#/components/parameters/root"
    get: *sseGet
    post: *ssePost

components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  parameters:
    agent: {name: agent, in: path, required: true, schema: {type: string}}
    root: {name: root, in: path, required: true, schema: {type: string}}
    process: {name: process, in: query, description: The computer's process name., schema: {type: string}}
    lease:
      name: lease
      in: query
      description: Names the holder of the computer's pooled servers. A session keeps the name that it was opened with.
      schema: {$ref: "#/components/schemas/LeaseName"}
    tools:
      name: tools
      in: query
      description: Lists only `search_tools` and `call_tool`, which find and call the others. A session keeps what it was opened with.
      schema: {type: string, enum: [search]}
    seenServer: {name: namespace, in: path, required: true, schema: {type: string}}
    seenRoot: {name: root, in: query, schema: {type: string}}
    seenLease: {name: lease, in: query, description: As GET /v1/leases lists it to this caller., schema: {type: string}}
    seenComputer: {name: computer, in: query, description: "Likewise, for an entry with `reset`.", schema: {type: string}}
    viewer: {name: Saucer-Viewer, in: header, description: "A random secret. A takeover that has one shows its screen to the requests that repeat it, and not to others with the same token.", schema: {type: string, maxLength: 512}}
    mcpSession: {name: Mcp-Session-Id, in: header, description: The session that `initialize` began., schema: {type: string}}
    instance: {name: Saucer-Instance, in: header, description: Gives a stateless client reset servers and leases of its own., schema: {type: string}}
  requestBodies:
    Message:
      required: true
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Message"}
  responses:
    OK:
      description: It is so.
      content:
        text/plain:
          schema: {type: string}
    LoginMetadata:
      description: Protected-resource metadata, by RFC 9728. Only a router whose policy has an `oidc` caller has it.
      content:
        application/json:
          schema: {type: object, required: [resource, authorization_servers]}
    Events:
      description: A stream of MCP messages.
      content:
        text/event-stream:
          schema: {type: string}
    Problem:
      description: The request was refused, and ran nothing.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    File:
      description: The bytes as they are, not redacted. A directory needs `application/x-tar` in `Accept`.
      headers:
        ETag: {schema: {type: string}}
        Saucer-Mode: {description: "The mode, such as `644`.", schema: {type: string}}
        Saucer-Modified: {description: The time of modification., schema: {type: string, format: date-time}}
      content:
        application/octet-stream: {}
        application/x-tar: {}
        multipart/byteranges: {}
    TransferProblem:
      description: The transfer failed. "Whole files" in router.md lists the statuses.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    BatchState:
      description: The batch as it stands.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/BatchState"}
    Gone:
      description: The key has been used, and its results are no longer kept. Nothing was run again.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    BrokerAway:
      description: The broker of a pool did not answer, or refused. The detail has the cause.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    Later:
      description: Send the same request again. Of a batch without a key, nothing ran. One with a key may be under way.
      headers:
        Saucer-Undelivered: {description: "This request has run nothing, though it may have had a key.", schema: {type: string}}
        Retry-After: {required: true, schema: {type: integer}}
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    Refusal:
      description: A fault of MCP is a JSON-RPC error. Any other is a problem document.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Message"}
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
  schemas:
    Batch:
      type: object
      additionalProperties: false
      required: [agent_name, commands]
      properties:
        agent_name: {type: string, minLength: 1}
        process_name: {type: string, nullable: true}
        root_name: {type: string, nullable: true}
        lease: {$ref: "#/components/schemas/LeaseName"}
        early_exit: {type: boolean, nullable: true, default: true, description: Skip the commands after a failure.}
        commands:
          type: array
          maxItems: 1000
          items: {$ref: "#/components/schemas/Command"}
    Command:
      type: object
      additionalProperties: false
      required: [tool_name]
      properties:
        tool_name: {type: string, nullable: true}
        tool_type: {type: string, nullable: true, description: "`data_collection` or `action`. Without it, both in that order."}
        namespace: {type: string, nullable: true, description: The only server that the command may go to.}
        parameters: {type: object, nullable: true, additionalProperties: true}
        call_id: {type: string, nullable: true, description: Comes back in the result.}
    Results:
      type: object
      required: [results]
      properties:
        results:
          type: array
          items: {$ref: "#/components/schemas/Result"}
    BatchState:
      type: object
      required: [state, results]
      properties:
        state: {type: string, enum: [running, done]}
        results:
          type: array
          items: {$ref: "#/components/schemas/Result"}
    Result:
      type: object
      required: [status, error, result, namespace, call_id]
      properties:
        status: {type: string, enum: [success, failure, skipped]}
        error: {type: string, nullable: true}
        result: {nullable: true, description: Any JSON value.}
        namespace: {type: string, nullable: true}
        call_id: {type: string, nullable: true}
    Progress:
      type: object
      required: [command, progress]
      properties:
        command: {type: integer, description: "The command's index, from 0."}
        progress: {type: number}
        total: {type: number}
        message: {type: string}
    LeaseName:
      type: string
      nullable: true
      description: A caller's name for the holder of pooled servers. An empty one is none.
      pattern: "^([A-Za-z0-9][A-Za-z0-9_.-]{0,127})?$"
    Leases:
      type: object
      required: [leases]
      properties:
        leases:
          type: array
          items: {$ref: "#/components/schemas/Lease"}
    Lease:
      type: object
      description: A holder's lease on one pooled server, or its place in that server's queue.
      required: [name, pool, state, since]
      properties:
        name: {type: string, description: "A caller's, or one that starts with `task:`, `pod:` or `session:`."}
        caller: {type: string, description: "The policy's caller that it belongs to, if any."}
        pool: {type: string, description: "The pooled server, or the name of a farm."}
        state: {type: string, enum: [held, waiting, ended]}
        computer: {type: string, description: "Set for an entry with `reset`, where each computer has a lease."}
        server: {type: string, description: The MCPServer to which the holder's commands go.}
        pod: {type: string, description: Its pod. Absent for a device.}
        since: {type: string, format: date-time}
        expires: {type: string, format: date-time, description: When it reaches its maximum lifetime.}
        position: {type: integer, description: "The place in the queue, from 1."}
        why: {type: string, description: "Why it waits, or has ended."}
    Approvals:
      type: object
      required: [approvals]
      properties:
        approvals:
          type: array
          items: {$ref: "#/components/schemas/Approval"}
    Approval:
      type: object
      required: [id, command, caller, agent, root, server, tool, arguments, rule, approvers, may_answer, since, expires]
      properties:
        id: {type: string}
        command: {type: string, description: The id in the command's audit line.}
        caller: {type: string}
        subject: {type: string}
        pod: {type: string, description: "The pod that the command came from, where that is known."}
        namespace: {type: string, description: That pod's.}
        agent: {type: string}
        root: {type: string}
        lease: {type: string, description: The name that the caller gave.}
        server: {type: string}
        tool: {type: string, description: Without its entry's prefix.}
        arguments: {type: object, description: "What the server gets after a yes, without `secret_arguments`."}
        rule: {type: string}
        message: {type: string, description: The rule's.}
        approvers: {type: array, items: {type: string}}
        may_answer: {type: boolean, description: False for the bearer's own command.}
        since: {type: string, format: date-time}
        expires: {type: string, format: date-time}
        arguments_text: {type: string, description: "Only in /v1/activity: the arguments as `saucer approvals` prints them."}
        watch_lease: {type: string, description: "Only there: the `lease` of its screen."}
        watch_computer: {type: string, description: "Only there: the `computer` of its screen."}
    WatchedApprovals:
      type: object
      required: [approvals]
      properties:
        approvals:
          type: array
          items: {$ref: "#/components/schemas/Approval"}
        left_out: {type: integer, description: How many more did not fit into the event's 8 MiB of arguments.}
    Overview:
      type: object
      required: [version, full_audit, you, agents, pools, leases]
      properties:
        version: {type: string}
        file_error: {type: string}
        profile: {type: string}
        full_audit: {type: boolean}
        you:
          type: object
          properties:
            name: {type: string}
            watch_all: {type: boolean}
            take_over: {type: boolean}
        has_callers: {type: boolean, description: Whether the policy names callers.}
        agents:
          type: array
          items: {$ref: "#/components/schemas/Agent"}
        pools:
          type: array
          items: {$ref: "#/components/schemas/Pool"}
        leases:
          type: array
          items: {$ref: "#/components/schemas/Lease"}
        leases_error: {type: string, description: Why leases may be missing.}
    Pool:
      type: object
      required: [name, kind, free, held, starting, waiting, max]
      properties:
        name: {type: string}
        kind: {type: string, enum: [pool, farm, sleeper]}
        free: {type: integer}
        held: {type: integer}
        starting: {type: integer}
        waiting: {type: integer}
        max: {type: integer}
        fault: {type: string}
    Activity:
      type: object
      required: [id, seq, state, started, door, agent, root, tool, takeover, contents, images]
      properties:
        id: {type: string, description: The id in the command's audit line.}
        seq: {type: integer, description: The order of its start.}
        state: {type: string, enum: [running, waiting, done]}
        waiting_for: {type: string, description: "An approval, a pod or a person."}
        started: {type: string, format: date-time}
        duration_ms: {type: number, description: 0 until it is done.}
        caller: {type: string}
        subject: {type: string}
        pod: {type: string}
        door: {type: string}
        agent: {type: string}
        root: {type: string}
        process: {type: string}
        lease: {type: string, description: As /v1/screens takes it.}
        computer: {type: string, description: Likewise.}
        server: {type: string}
        device: {type: string}
        tool: {type: string, description: "As the caller named it, or the method, or `takeover`."}
        name: {type: string, description: "A resource's or a prompt's, while contents are kept."}
        status: {type: string, enum: [success, failure, skipped]}
        reason: {type: string}
        rule: {type: string}
        approver: {type: string}
        takeover: {type: boolean}
        contents: {type: boolean, description: True while they are kept.}
        images: {type: integer, description: How many of its pictures are kept.}
    Contents:
      type: object
      required: [arguments_text, result_text, error, cut]
      properties:
        arguments_text: {type: string}
        result_text: {type: string, description: It has a note in the place of each picture.}
        error: {type: string}
        cut: {type: boolean, description: "A part was too large, or pictures have made room for newer ones."}
    Selection:
      type: object
      required: [ids]
      properties:
        ids: {type: array, minItems: 1, maxItems: 1000, items: {type: string}}
    Recording:
      type: object
      required: [agent]
      properties:
        agent: {type: string}
        root: {type: string}
        lease: {type: string, description: "As on the commands. Without it, those without a lease are recorded."}
    Input:
      type: object
      required: [events]
      properties:
        events:
          type: array
          items:
            type: object
            required: [type]
            properties:
              type: {type: string, enum: [move, down, up, wheel, keydown, keyup, text, allup]}
              x: {type: integer, description: In pixels of the picture.}
              "y": {type: integer}
              button: {type: string, enum: [left, middle, right]}
              dx: {type: integer, description: A wheel's notches.}
              dy: {type: integer}
              key: {type: string, description: "As in a browser's KeyboardEvent, or a phone's `Back`, `Home` or `Recents`."}
              code: {type: string}
              text: {type: string}
    Jobs:
      type: object
      required: [jobs]
      properties:
        jobs:
          type: array
          items:
            type: object
            properties:
              job_id: {type: string}
              command: {type: string}
              started: {type: string, format: date-time}
              running: {type: boolean}
              exit_code: {type: integer, nullable: true}
    JobOutput:
      type: object
      required: [output, cursor, running]
      properties:
        output: {type: string}
        cursor: {type: integer}
        more: {type: integer, description: The bytes that follow.}
        running: {type: boolean}
        exit_code: {type: integer, nullable: true}
    Answer:
      type: object
      required: [approve]
      properties:
        approve: {type: boolean}
        reason: {type: string, maxLength: 1024, description: Passed on to the caller with a no.}
    Status:
      type: object
      required: [version, agents]
      properties:
        version: {type: string}
        file_error: {type: string, description: Why the mcp.yaml or the policy on disk is not the one in force.}
        agent_server: {$ref: "#/components/schemas/AgentServer"}
        agents:
          type: array
          items: {$ref: "#/components/schemas/Agent"}
    AgentServer:
      type: object
      description: The UFO Agent Server of `--ws-server`. Absent without that flag.
      required: [url, client_id, connected]
      properties:
        url: {type: string, description: Without its token.}
        client_id: {type: string}
        connected: {type: boolean, description: Whether the router is registered as a device now.}
        last_error: {type: string, description: Why it last was not. It stays after the router has reconnected.}
    Agent:
      type: object
      required: [name, roots]
      properties:
        name: {type: string}
        roots:
          type: array
          items: {$ref: "#/components/schemas/Root"}
    Root:
      type: object
      required: [name, servers]
      properties:
        name: {type: string}
        servers:
          type: array
          items: {$ref: "#/components/schemas/Server"}
        collisions:
          type: array
          items: {$ref: "#/components/schemas/Collision"}
    Server:
      type: object
      required: [namespace, tool_type, type, state, tools]
      properties:
        namespace: {type: string}
        tool_type: {type: string, enum: [data_collection, action]}
        type: {type: string, description: "`local`, `http`, `sse` or `stdio`."}
        state: {type: string, enum: [connecting, ready, busy, down, unavailable]}
        last_error: {type: string}
        tools: {type: integer}
        server_name: {type: string}
        server_version: {type: string}
        protocol_version: {type: string}
        warning: {type: string}
        unmatched_allow:
          type: array
          items: {type: string}
          description: The entry's `allow` patterns that match none of the tools that its server has listed.
        unmatched_deny:
          type: array
          items: {type: string}
          description: Likewise for `deny`.
        device: {type: string, description: "This and the rest are only in an Overview. It is the same for one machine's entries."}
        screen: {type: boolean}
        input: {type: boolean}
        jobs: {type: boolean}
        pool: {type: string}
        fault: {type: string, description: "Why a server that is ready, or its device, does not work at this moment."}
        takeover_refusal: {type: string, description: Why this caller may not take its screen over.}
    Collision:
      type: object
      description: A tool that cannot be called, because an earlier server has its key.
      required: [tool_key, winner, loser]
      properties:
        tool_key: {type: string}
        winner: {type: string}
        loser: {type: string}
    Problem:
      type: object
      description: RFC 9457.
      required: [title, status, detail]
      properties:
        title: {type: string}
        status: {type: integer}
        detail: {type: string}
    Message:
      type: object
      description: A JSON-RPC message, as the MCP specification defines it.
      additionalProperties: true
      required: [jsonrpc]
      properties:
        jsonrpc: {type: string, enum: ["2.0"]}
