import { currentCall, notify, settings } from '../../runtime';

const withheld = new Set(settings.withheld);
const reported = new WeakMap<object, Set<string>>();

function report(name: string): void {
  const reader = currentCall() ?? withheld;
  const names = reported.get(reader) ?? new Set();
  if (names.has(name)) return;
  reported.set(reader, names.add(name));
  notify('env.withheld', { name });
}

/** The granted variables. What a tool writes here stays in its worker. */
export const env = new Proxy<Record<string, string | undefined>>(
  { ...settings.env },
  {
    get(values, name: string) {
      const value = values[name];
      if (value === undefined && withheld.has(name)) report(name);
      return value;
    },
    set: (values, name, value) => Reflect.set(values, name, `${value}`),
    defineProperty: (values, name, { value }) => Reflect.set(values, name, `${value}`),
  },
);
