/** What the host tells a worker before anything is loaded. */
export interface Settings {
  /** The project's folder. */
  dir: string;
  /** The root of the git repository that the project is in, or else its folder. */
  worktree: string;
  /** Facts about the machine, named as Node names them. */
  machine: {
    platform: string;
    arch: string;
    home: string;
    temp: string;
    hostname: string;
    cpus: number;
    timeZone: string;
  };
  /** The variables that are granted, and the placeholders of secrets. */
  env: Record<string, string>;
  /** The names that `.env` sets and no grant allows. Reading one is reported. */
  withheld: string[];
  context: Record<string, unknown>;
  /** The paths, in a context, of the Go functions that tools may call. */
  services: string[];
}

export const settings = {} as Settings;
