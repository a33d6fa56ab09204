// Time zones: their offsets, from Go's database, and their names, from CLDR.
import { native, settings } from '../../runtime';
import { type Chosen, cldr, type Data, fillText, type Numerals } from '../intl-locale';

/** A stretch of time in which a zone's clocks do not change. All is in milliseconds. */
export type Period = [offset: number, from: number, until: number, summer: boolean];

const periodOf = native<(zone: string, time: number) => Period | undefined>('intl.zone');

interface Entry {
  /** CLDR's name, which for a renamed city is the old one. */
  name: string;
  /** The country, if the zone has one. */
  region?: string;
}

let entries: Map<string, Entry> | undefined;

/** CLDR's zones, by each of their names in lower case. */
function known(): Map<string, Entry> {
  entries ??= new Map(
    Object.entries<Data>(cldr('bcp47/bcp47/timezone').keyword.u.tz).flatMap(([key, { _alias, _region }]) => {
      const names: string[] = key[0] === '_' || key === 'unk' || !_alias ? [] : _alias.split(' ');
      const entry = {
        name: names[0],
        region: /^Etc\//.test(names[0]) ? undefined : (_region ?? key.slice(0, 2).toUpperCase()),
      };
      return names.map((name) => [name.toLowerCase(), entry]);
    }),
  );
  return entries;
}

export const zoneNames = (): string[] =>
  [...new Set(known().values())].filter((zone) => zone.region && zone.name.includes('/')).map((zone) => zone.name);

const twoDigits = (n: number): string => `${n}`.padStart(2, '0');
const offsetName = (minutes: number): string =>
  `${minutes < 0 ? '-' : '+'}${twoDigits(Math.trunc(Math.abs(minutes) / 60))}:${twoDigits(Math.abs(minutes) % 60)}`;

export class Zone {
  readonly #name: string;
  #period: Period;

  /** With no name, it is the machine's. */
  constructor(name: string | undefined) {
    const given = name ?? settings.machine.timeZone;
    const offset = /^([+-])([01]\d|2[0-3])(?::?([0-5]\d))?$/.exec(given);
    if (offset) {
      const minutes = (Number(offset[2]) * 60 + Number(offset[3] ?? 0)) * Number(`${offset[1]}1`);
      this.#name = offsetName(minutes);
      this.#period = [minutes * 60_000, -Infinity, Infinity, false];
      return;
    }
    this.#period = [0, 0, 0, false];
    const exists = /^(?!Local$|Factory$)[A-Z][\w+/-]{1,60}$/.test(given) && periodOf(given, 0) !== undefined;
    const found = exists ? given : name === undefined ? 'Local' : known().get(given.toLowerCase())?.name;
    if (found === undefined) throw new RangeError(`Invalid time zone specified: ${name}`);
    this.#name = found;
  }

  at(time: number): Period {
    if (!(time >= this.#period[1] && time < this.#period[2])) this.#period = periodOf(this.#name, time) as Period;
    return this.#period;
  }

  get entry(): Entry {
    const name = this.#name;
    if (name === 'Local') {
      const minutes = this.at(Date.now())[0] / 60_000;
      return { name: minutes === 0 ? 'Etc/UTC' : offsetName(minutes) };
    }
    if (/^(Etc\/)?UTC$/.test(name)) return { name: 'Etc/UTC' };
    return (/^[+-]/.test(name) ? undefined : known().get(name.toLowerCase())) ?? { name };
  }

  /** The name for `resolvedOptions`. */
  get id(): string {
    return this.entry.name.replace(/^Etc\/(UTC|GMT)$/, 'UTC');
  }
}

const descend = (tree: Data, name: string): Data => name.split('/').reduce((node, key) => node?.[key], tree);
const halfYear = 184 * 86_400_000;

/** Returns what writes a zone's name for a token such as `zzzz`. */
export function zoneWriter(zone: Zone, token: string, chosen: Chosen, numerals: Numerals): (time: number) => string {
  const { timeZoneNames: names } = cldr(`dates-full/main/${chosen.folder}/timeZoneNames`).dates;
  const width = token.length === 4 ? 'long' : 'short';

  const byOffset = (time: number): string => {
    const offset = zone.at(time)[0] / 1000;
    const [hours, minutes, seconds] = [3600, 60, 1].map((size) => Math.trunc(Math.abs(offset) / size) % 60);
    const [, sign, separator = '', end] = /^(.*?)H+(.*?)mm(.*)$/.exec(
      names.hourFormat.split(';')[offset < 0 ? 1 : 0],
    ) as string[];
    const rest = seconds ? [minutes, seconds] : minutes || width === 'long' ? [minutes] : [];
    const digits = [width === 'long' ? twoDigits(hours) : hours, ...rest.map(twoDigits)].join(separator);
    return fillText(names.gmtFormat, sign + numerals.write(digits) + (rest.length > 0 ? end : ''));
  };
  if (token[0] === 'O') return byOffset;

  const { name, region } = zone.entry;
  const own = descend(names.zone, name);
  const { metaZones } = cldr('core/supplemental/metaZones');
  const instant = (text: string): number => Date.parse(`${text.replace(' ', 'T')}Z`);
  const history: Data[] = (descend(metaZones.metazoneInfo.timezone, name) ?? []).map(({ usesMetazone: use }: Data) => ({
    names: names.metazone?.[use._mzone]?.[width],
    from: use._from ? instant(use._from) : 0,
    until: use._to ? instant(use._to) : Infinity,
  }));
  const named = (time: number, kind: string): string | undefined => {
    const text = own?.[width]?.[kind] ?? history.find(({ from, until }) => time >= from && time < until)?.names?.[kind];
    return text === '∅∅∅' ? undefined : text;
  };
  if (token[0] === 'z') return (time) => named(time, zone.at(time)[3] ? 'daylight' : 'standard') ?? byOffset(time);

  const place = (country: string): string => {
    const alone = new Set([...known().values()].filter((other) => other.region === country)).size === 1;
    if (alone || cldr('core/supplemental/primaryZones').primaryZones[country] === name) {
      return (
        cldr(`localenames-full/main/${chosen.folder}/territories`).localeDisplayNames.territories[country] ?? country
      );
    }
    return own?.exemplarCity ?? name.slice(name.lastIndexOf('/') + 1).replaceAll('_', ' ');
  };
  return (time) => {
    const [, from, until, summer] = zone.at(time);
    const changes =
      summer || (time - from < halfYear && zone.at(from - 1)[3]) || (until - time < halfYear && zone.at(until)[3]);
    const text = region && ((changes ? undefined : named(time, 'standard')) ?? named(time, 'generic'));
    return text ?? (region ? fillText(names.regionFormat, place(region)) : byOffset(time));
  };
}
