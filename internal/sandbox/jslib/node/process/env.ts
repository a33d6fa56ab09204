import { currentCall, notify, settings } from '../../runtime';

const withheld = new Set(settings.withheld);
const reported = new WeakMap<object, Set<string>>();

function report(name: string): void {
  const reader = currentCall() ?? withheld;
  const reads = reported.get(reader) ?? new Set();
  // The host tells a package's reads from the tool's own by the stack.
  const { stack } = new Error();
  if (reads.has(name + stack)) return;
  reported.set(reader, reads.add(name + stack));
  notify('env.withheld', { name, stack });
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
