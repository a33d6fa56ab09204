// Reports the model that an eventcatalog.chat file exports. The host talks to the provider, so no key is read here.

/** The parts of an AI SDK language model that say where it is. */
interface LanguageModel {
  provider?: string;
  modelId?: string;
  config?: { baseURL?: string; url?: (request: { path: string; modelId?: string }) => string };
}

interface ChatFile {
  default?: unknown;
  configuration?: Record<string, unknown>;
}

export async function describeModel(exports: ChatFile | undefined): Promise<object> {
  if (exports === undefined) throw new Error('the file does not load. To see why, run: toolrack check');
  const exported = typeof exports.default === 'function' ? await exports.default() : await exports.default;
  const { temperature, topP, topK, frequencyPenalty, presencePenalty, maxTokens, maxOutputTokens } =
    exports.configuration ?? {};
  const settings = {
    temperature,
    topP,
    topK,
    frequencyPenalty,
    presencePenalty,
    maxTokens: maxOutputTokens ?? maxTokens,
  };
  if (typeof exported === 'string') {
    const [provider, ...id] = exported.split('/');
    return { ...settings, provider, id: id.join('/') };
  }
  const { provider, modelId, config }: LanguageModel = exported ?? {};
  return { ...settings, provider, id: modelId, baseURL: config?.baseURL ?? config?.url?.({ path: '', modelId }) };
}
