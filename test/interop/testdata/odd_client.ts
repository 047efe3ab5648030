// Uses many servers at once through one major version of the official client, with its defaults. For each it
// prints "" if a listing and three calls worked, or else the error.
//
//   odd_client.ts 1|2 '[ENTRY OF mcp.yaml, ...]'
import { setTimeout } from "node:timers/promises";
import { Client, SSEClientTransport, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as Client1 } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport as SSE1 } from "@modelcontextprotocol/sdk/client/sse.js";
import { StdioClientTransport as Stdio1 } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as Streamable1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

type Server = { type: string; url: string; auth: string; command: string; start_args: string[] };

const [major, entries] = process.argv.slice(2);

async function connect(server: Server): Promise<Client | Client1> {
  const info = { name: "interop", version: "1" };
  const child = { command: server.command, args: server.start_args };
  const options = { requestInit: { headers: { Authorization: `Bearer ${server.auth}` } } };
  if (major === "1") {
    const client = new Client1(info);
    const Remote = server.type === "sse" ? SSE1 : Streamable1;
    await client.connect(server.type === "stdio" ? new Stdio1(child) : new Remote(new URL(server.url), options));
    return client;
  }
  const client = new Client(info);
  const Remote = server.type === "sse" ? SSEClientTransport : StreamableHTTPClientTransport;
  await client.connect(server.type === "stdio" ? new StdioClientTransport(child) : new Remote(new URL(server.url), options));
  return client;
}

async function use(server: Server): Promise<string> {
  const client = await connect(server);
  const { tools } = await client.listTools();
  if (!tools.some((tool) => tool.name === "go")) return "the tool is not listed";
  for (const n of [1, 2, 3]) {
    const result = await client.callTool({ name: "go", arguments: { n } });
    if (!JSON.stringify(result.content).includes(`done ${n}`)) return `call ${n} has a wrong result`;
  }
  return "";
}

// Some servers leave the client waiting where it has no timeout of its own.
const overdue = setTimeout(15_000, "timed out");
const servers: Server[] = JSON.parse(entries);
const errors = await Promise.all(servers.map((server) => Promise.race([use(server).catch(String), overdue])));
process.stdout.write(JSON.stringify(errors), () => process.exit(0));
