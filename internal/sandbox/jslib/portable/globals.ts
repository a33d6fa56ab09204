// What a packed tool has as globals under Node.
export { Bun } from './bun';
