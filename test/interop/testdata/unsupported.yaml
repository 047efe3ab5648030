# The conformance suite's server scenarios that the router does not pass, by revision. The interop
# suite fails if any other does not pass, or if one of these does. Where checks are named, the
# scenario's other checks must pass.
2026-07-28:
  - reason: Tasks are an extension, which the revision does not require and the router does not declare.
    scenarios:
      - tasks-lifecycle
      - tasks-capability-negotiation
      - tasks-wire-fields
      - tasks-request-state-removal
      - tasks-mrtr-input
      - tasks-request-headers
      - tasks-dispatch-and-envelope
      - tasks-status-notifications
      - tasks-required-task-error
      - tasks-mrtr-composition
