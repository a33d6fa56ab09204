import { aiSdk } from './ai-sdk';
import { aikit } from './aikit';
import { langchain } from './langchain';
import { mastra } from './mastra';
import { octopus } from './octopus';
import { openAiAgents } from './openai-agents';
import { openAssistant } from './openassistant';
import { openCode } from './opencode';
import { packedOver } from './packed';
import type { Style } from './style';
import { toolrack } from './toolrack';
import { twinit } from './twinit';

/** The first that recognises a value defines it, so those that go by a mark stand before those that go by shape. */
const written: Style<never>[] = [
  toolrack,
  aikit,
  octopus,
  twinit,
  langchain,
  mastra,
  openAiAgents,
  openAssistant,
  aiSdk,
  openCode,
];

export const packed = packedOver(written);

export const styles: Style<never>[] = [packed, ...written];
