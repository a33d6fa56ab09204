// The input of a tool. The server turns it from a form into JSON and back, and adds and removes the items of lists.

import { byId, parse } from './dom.ts';
import { draftKey } from './drafts.ts';
import { clearComplaints, complain, connectionLost } from './forms.ts';
import { replace } from './live.ts';
import { stored } from './session.ts';

const fieldsOf = (form: HTMLFormElement): URLSearchParams => new URLSearchParams([...new FormData(form)] as string[][]);

/** Other drafts are put back into the controls that a page comes with. This one also says which controls there are. */
const keyOf = (form: HTMLFormElement): string => `${draftKey(form)} whole`;

function keep(form: HTMLFormElement): void {
  stored((storage) => storage.setItem(keyOf(form), String(fieldsOf(form))));
}

async function render(form: HTMLFormElement, body: URLSearchParams): Promise<HTMLElement | null> {
  try {
    const response = await fetch(`${form.getAttribute('action')}/input`, { method: 'POST', body });
    const text = await response.text();
    if (response.ok) return parse(text).getElementById('arguments');
    complain(byId('arguments') ?? form, text);
  } catch {
    complain(byId('arguments') ?? form, connectionLost);
  }
  return null;
}

/** Shows other controls. Nothing can be typed or run meanwhile, since the answer would not have it. */
async function change(form: HTMLFormElement, body: URLSearchParams): Promise<void> {
  clearComplaints();
  form.inert = true;
  const next = await render(form, body);
  form.inert = false;
  if (!next) return;
  byId('arguments')?.replaceWith(next);
  keep(form);
}

async function press(form: HTMLFormElement, button: HTMLButtonElement): Promise<void> {
  const body = fieldsOf(form);
  body.set(button.name, button.value);
  await change(form, body);
  const list = CSS.escape(button.name === 'remove' ? button.value.replace(/\[\d+\]$/, '') : button.value);
  const add = form.querySelector<HTMLElement>(`[name=add][value="${list}"]`);
  const added = button.name === 'add' ? add?.parentElement?.previousElementSibling : null;
  (byId(button.id) ?? added?.querySelector<HTMLElement>('textarea, select') ?? add)?.focus();
}

/** Marks the fields that a message such as "a.b: is required; c[0]: expected a number" names. */
export function markFaults(message: string): void {
  for (const note of document.querySelectorAll('.fault')) note.remove();
  for (const marked of document.querySelectorAll('#arguments [aria-invalid]')) {
    marked.removeAttribute('aria-invalid');
    marked.removeAttribute('aria-describedby');
  }
  const controls = [...document.querySelectorAll<HTMLElement>('#arguments [data-path]')];
  for (const [index, fault] of message.split('; ').entries()) {
    // Of the controls that hold the place, the innermost comes last.
    const control = controls.findLast(({ dataset }) => [':', '.', '['].some((c) => fault.startsWith(dataset.path + c)));
    if (!control) continue;
    const note = Object.assign(document.createElement('p'), { className: 'fault', id: `fault-${index}` });
    const own = `${control.dataset.path}: `;
    note.textContent = fault.startsWith(own) ? fault.slice(own.length) : fault;
    control.append(note);
    const entry = control.querySelector(':scope > label > .entry');
    entry?.setAttribute('aria-invalid', 'true');
    entry?.setAttribute('aria-describedby', note.id);
  }
}

function start(form: HTMLFormElement): void {
  let schema = byId('about')?.dataset.schema;
  let draft = stored((storage) => storage.getItem(keyOf(form)));
  const restore = (): void => {
    if (!schema || !draft) return;
    void change(form, new URLSearchParams(draft));
    draft = null;
  };
  restore();

  form.addEventListener('input', (event) => event.isTrusted && keep(form));
  form.addEventListener('click', (event) => {
    const button = (event.target as Element).closest<HTMLButtonElement>('[data-edit]');
    if (button) void press(form, button);
  });
  document.addEventListener('refreshed', async () => {
    const now = byId('about')?.dataset.schema;
    if (!now || now === schema) return;
    schema = now;
    if (draft) return restore();
    const [next, old] = [await render(form, fieldsOf(form)), byId('arguments')];
    if (next && old) replace(old, next);
  });
}

const form = document.forms.namedItem('try');
if (form) start(form);
