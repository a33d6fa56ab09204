import Anthropic from '@anthropic-ai/sdk';

export default (server) => {
  const client = new Anthropic({ apiKey: 'made-up', baseURL: server });
  return client.messages.create({ model: 'm', max_tokens: 5, messages: [{ role: 'user', content: 'Hi' }] });
};
