// Calls each tool of `feedback mcp` with arguments that its own schema accepts, and prints what came of it.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { AjvJsonSchemaValidator } from "@modelcontextprotocol/sdk/validation/ajv";

const client = new Client({ name: "test", version: "1" });
await client.connect(new StdioClientTransport({ command: process.argv[1], args: ["mcp"], env: process.env }));
const { tools } = await client.listTools();
const called = [];

async function call(name, input) {
  const { inputSchema } = tools.find((tool) => tool.name === name);
  const checked = new AjvJsonSchemaValidator().getValidator(inputSchema)(input);
  const result = await client.callTool({ name, arguments: input });
  if (!checked.valid || result.isError) throw new Error(`${name}: ${checked.errorMessage ?? result.content[0].text}`);
  called.push(name);
  return result.structuredContent;
}

const repo = "acme/api";
const run = await call("get_briefing", { repo, head_sha: "a1", pr_number: 1 });
const finding = { rule_id: "sql", severity: "HIGH", message: "built from input", path: "a.py", line: 3 };
const { findings } = await call("submit_findings", { run_id: run.id, findings: [finding] });
await call("update_finding", { finding_id: findings[0].id, state: "dismissed", reason_code: "false_positive" });
await call("resolve_thread", { finding_id: findings[0].id });
const { items } = await call("get_outcomes", { repo });
await call("get_refinement_brief", { repo });
await call("suggest_memory", { repo, text: "Table names are constants.", status: "active" });
const refusal = await client.callTool({ name: "get_briefing", arguments: { repo } });
await client.close();

const listed = tools.map((tool) => tool.name);
console.log(JSON.stringify({ listed, called, outcome: items[0], refusal: refusal.content[0].text }));
