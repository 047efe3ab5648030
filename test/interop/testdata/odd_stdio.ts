// A stdio server with one quirk. It appends the number of each call that it runs to a file.
//
//   odd_stdio.ts banners|exits|older FILE
import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";

const [quirk, file] = process.argv.slice(2);

function outcome(method: string, params: { protocolVersion: string; arguments: { n: number } }): object {
  switch (method) {
    case "initialize":
      if (quirk === "older" && params.protocolVersion !== "2024-11-05") {
        return { error: { code: -32602, message: "Unsupported protocol version" } };
      }
      return { result: { protocolVersion: "2024-11-05", capabilities: { tools: {} }, serverInfo: { name: "odd", version: "1" } } };
    case "tools/list":
      return { result: { tools: [{ name: "go", inputSchema: { type: "object" } }] } };
    case "tools/call":
      appendFileSync(file, `${params.arguments.n}\n`);
      return { result: { content: [{ type: "text", text: `done ${params.arguments.n}` }] } };
  }
  if (quirk === "exits" || quirk === "older") process.exit(1);
  return { error: { code: -32601, message: "Method not found" } };
}

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) continue;
  if (quirk === "banners") process.stdout.write(`\x1b[32mhandling ${method}\x1b[0m\r\n{"level":"info"}\r\n[1, 2]\r\n\r\n`);
  const response = { jsonrpc: "2.0", id, ...outcome(method, params) };
  process.stdout.write(JSON.stringify(response) + "\r\n");
}
