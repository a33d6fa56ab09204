// Go holds the state of a running hash, cipher or compressor, and JavaScript has a number for it.
import { native } from '../../runtime';

export const release = native<(handle: number) => void>('handle.release');

const abandoned = new FinalizationRegistry(release);

/** Has a handle released, at the latest, when its owner is collected. */
export function ownedBy(owner: object, handle: number): number {
  abandoned.register(owner, handle);
  return handle;
}
