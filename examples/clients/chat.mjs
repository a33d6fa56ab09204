// Asks toolrack's assistant through the class that the AI SDK's useChat is made of:
//
//   node chat.mjs [--approve] QUESTION...
import { parseArgs } from 'node:util';
import {
  AbstractChat,
  DefaultChatTransport,
  getToolName,
  isToolUIPart,
  lastAssistantMessageIsCompleteWithApprovalResponses,
} from 'ai';

const { values, positionals } = parseArgs({ options: { approve: { type: 'boolean' } }, allowPositionals: true });

// useChat keeps this in React's state.
const state = {
  status: 'ready',
  messages: [],
  pushMessage: (message) => state.messages.push(message),
  popMessage: () => state.messages.pop(),
  replaceMessage: (index, message) => state.messages.splice(index, 1, message),
  snapshot: (value) => structuredClone(value),
};

const chat = new (class extends AbstractChat {})({
  state,
  transport: new DefaultChatTransport({
    api: new URL('/v1/chat', process.env.TOOLRACK_URL).href,
    headers: { Authorization: `Bearer ${process.env.TOOLRACK_TOKEN}` },
  }),
});

for (const text of positionals) {
  await chat.sendMessage({ text });
  while (chat.lastMessage.parts.some((part) => part.state === 'approval-requested')) {
    for (const part of chat.lastMessage.parts.filter((part) => part.state === 'approval-requested')) {
      await chat.addToolApprovalResponse({ id: part.approval.id, approved: values.approve === true });
    }
    // With useChat, give this function as sendAutomaticallyWhen.
    if (lastAssistantMessageIsCompleteWithApprovalResponses(chat)) await chat.sendMessage();
  }
  for (const part of chat.lastMessage.role === 'assistant' ? chat.lastMessage.parts : []) {
    if (part.type === 'text') console.log(part.text);
    if (part.type === 'data-toolrack') console.log('data', JSON.stringify(part.data.data));
    if (isToolUIPart(part)) console.log(getToolName(part), part.state, JSON.stringify(part.output ?? null));
  }
  if (chat.error) console.log('error', chat.error.message);
}
