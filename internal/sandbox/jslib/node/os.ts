// @module node:os
// A tool learns what kind of machine it is on. Its memory, load and addresses are hidden, and read as empty.
import { native, settings, uptime } from '../runtime';
import { process } from './process';

const { platform, arch, home, temp, hostname, cpus } = settings.machine;
const windows = platform === 'win32';
const types: Record<string, string> = { linux: 'Linux', darwin: 'Darwin', win32: 'Windows_NT', freebsd: 'FreeBSD' };
const machines: Record<string, string> = { x64: 'x86_64', arm64: platform === 'linux' ? 'aarch64' : 'arm64' };

const core = () => ({ model: 'unknown', speed: 0, times: { user: 0, nice: 0, sys: 0, idle: 0, irq: 0 } });

export default {
  EOL: windows ? '\r\n' : '\n',
  devNull: windows ? '\\\\.\\nul' : '/dev/null',
  constants: {
    ...native<() => { signals: Record<string, number>; errno: Record<string, number> }>('os.constants')(),
    priority: {
      PRIORITY_LOW: 19,
      PRIORITY_BELOW_NORMAL: 10,
      PRIORITY_NORMAL: 0,
      PRIORITY_ABOVE_NORMAL: -7,
      PRIORITY_HIGH: -14,
      PRIORITY_HIGHEST: -20,
    },
  },
  platform: (): string => platform,
  arch: (): string => arch,
  type: (): string => types[platform] ?? platform,
  machine: (): string => machines[arch] ?? arch,
  release: (): string => '0.0.0',
  version: (): string => '',
  endianness: (): string => 'LE',
  homedir: (): string => process.env[windows ? 'USERPROFILE' : 'HOME'] || home,
  tmpdir: (): string => process.env[windows ? 'TEMP' : 'TMPDIR']?.replace(/(?<=[^:])[\\/]$/, '') || temp,
  hostname: (): string => hostname,
  availableParallelism: (): number => cpus,
  cpus: () => Array.from({ length: cpus }, core),
  userInfo: () => ({ uid: -1, gid: -1, username: home.split(/[\\/]/).at(-1), homedir: home, shell: null }),
  uptime: (): number => uptime() / 1000,
  totalmem: (): number => 0,
  freemem: (): number => 0,
  loadavg: (): number[] => [0, 0, 0],
  networkInterfaces: (): object => ({}),
  getPriority: (): number => 0,
};
