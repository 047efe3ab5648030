// Uses the servers One, Two and Fast through the official client, and prints what it saw as JSON.
//
//   content_client.ts REVISION URL
//   content_client.ts REVISION COMMAND ARGUMENT...
import { gunzipSync } from "node:zlib";
import { Client, StreamableHTTPClientTransport, UriTemplate } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [revision, target, ...args] = process.argv.slice(2);
const requestInit: RequestInit = { headers: { Authorization: `Bearer ${process.env.SAUCER_TOKEN}` } };
const client = new Client(
  { name: "interop", version: "1" },
  { versionNegotiation: { mode: revision === "2026-07-28" ? { pin: revision } : "legacy" } },
);
await client.connect(
  args.length === 0
    ? new StreamableHTTPClientTransport(new URL(target), { requestInit })
    : new StdioClientTransport({ command: target, args }),
);

async function read(uri: string): Promise<string> {
  const [contents] = (await client.readResource({ uri })).contents;
  return "text" in contents ? contents.text : gunzipSync(Buffer.from(contents.blob, "base64")).toString();
}

async function get(name: string): Promise<string> {
  const [{ content }] = (await client.getPrompt({ name, arguments: { city: "Zürich" } })).messages;
  return content.type === "text" ? content.text : content.type;
}

// Each server keeps its own text under one URI, and links to that.
async function store(server: string): Promise<string> {
  const input = { name: "note.gz", data: `data:text/plain,kept-by-${server}` };
  const [link] = (await client.callTool({ name: `${server}_gzip-file-as-resource`, arguments: input })).content;
  if (link.type !== "resource_link") throw new Error(`no link: ${JSON.stringify(link)}`);
  return link.uri;
}

async function each(names: string[], use: (name: string) => Promise<string>): Promise<Record<string, string>> {
  return Object.fromEntries(await Promise.all(names.map(async (name) => [name, await use(name)])));
}

const documents = (await client.listResources()).resources
  .map((resource) => resource.uri)
  .filter((uri) => uri.includes("instructions.md"));
const templates = (await client.listResourceTemplates()).resourceTemplates
  .map((template) => template.uriTemplate)
  .filter((template) => template.includes("/text/"));
const prompts = (await client.listPrompts()).prompts
  .map((prompt) => prompt.name)
  .filter((name) => name.endsWith("args-prompt"));

const member = await client.complete({
  ref: { type: "ref/prompt", name: "Two.completable-prompt" },
  argument: { name: "name", value: "" },
  context: { arguments: { department: "Sales" } },
});
const identifiers = await each(templates, async (uri) => {
  const argument = { name: "resourceId", value: "7" };
  return (await client.complete({ ref: { type: "ref/resource", uri }, argument })).completion.values.join();
});

const seen = {
  revision: client.getNegotiatedProtocolVersion(),
  instructions: client.getInstructions(),
  tools: (await client.listTools()).tools.map((tool) => tool.name),
  documents: await each(documents, read),
  templates: await each(templates, (template) => read(new UriTemplate(template).expand({ resourceId: "7" }))),
  prompts: await each(prompts, get),
  links: await each([await store("one"), await store("two")], read),
  members: member.completion.values,
  identifiers,
  ambiguous: await get("args-prompt").catch(String),
};
console.log(JSON.stringify(seen));
await client.close();
