import { defineTool } from 'toolrack';

const abuses: Record<string, () => void> = {
  spin() {
    for (;;);
  },
  fill() {
    for (const kept: number[][] = []; ; ) kept.push(new Array(100_000).fill(1));
  },
  flood() {
    for (const line = 'x'.repeat(1000); ; ) console.log(line);
  },
};

export default defineTool({
  description: 'Takes all that it can get.',
  input: { type: 'object', properties: { text: { enum: Object.keys(abuses) } } },
  execute: ({ text }) => abuses[String(text)]?.(),
});
