"""Does what content_client.ts does, through the official Python client. Its arguments are a URL or a command."""

import asyncio
import base64
import gzip
import json
import os
import sys

import httpx
from mcp import ClientSession, McpError, StdioServerParameters, stdio_client, types
from mcp.client.streamable_http import streamable_http_client
from pydantic import AnyUrl


async def read(session: ClientSession, uri: str) -> str:
    contents = (await session.read_resource(AnyUrl(uri))).contents[0]
    if isinstance(contents, types.TextResourceContents):
        return contents.text
    return gzip.decompress(base64.b64decode(contents.blob)).decode()


async def get(session: ClientSession, name: str) -> str:
    try:
        content = (await session.get_prompt(name, {"city": "Zürich"})).messages[0].content
    except McpError as refusal:
        return str(refusal)
    return content.text if isinstance(content, types.TextContent) else content.type


async def store(session: ClientSession, server: str) -> str:
    arguments = {"name": "note.gz", "data": f"data:text/plain,kept-by-{server}"}
    link = (await session.call_tool(f"{server}_gzip-file-as-resource", arguments)).content[0]
    assert isinstance(link, types.ResourceLink), link
    return str(link.uri)


async def complete_identifier(session: ClientSession, template: str) -> str:
    reference = types.ResourceTemplateReference(type="ref/resource", uri=template)
    return ",".join((await session.complete(reference, {"name": "resourceId", "value": "7"})).completion.values)


async def tour(session: ClientSession) -> None:
    greeting = await session.initialize()
    documents = [str(r.uri) for r in (await session.list_resources()).resources if "instructions.md" in str(r.uri)]
    listed = (await session.list_resource_templates()).resourceTemplates
    templates = [t.uriTemplate for t in listed if "/text/" in t.uriTemplate]
    prompts = [p.name for p in (await session.list_prompts()).prompts if p.name.endswith("args-prompt")]
    links = [await store(session, "one"), await store(session, "two")]
    promotion = types.PromptReference(type="ref/prompt", name="Two.completable-prompt")
    member = await session.complete(promotion, {"name": "name", "value": ""}, {"department": "Sales"})
    seen = {
        "revision": greeting.protocolVersion,
        "instructions": greeting.instructions,
        "tools": [tool.name for tool in (await session.list_tools()).tools],
        "documents": {uri: await read(session, uri) for uri in documents},
        "templates": {t: await read(session, t.replace("{resourceId}", "7")) for t in templates},
        "prompts": {name: await get(session, name) for name in prompts},
        "links": {uri: await read(session, uri) for uri in links},
        "members": member.completion.values,
        "identifiers": {t: await complete_identifier(session, t) for t in templates},
        "ambiguous": await get(session, "args-prompt"),
    }
    print(json.dumps(seen))


async def main(target: str, *args: str) -> None:
    if args:
        command = StdioServerParameters(command=target, args=list(args))
        async with stdio_client(command) as streams, ClientSession(*streams) as session:
            await tour(session)
        return
    async with (
        httpx.AsyncClient(headers={"Authorization": f"Bearer {os.environ['SAUCER_TOKEN']}"}, timeout=60) as http,
        streamable_http_client(target, http_client=http) as (incoming, outgoing, _),
        ClientSession(incoming, outgoing) as session,
    ):
        await tour(session)


asyncio.run(main(*sys.argv[1:]))
