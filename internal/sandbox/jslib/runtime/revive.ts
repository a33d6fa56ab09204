// Makes the values that JSON lacks, where the host found that the schema asks for them.

/** What a value becomes, with the digits of a bigint, or else with what its children become. */
export type Revival = ['bigint', string] | ['date' | 'set' | 'map' | '', Record<string, Revival>];

export function revive(value: unknown, [type, detail]: Revival): unknown {
  if (type === 'bigint') return BigInt(detail);
  if (type === 'date') return new Date(value as string);
  const holder = value as Record<string, unknown>;
  for (const key of Object.keys(detail)) holder[key] = revive(holder[key], detail[key]);
  if (type === 'set') return new Set(value as unknown[]);
  if (type !== 'map') return value;
  if (!Array.isArray(value)) return new Map(Object.entries(holder));
  return value.every((pair) => Array.isArray(pair) && pair.length === 2) ? new Map(value) : value;
}
