// What OpenAssistant's tools keep between calls. It is module state, and lasts as long as the worker.

const cached = new Map<string, unknown>();

export const cacheData = (key: string, data: unknown): void => void cached.set(key, data);
export const getCachedData = (key: string): unknown => cached.get(key) ?? null;
export const removeCachedData = (key: string): void => void cached.delete(key);

let onlyToolCache: ToolCache | undefined;

/** Datasets by name. Each change makes a new `toolCache`, so one that was read earlier stays as it was. */
export class ToolCache {
  toolCache: Record<string, unknown> = {};

  static getInstance(): ToolCache {
    onlyToolCache ??= new ToolCache();
    return onlyToolCache;
  }

  /** Keeps the field of a tool's `additionalData` that its `datasetName` names. */
  addDataset(toolCallId: string, data?: Record<string, unknown> | null): void {
    const name = data?.datasetName;
    if (toolCallId && name && typeof name === 'string') this.toolCache = { ...this.toolCache, [name]: data[name] };
  }

  hasDataset(name: string): boolean {
    return Object.hasOwn(this.toolCache, name);
  }

  getDataset(name: string): unknown {
    return this.hasDataset(name) ? this.toolCache[name] : undefined;
  }

  removeDataset(name: string): void {
    this.toolCache = Object.fromEntries(Object.entries(this.toolCache).filter(([other]) => other !== name));
  }

  clearCache(): void {
    this.toolCache = {};
  }
}

interface Output {
  toolCallId: string;
  data: unknown;
  sessionId?: string;
}

/** The `additionalData` of calls, in order, each marked with the session that it came in. */
export class ToolOutputManager {
  #outputs: Output[] = [];
  #session: string | undefined;

  async startSession(): Promise<string> {
    this.#session = crypto.randomUUID();
    return this.#session;
  }

  async endSession(): Promise<void> {
    this.#session = undefined;
  }

  async addToolOutput(toolCallId: string, data: unknown): Promise<void> {
    this.#outputs.push({ toolCallId, data, sessionId: this.#session });
  }

  createOnToolCompletedCallback(): (toolCallId: string, data?: unknown) => Promise<void> {
    return async (toolCallId, data) => (data === undefined ? undefined : this.addToolOutput(toolCallId, data));
  }

  async getAllToolOutputs(): Promise<Output[]> {
    return this.#outputs.slice();
  }

  async getLastToolOutput(): Promise<Output | null> {
    return this.#outputs.at(-1) ?? null;
  }

  async hasToolOutputs(): Promise<boolean> {
    return this.#outputs.length > 0;
  }

  async getToolOutputsFromCurrentSession(): Promise<Output[]> {
    return this.#outputs.filter(({ sessionId }) => sessionId !== undefined && sessionId === this.#session);
  }

  async getLastToolOutputFromCurrentSession(): Promise<Output | null> {
    return (await this.getToolOutputsFromCurrentSession()).at(-1) ?? null;
  }

  async hasToolOutputsInCurrentSession(): Promise<boolean> {
    return (await this.getToolOutputsFromCurrentSession()).length > 0;
  }

  async findDataByDatasetName(name: string): Promise<unknown> {
    const found = this.#outputs.find(({ data }) => data instanceof Object && !Array.isArray(data) && name in data);
    return found ? (found.data as Record<string, unknown>)[name] : null;
  }

  async clearAll(): Promise<void> {
    this.#outputs = [];
  }
}

const minute = 60_000;
const hour = 60 * minute;
const usualConfig = { maxConversations: 100, ttlMs: 2 * hour, cleanupProbability: 0.1, enableLogging: false };
type Config = typeof usualConfig;

/** A manager for each recent conversation. It tidies up at every use and logs nothing, whatever its config says. */
export class ConversationCache {
  readonly #config: Config;
  /** The one that was used last comes last. */
  readonly #conversations = new Map<string, { manager: ToolOutputManager; used: number }>();

  constructor(config: Partial<Config> = {}) {
    const given = Object.entries(config).filter(([, value]) => value != null);
    this.#config = { ...usualConfig, ...Object.fromEntries(given) };
  }

  async getToolOutputManager(id: string): Promise<ToolOutputManager> {
    const all = this.#conversations;
    const manager = all.get(id)?.manager ?? new ToolOutputManager();
    all.delete(id);
    for (const [other, { used }] of all) {
      if (all.size < this.#config.maxConversations && Date.now() - used <= this.#config.ttlMs) break;
      all.delete(other);
    }
    all.set(id, { manager, used: Date.now() });
    return manager;
  }

  async getStatus(): Promise<object> {
    const { maxConversations, ttlMs, cleanupProbability } = this.#config;
    const conversations = await Promise.all(
      Array.from(this.#conversations, async ([id, { manager, used }]) => ({
        id,
        ageMinutes: Math.round((Date.now() - used) / minute),
        hasCache: true,
        toolOutputCount: (await manager.getAllToolOutputs()).length,
      })),
    );
    const config = { maxConversations, ttlHours: ttlMs / hour, cleanupProbability };
    return { totalConversations: conversations.length, conversations, config };
  }

  getConfig(): Config {
    return { ...this.#config };
  }

  clearAll(): void {
    this.#conversations.clear();
  }
}
