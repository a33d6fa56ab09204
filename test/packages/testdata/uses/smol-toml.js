import { parse, stringify } from 'smol-toml';

export default () => {
  const settings = parse('when = 2024-01-02T03:04:05Z\n[[a]]\nb = [1, 2.5]');
  return [settings, stringify(settings)];
};
