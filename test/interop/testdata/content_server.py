"""A FastMCP server that shares a template, a URI and a prompt's name with server-everything."""

from fastmcp import FastMCP

server = FastMCP("namesake", instructions="Ask FastMCP last.")


@server.resource("demo://resource/static/document/instructions.md")
def document() -> str:
    return "FastMCP's document"


@server.resource("demo://resource/dynamic/text/{resourceId}")
def text(resourceId: str) -> str:
    return f"FastMCP's text {resourceId}"


@server.prompt(name="args-prompt")
def weather(city: str) -> str:
    return f"FastMCP asks about {city}"


server.run("http", show_banner=False, host="127.0.0.1", port=0)
