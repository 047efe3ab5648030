// Calls server-everything's tool that runs only as a task, with the official client of 2025-11-25, and prints its report.
//
//   tasks_client.ts URL
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const requestInit = { headers: { Authorization: `Bearer ${process.env.SAUCER_TOKEN}` } };
const client = new Client({ name: "interop", version: "1" }, { capabilities: { elicitation: {} } });
client.setRequestHandler(ElicitRequestSchema, () => ({ action: "accept", content: { interpretation: "crockery" } }));
await client.connect(new StreamableHTTPClientTransport(new URL(process.argv[2]), { requestInit }));

// The client refuses to call a tool that it has seen listed as needing a task.
await client.listTools();
const report = await client.callTool({ name: "simulate-research-query", arguments: { topic: "saucers", ambiguous: true } });
console.log(JSON.stringify(report));
await client.close();
