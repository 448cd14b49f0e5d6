// Whatever comes from the gateway reaches the document through `textContent` alone.

/** @typedef {{ name: string, displayName?: string, reachable: boolean, error?: string, problems?: string[], tools: Offer[] }} Provider */
/** @typedef {{ publicName: string, title?: string, description?: string }} Offer */
/** @typedef {{ type?: string, default?: unknown, enum?: unknown[], required?: string[], properties?: Record<string, Schema> }} Schema */
/** @typedef {{ name: string, title?: string, description?: string, inputSchema?: Schema }} Tool */
/** @typedef {{ type: string, text?: string, _meta?: Record<string, unknown> }} Block */
/** @typedef {{ content?: Block[], structuredContent?: unknown, isError?: boolean }} Result */

const MAX_TOOLS_SHOWN = 200;
const endpoint = new URL("mcp", location.href).href;

/** What to paste, and where. None holds the token, so each is safe to share. */
const CLIENTS = {
  "Claude Code": {
    hint: "Run it with FAIRLEAD_TOKEN set.",
    text: `claude mcp add --transport http fairlead '${endpoint.replaceAll("'", "%27")}' \\\n  --header "Authorization: Bearer $FAIRLEAD_TOKEN"`,
  },
  Codex: {
    hint: "Add it to ~/.codex/config.toml, and set FAIRLEAD_TOKEN.",
    text: `[mcp_servers.fairlead]\nurl = ${pretty(endpoint)}\nbearer_token_env_var = "FAIRLEAD_TOKEN"`,
  },
  Cursor: {
    hint: "Add it to ~/.cursor/mcp.json, and set FAIRLEAD_TOKEN.",
    text: pretty({ mcpServers: { fairlead: { url: endpoint, headers: bearer(`\${env:FAIRLEAD_TOKEN}`) } } }),
  },
  "VS Code": {
    hint: "Add it to .vscode/mcp.json. The editor asks for the token.",
    text: pretty({
      inputs: [{ id: "fairlead-token", type: "promptString", description: "Fairlead token", password: true }],
      servers: { fairlead: { type: "http", url: endpoint, headers: bearer(`\${input:fairlead-token}`) } },
    }),
  },
  "URL only": { hint: "For clients that sign in with OAuth, where the gateway has an OIDC issuer.", text: endpoint },
};

const tokenField = /** @type {HTMLInputElement} */ (byId("token"));
const searchField = /** @type {HTMLInputElement} */ (byId("search"));
const argumentsField = /** @type {HTMLTextAreaElement} */ (byId("arguments"));
const clientField = /** @type {HTMLSelectElement} */ (byId("client"));

let token = "";
/** @type {Tool[]} */
let tools = [];
/** @type {Tool | undefined} */
let chosen;

byId("endpoint").textContent = endpoint;
clientField.append(...Object.keys(CLIENTS).map((name) => new Option(name)));
showSetup();

onSubmit("connect", "notice", connect);
onSubmit("call", "outcome", call);
searchField.addEventListener("input", showTools);
clientField.addEventListener("change", showSetup);
byId("copy").addEventListener("click", copySetup);

async function connect() {
  token = tokenField.value.trim().replace(/^Bearer\s+/i, "");
  byId("connected").hidden = true;
  if (/[^!-~]/.test(token)) throw new Error("A token has no spaces, and only ASCII characters.");
  say("notice", "Asking each provider…");

  /** @type {Provider[]} */
  const providers = await (await request("federation")).json();
  tools = await listTools();
  // A server in search mode lists only its own tools. The others still answer to their names.
  if (tools.some((tool) => tool.name === "call_read_tool")) {
    const offers = providers.flatMap((provider) => provider.tools);
    tools = tools.concat(offers.map((offer) => ({ ...offer, name: offer.publicName })));
  }

  byId("providers").replaceChildren(...providers.map(providerCard));
  choose(undefined);
  byId("connected").hidden = false;
  const reachable = providers.filter((provider) => provider.reachable).length;
  say("notice", `${reachable} of ${counted(providers.length, "provider")} reachable.`);
}

async function listTools() {
  /** @type {Tool[]} */
  let listed = [];
  let cursor;
  do {
    const page = await rpc("tools/list", JSON.stringify({ cursor }));
    listed = listed.concat(page.tools);
    cursor = page.nextCursor;
  } while (cursor);
  return listed;
}

async function call() {
  const tool = chosen;
  const typed = argumentsField.value.trim() || "{}";
  say("result", "");
  JSON.parse(typed);
  say("outcome", `Calling ${tool?.name}…`);

  const started = performance.now();
  // Sent as typed: a round trip through JavaScript would round long numbers.
  /** @type {Result} */
  const result = await rpc("tools/call", `{"name":${JSON.stringify(tool?.name)},"arguments":${typed}}`);
  if (tool !== chosen) return;

  const time = `${Math.round(performance.now() - started)} ms`;
  const content = result.content ?? [];
  // The gateway's own remarks are no part of the tool's output.
  const notices = content.filter((block) => block._meta?.["dev.fairlead/notice"]);
  const outcome = [`${result.isError ? "Failed" : "Done"} in ${time}`, ...notices.map((block) => block.text)];
  say("outcome", outcome.join(". "), result.isError ? "bad" : "good");
  const blocks = content.filter((block) => !notices.includes(block)).map((block) => block.text ?? pretty(block));
  say("result", blocks.join("\n") || pretty(result.structuredContent ?? result));
}

/**
 * Speaks the 2025 protocol without a session, which needs no handshake and no mirrored headers.
 * @param {string} method
 * @param {string} params JSON text
 */
async function rpc(method, params) {
  const response = await request(endpoint, `{"jsonrpc":"2.0","id":1,"method":"${method}","params":${params}}`);
  const body = await response.text();
  const streamed = response.headers.get("Content-Type")?.startsWith("text/event-stream");
  const messages = (streamed ? eventData(body) : [body]).map((text) => JSON.parse(text, keepDigits));
  const reply = messages.find((message) => !message.method);
  if (!reply?.result) throw new Error(reply?.error?.message ?? "The reply ended before its result.");
  return reply.result;
}

/**
 * @param {string} url
 * @param {string} [body]
 */
async function request(url, body) {
  const headers = {
    ...(token && bearer(token)),
    Accept: "application/json, text/event-stream",
    "Content-Type": "application/json",
    "MCP-Protocol-Version": "2025-11-25",
  };
  const response = await fetch(url, { method: body ? "POST" : "GET", headers, body, cache: "no-store" });
  if (response.ok) return response;
  if (response.status === 401) throw new Error("The gateway does not accept this token.");
  if (response.status === 403) throw new Error("The gateway refuses this token here, or this page's origin.");
  throw new Error(`HTTP ${response.status}: ${(await response.text()).slice(0, 300)}`);
}

/** @param {string} stream */
function eventData(stream) {
  const data = (/** @type {string} */ line) => (line.startsWith("data:") ? [line.slice("data:".length)] : []);
  const events = stream.split("\n\n").map((event) => event.split("\n").flatMap(data).join("\n"));
  return events.filter((event) => event.trim());
}

/**
 * @param {string} _key
 * @param {unknown} value
 * @param {{ source: string }} [context]
 */
function keepDigits(_key, value, context) {
  // @ts-expect-error: TypeScript lacks `rawJSON`, which every browser that passes a context has.
  return typeof value === "number" && context ? JSON.rawJSON(context.source) : value;
}

/** @param {Provider} provider */
function providerCard(provider) {
  const card = element("li", "", "card");
  card.append(
    element("strong", provider.displayName ?? provider.name),
    provider.reachable ? element("span", "Reachable", "good") : element("span", "Unreachable", "bad"),
    element("small", provider.error ?? counted(provider.tools.length, "tool")),
    ...(provider.problems ?? []).map((problem) => element("small", problem, "bad")),
  );
  return card;
}

function showTools() {
  const words = searchField.value.toLowerCase().split(/\s+/);
  const found = tools.filter((tool) => {
    const text = [tool.name, tool.title, tool.description].join(" ").toLowerCase();
    return words.every((word) => text.includes(word));
  });
  const shown = found.slice(0, MAX_TOOLS_SHOWN);
  byId("tools").replaceChildren(...shown.map(toolRow));
  say("count", shown.length < tools.length ? `${shown.length} of ${tools.length}` : `${tools.length}`);
}

/** @param {Tool} tool */
function toolRow(tool) {
  const button = element("button", "");
  button.append(element("code", tool.name), element("small", tool.description ?? ""));
  button.ariaPressed = String(tool === chosen);
  button.addEventListener("click", () => {
    choose(tool);
    argumentsField.focus();
  });
  const row = element("li", "");
  row.append(button);
  return row;
}

/** @param {Tool | undefined} tool */
function choose(tool) {
  chosen = tool;
  say("tool-name", tool?.name ?? "");
  say("tool-description", tool ? (tool.description ?? "") : "Choose a tool. The call is real: a write will write.");
  say("schema", tool?.inputSchema ? pretty(tool.inputSchema) : "Call search_tools to see it.");
  say("outcome", "");
  say("result", "");
  argumentsField.value = pretty(requiredArguments(tool?.inputSchema));
  byId("controls").toggleAttribute("disabled", !tool);
  showTools();
}

/** @param {Schema | undefined} schema */
function requiredArguments(schema) {
  /** @type {Record<string, unknown>} */
  const blanks = { integer: 0, number: 0, boolean: false, array: [], object: {} };
  const names = Array.isArray(schema?.required) ? schema.required : [];
  return Object.fromEntries(
    names.map((name) => {
      const property = schema?.properties?.[name];
      return [name, property?.default ?? property?.enum?.[0] ?? blanks[property?.type ?? ""] ?? ""];
    }),
  );
}

function showSetup() {
  const client = CLIENTS[/** @type {keyof typeof CLIENTS} */ (clientField.value)];
  say("setup", client.text);
  say("setup-hint", client.hint);
  say("copy", "Copy", "quiet");
}

async function copySetup() {
  try {
    await navigator.clipboard.writeText(byId("setup").textContent);
    say("copy", "Copied", "quiet");
  } catch {
    // The clipboard is closed to pages on plain HTTP.
    getSelection()?.selectAllChildren(byId("setup"));
  }
}

/**
 * Runs a form's action, one at a time, and shows its failure.
 * @param {string} form
 * @param {string} status
 * @param {() => Promise<void>} action
 */
function onSubmit(form, status, action) {
  const button = /** @type {HTMLButtonElement} */ (byId(form).querySelector("[type=submit]"));
  byId(form).addEventListener("submit", async (event) => {
    event.preventDefault();
    button.disabled = true;
    await action().catch((error) => say(status, error.message, "bad"));
    button.disabled = false;
  });
}

/**
 * @param {string} id
 * @param {string} text
 */
function say(id, text, className = "") {
  Object.assign(byId(id), { textContent: text, className });
}

/**
 * @param {string} tag
 * @param {string} text
 */
function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} token */
function bearer(token) {
  return { Authorization: `Bearer ${token}` };
}

/**
 * @param {number} count
 * @param {string} noun
 */
function counted(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {unknown} value */
function pretty(value) {
  return JSON.stringify(value, null, 2);
}
