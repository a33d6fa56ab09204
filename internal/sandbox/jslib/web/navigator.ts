// @globals navigator Navigator
import { settings } from '../runtime';
import { defineInterfaces } from './idl/conventions';

export class Navigator {
  /** Packages choose their code for Node by this. */
  get userAgent(): string {
    return 'Node.js/22';
  }
  get hardwareConcurrency(): number {
    return settings.machine.cpus;
  }
  get language(): string {
    return 'en-US';
  }
  get languages(): string[] {
    return [this.language];
  }
  get platform(): string {
    const { platform, arch } = settings.machine;
    if (platform === 'darwin') return 'MacIntel';
    return platform === 'win32' ? 'Win32' : `Linux ${{ x64: 'x86_64', arm64: 'aarch64' }[arch] ?? arch}`;
  }
}

defineInterfaces({ Navigator });
export const navigator = new Navigator();
