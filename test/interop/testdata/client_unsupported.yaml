# The conformance suite's scenarios for clients that the router does not pass. The spec fails if another
# does not pass, and if one of these does.
"2025-11-25": &extensions
  - reason: DPoP is an extension. Saucer sends bearer tokens only.
    scenarios: [auth/dpop, auth/dpop-nonce]
  - reason: >-
      These extensions trade an assertion of a company's identity provider, or of a workload's platform, for a token.
      Saucer has no setting for such an assertion.
    scenarios: [auth/enterprise-managed-authorization, auth/wif-jwt-bearer]
"2026-07-28": *extensions
others:
  - reason: Skills are an extension for the host that loads them into a model. The router does not pass on skills/list.
    scenarios:
      - sep-2640-client-no-prefetch
      - sep-2640-client-verify-digest
      - sep-2640-client-verify-size
      - sep-2640-client-verify-frontmatter
