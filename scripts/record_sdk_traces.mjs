// Records LangChain JS's messages for `tests/data/sdk/`. No page is requested, and tracing is off.
//
//     npm install @langchain/core && node scripts/record_sdk_traces.mjs

import { writeFileSync } from "node:fs";
import { AIMessage, HumanMessage, mapChatMessagesToStoredMessages } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";

process.env.LANGSMITH_TRACING = "false";

const pages = {
  "https://port.example/ships": "# Ships\n\nThe port counts every ship that passes the outer mole. Ships last year: 18450.",
  "https://port.example/forecast": "<html><title>Just a moment...</title><p>Verify you are human to continue.</p></html>",
};
const schema = { type: "object", properties: { url: { type: "string" } } };
const fetchPage = tool(({ url }) => pages[url], { name: "fetchPage", schema });
const calls = Object.keys(pages).map((url, n) => ({ type: "tool_call", id: `c${n}`, name: "fetchPage", args: { url } }));
const messages = [
  new HumanMessage("How many ships came last year, and what is the forecast?"),
  new AIMessage({ content: "", tool_calls: calls }),
  ...(await Promise.all(calls.map((call) => fetchPage.invoke(call)))),
  new AIMessage("18,450 ships came. Traffic will double, according to https://port.example/forecast"),
];
const save = (name, value) => writeFileSync(`tests/data/sdk/${name}.jsonl`, `${JSON.stringify(value)}\n`);
save("langchain-js-state", { messages });
save("langchain-js-stored", mapChatMessagesToStoredMessages(messages));
save("langchain-js-spread", { messages: messages.map((message) => ({ ...message })) });
