import { execa, execaSync } from 'execa';

export default async () => {
  const { stdout } = await execa('tr', ['a-z', 'A-Z'], { input: 'quiet' });
  return [stdout, execaSync('echo', ['a b']).stdout, await execa('false').catch((e) => e.exitCode)];
};
