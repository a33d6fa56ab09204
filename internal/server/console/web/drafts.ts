// What a person has typed and not sent is kept for as long as the browser's tab, and only in the browser.

import { stored } from './session.ts';

type Control = HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement;

/** What differs from the way the server rendered it, by the keys of {@link controlsOf}. */
export type Typed = Record<string, string | boolean>;

const isTick = (control: Control): control is HTMLInputElement => ['checkbox', 'radio'].includes(control.type);
const isSecret = (control: Control): boolean => control.type === 'password' || control.matches('.masked');
const nameOf = (form: HTMLFormElement | null): string => form?.getAttribute('id') ?? form?.getAttribute('action') ?? '';

/** Gives each control a key that it also has when the page is rendered again. */
export function controlsOf(root: Element): Map<string, Control> {
  const controls = new Map<string, Control>();
  for (const control of root.querySelectorAll<Control>(':is(input, textarea, select)[name]')) {
    if (control.matches('[type=hidden], [type=file], [readonly]')) continue;
    let key = `${root instanceof HTMLFormElement ? '' : nameOf(control.form)} ${control.name}`;
    if (isTick(control)) key += ` ${control.value}`;
    while (controls.has(key)) key += '+';
    controls.set(key, control);
  }
  return controls;
}

function initial(control: Control): string | undefined {
  if (!(control instanceof HTMLSelectElement)) return control.defaultValue;
  return ([...control.options].find((option) => option.defaultSelected) ?? control.options[0])?.value;
}

export function typedIn(root: Element, leaveOut?: (control: Control) => boolean): Typed {
  const typed: Typed = {};
  for (const [key, control] of controlsOf(root)) {
    if (leaveOut?.(control)) continue;
    if (isTick(control)) {
      if (control.checked !== control.defaultChecked) typed[key] = control.checked;
    } else if (control.value !== initial(control)) typed[key] = control.value;
  }
  return typed;
}

/** Puts back what was typed, and returns the controls that took it. */
export function retype(root: Element, typed: Typed): Control[] {
  const changed: Control[] = [];
  for (const [key, control] of controlsOf(root)) {
    const value = typed[key];
    if (value === undefined) continue;
    if (control instanceof HTMLSelectElement && ![...control.options].some((o) => o.value === value)) continue;
    if (isTick(control)) control.checked = value === true;
    else control.value = String(value);
    changed.push(control);
  }
  return changed;
}

/** A draft belongs to a page, or to what the form names in `data-draft`. */
export function draftKey(form: HTMLFormElement): string {
  const query = [...new URLSearchParams(location.search)].filter(([name, value]) => value && name !== 'saved');
  return JSON.stringify([form.dataset.draft ?? [location.pathname, query], nameOf(form)]);
}

/** Keeps what is typed in a form, apart from what has been sent. */
export function keepDraft(form: HTMLFormElement, sent: Typed = {}): void {
  // What the browser itself remembers, Back would give to whoever signs in next.
  form.autocomplete = 'off';
  const unsent = Object.entries(typedIn(form, isSecret)).filter(([key, value]) => sent[key] !== value);
  stored((storage) => {
    storage.removeItem(draftKey(form));
    if (unsent.length) storage.setItem(draftKey(form), JSON.stringify(Object.fromEntries(unsent)));
  });
}

export function restoreDrafts(): void {
  for (const form of document.querySelectorAll<HTMLFormElement>('form[method=post]')) {
    const draft = stored((storage): Typed => JSON.parse(storage.getItem(draftKey(form)) ?? '{}'));
    for (const control of retype(form, draft ?? {})) {
      // What is folded away would be sent unseen.
      control.closest('details')?.setAttribute('open', '');
      control.dispatchEvent(new Event('input', { bubbles: true }));
    }
  }
}

document.addEventListener('input', (event) => {
  const form = (event.target as Control).form;
  if (form?.getAttribute('method') === 'post') keepDraft(form);
});

document.addEventListener('reset', (event) => {
  const form = event.target as HTMLFormElement;
  keepDraft(form, typedIn(form));
});

// The other modules listen for input by then.
queueMicrotask(restoreDrafts);
