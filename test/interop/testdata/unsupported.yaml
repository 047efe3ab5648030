# The conformance suite's server scenarios that the router does not pass, by revision. The interop
# suite fails if any other does not pass, or if one of these does. Where checks are named, the
# scenario's other checks must pass.
2026-07-28:
  - reason: The suite skips its only check, whatever the server does.
    scenarios: [tasks-status-notifications]
