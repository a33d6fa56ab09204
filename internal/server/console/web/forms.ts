// Sends each form that posts, unless a listener of its own has prevented that, and puts what comes back in its place.

import { announce, byId, parse } from './dom.ts';
import { keepDraft, typedIn } from './drafts.ts';
import { refresh } from './live.ts';

export const connectionLost = 'The connection to the server was lost.';

export function complain(form: HTMLElement, message: string): HTMLElement {
  const note = Object.assign(document.createElement('p'), { className: 'note bad lines complaint', role: 'alert' });
  note.textContent = message.trim();
  form.append(note);
  note.scrollIntoView({ block: 'nearest' });
  return note;
}

export function clearComplaints(): void {
  for (const note of document.querySelectorAll('.complaint')) note.remove();
}

/** Asks the question in `data-confirm` of the button or the form, if there is one. */
export function confirmed(form: HTMLFormElement, submitter: HTMLElement | null): boolean {
  const question = submitter?.dataset.confirm ?? form.dataset.confirm;
  return !question || confirm(question);
}

/** Gives each piece of a streamed answer as soon as it is whole. */
export async function* pieces(body: ReadableStream<Uint8Array<ArrayBuffer>>, end: string): AsyncGenerator<string> {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = '';
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const parts = (rest + chunk.value).split(end);
    rest = parts.pop() ?? '';
    yield* parts;
  }
  if (rest) yield rest;
}

export function post(form: HTMLFormElement, submitter: HTMLElement | null, signal?: AbortSignal): Promise<Response> {
  const data = new FormData(form, submitter);
  const body = form.enctype === 'multipart/form-data' ? data : new URLSearchParams([...data] as string[][]);
  const address = submitter?.getAttribute('formaction') ?? form.getAttribute('action') ?? '';
  return fetch(address, { method: 'POST', body, signal });
}

function open(address: string): void {
  const next = new URL(address, location.href);
  // To go to an address that differs only in its fragment would load nothing.
  if (next.href.split('#')[0] !== location.href.split('#')[0]) {
    location.assign(next);
    return;
  }
  history.replaceState(null, '', next);
  location.reload();
}

async function send(form: HTMLFormElement, submitter: HTMLElement | null): Promise<void> {
  const sent = typedIn(form);
  const response = await post(form, submitter);
  const next = response.headers.get('Location');
  const target = byId(form.dataset.into ?? '');
  if (!response.ok) {
    const note = complain(form, await response.text());
    // A conflict means that the page is behind, and catching up may take the form away.
    if (response.status === 409) void refresh().then(() => note.isConnected || announce(note.textContent));
  } else if (next) {
    keepDraft(form, sent);
    form.dispatchEvent(new Event('sent'));
    open(next);
  } else if (target) {
    target.replaceChildren(...parse(await response.text()).body.childNodes);
    if (!target.contains(document.activeElement) && !form.isConnected) target.focus();
    target.scrollIntoView({ block: 'nearest' });
    await refresh();
  } else {
    keepDraft(form, sent);
    form.closest<HTMLElement>(':popover-open')?.hidePopover();
    await refresh();
  }
}

document.addEventListener('submit', async (event) => {
  const form = event.target as HTMLFormElement;
  if (form.getAttribute('method') !== 'post' || event.defaultPrevented) return;
  event.preventDefault();
  if (form.ariaBusy || !confirmed(form, event.submitter)) return;
  clearComplaints();
  form.ariaBusy = 'true';
  try {
    await send(form, event.submitter);
  } catch {
    complain(form, connectionLost);
  } finally {
    form.ariaBusy = null;
  }
});

// The first click of two may have been answered already, or have put another button under the pointer.
document.addEventListener(
  'click',
  (event) => {
    const button = (event.target as Element).closest('button');
    if (event.detail > 1 && button?.form && button.type === 'submit') event.preventDefault();
  },
  { capture: true },
);

document.addEventListener('keydown', (event) => {
  const area = event.target;
  if (event.key !== 'Enter' || event.shiftKey || event.isComposing || !(area instanceof HTMLTextAreaElement)) return;
  if ('enter' in area.dataset || event.ctrlKey || event.metaKey) {
    event.preventDefault();
    if (!event.repeat) area.form?.requestSubmit();
  }
});
