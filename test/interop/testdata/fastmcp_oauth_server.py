"""A FastMCP server that is its own authorization server. Its tokens last three seconds, and rotate."""

import socket
import sys

import uvicorn
from fastmcp import FastMCP
from fastmcp.server.auth.providers import in_memory
from fastmcp.server.dependencies import get_access_token
from mcp.server.auth.settings import ClientRegistrationOptions

in_memory.DEFAULT_ACCESS_TOKEN_EXPIRY_SECONDS = 3

listener = socket.create_server(("127.0.0.1", 0))
address = f"http://127.0.0.1:{listener.getsockname()[1]}"
provider = in_memory.InMemoryOAuthProvider(
    base_url=address, client_registration_options=ClientRegistrationOptions(enabled=True)
)
server = FastMCP("guarded", auth=provider)
calls: list[str] = []


@server.tool
def note() -> str:
    access = get_access_token()
    assert access is not None
    calls.append(access.token)
    return f"call {len(calls)} with token {len(set(calls))}: {calls[-1]}"


app = server.http_app(transport="sse" if sys.argv[1] == "sse" else "http")
print(f"listening on {address}/", file=sys.stderr, flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
