import fs from 'fs-extra';

export default async () => {
  await fs.outputJson('out/a/b.json', { n: 1 });
  await fs.copy('out/a', 'out/c');
  await fs.move('out/c/b.json', 'out/d.json');
  const read = await fs.readJson('out/d.json');
  await fs.emptyDir('out');
  return [read, await fs.pathExists('out/a')];
};
