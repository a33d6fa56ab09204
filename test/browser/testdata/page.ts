// Runs in every page before the console's own script, and tells the tests when and where they may act.

type Field = HTMLInputElement | HTMLTextAreaElement;

interface Axe {
  run(options: object): Promise<{
    violations: { id: string; impact: string; nodes: { target: string[]; failureSummary: string }[] }[];
  }>;
}

let awaited = 0;
let leaving = false;

function counted<A extends unknown[], R>(wait: (...args: A) => Promise<R>): (...args: A) => Promise<R> {
  return function (this: unknown, ...args) {
    awaited++;
    return wait.apply(this, args).finally(() => awaited--);
  };
}

// A streamed body is not counted, since tests act while it comes.
Object.assign(window, { fetch: counted(fetch) });
Response.prototype.text = counted(Response.prototype.text);

(Reflect.get(window, 'navigation') as EventTarget).addEventListener('navigate', (event) => {
  leaving ||= !(Reflect.get(event, 'destination') as { sameDocument: boolean }).sameDocument;
});
addEventListener('pageshow', (event) => {
  if (event.persisted) leaving = false;
});

/** A notice fades by the clock, so a slow test could miss it in the page. */
const notices: string[] = [];
new MutationObserver((changes) => {
  for (const { target, addedNodes } of changes) {
    if ((target as Element).id === 'notice') notices.push(...[...addedNodes].map((node) => node.textContent ?? ''));
  }
}).observe(document, { childList: true, subtree: true });

const shown = (selector: string): HTMLElement[] =>
  [...document.querySelectorAll<HTMLElement>(selector)].filter((element) => element.checkVisibility());

/** The console ignores a form that is still being sent, and a turn of the chat while another runs. */
function isBusy(form: HTMLFormElement | null): boolean {
  if (form && 'turn' in form.dataset) return document.querySelector('[aria-busy], [data-running]') !== null;
  return Boolean(form?.ariaBusy);
}

/** The selector that the next click or key is meant for, until that has arrived. */
let aimed = '';
let missed = false;

// The page can change between aiming and clicking. Input that misses then does nothing, and the test aims again.
for (const type of ['pointerdown', 'mousedown', 'mouseup', 'click', 'keydown']) {
  const guard = (event: Event): void => {
    if (!aimed) return;
    missed ||= !(event.target as Element).closest(aimed);
    if (missed) {
      event.preventDefault();
      event.stopImmediatePropagation();
    } else if (type === 'click' || type === 'keydown') aimed = '';
  };
  addEventListener(type, guard, { capture: true });
}

function focus(selector: string): Field | undefined {
  const [field] = shown(selector) as Field[];
  field?.focus();
  return document.activeElement === field ? field : undefined;
}

const probe = {
  notices,
  shown,

  /** Whether the page has loaded, has had its answers, and is not about to be left. */
  settled: (): boolean => document.readyState === 'complete' && !awaited && !leaving,

  /** Keeps this page from being taken for the one that is opened next. */
  leave(): boolean {
    leaving = true;
    return true;
  },

  arrived: (): boolean => !aimed,

  /** Brings an element into view, and gives a point where a click reaches it. */
  aim(selector: string): number[] | undefined {
    const [element] = shown(selector);
    if (!element || element.matches(':disabled')) return undefined;
    if (element instanceof HTMLButtonElement && element.type === 'submit' && isBusy(element.form)) return undefined;
    for (const block of ['nearest', 'center'] as const) {
      element.scrollIntoView({ block });
      const [box] = element.getClientRects();
      const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
      if (!element.contains(document.elementFromPoint(x, y))) continue;
      [aimed, missed] = [selector, false];
      return [x, y];
    }
    return undefined;
  },

  aimKey(selector: string): boolean {
    const field = focus(selector);
    if (!field || isBusy(field.form)) return false;
    [aimed, missed] = [selector, false];
    return true;
  },

  /** Types in one step, which no refresh can come between. */
  type(selector: string, text: string, append: boolean): boolean {
    const field = focus(selector);
    if (append) field?.setSelectionRange(field.value.length, field.value.length);
    else field?.select();
    return field !== undefined && document.execCommand('insertText', false, text);
  },

  choose(selector: string, label: string): boolean {
    const [select] = shown(selector) as HTMLSelectElement[];
    const option = [...(select?.options ?? [])].find(({ value, text }) => label === value || label === text);
    if (!option) return false;
    option.selected = true;
    for (const type of ['input', 'change']) select.dispatchEvent(new Event(type, { bubbles: true }));
    return true;
  },

  /** Gives a line for each serious fault. Without a list of rules, all of axe's apply. */
  async faults(rules: string[] | null): Promise<string> {
    const axe: Axe | undefined = Reflect.get(window, 'axe');
    const result = await axe?.run({ resultTypes: ['violations'], preload: false, runOnly: rules ?? undefined });
    const faults = (result?.violations ?? [])
      .filter(({ impact }) => impact === 'serious' || impact === 'critical')
      .flatMap(({ id, nodes }) => nodes.map((node) => `${id} at ${node.target}: ${node.failureSummary}`));
    for (const part of shown('html, #scroller, :popover-open')) {
      if (part.scrollWidth > part.clientWidth) faults.push(`${part.id || 'the page'} is wider than its window`);
    }
    return faults.join('\n');
  },
};

Object.assign(window, { probe });
