/** Stands in for a part of Vitest that the sandbox lacks. */
export function unsupported(name: string, advice: string): () => never {
  return () => {
    throw Object.assign(new Error(`${name} is not supported by toolrack test. ${advice}`), {
      code: 'ERR_NOT_SUPPORTED',
    });
  };
}
