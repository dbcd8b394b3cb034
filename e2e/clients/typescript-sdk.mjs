// Usage: typescript-sdk.mjs CALLS COMMAND [ARGS...]
// Lists the command's tools with the official SDK's client, makes the CALLS (a
// JSON list of tools/call parameters), and prints the names and the results.
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';

const [calls, command, ...args] = process.argv.slice(2);
const client = new Client({ name: 'typescript-sdk', version: '1' });
await client.connect(new StdioClientTransport({ command, args, env: process.env }));

const tools = [];
let cursor;
do {
  const page = await client.listTools({ cursor });
  tools.push(...page.tools.map((tool) => tool.name));
  cursor = page.nextCursor;
} while (cursor !== undefined);

const results = [];
for (const call of JSON.parse(calls)) {
  results.push(await client.callTool(call));
}
await client.close();
console.log(JSON.stringify({ tools, results }));
