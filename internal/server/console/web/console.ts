// The server renders all HTML. This script sends forms, and puts what comes back in its place.

interface Patch {
  html?: string;
  status: string;
  ended?: boolean;
}

type Control = HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement;

const byId = (id: string): HTMLElement | null => document.getElementById(id);
const parse = (html: string): Document => new DOMParser().parseFromString(html, 'text/html');

/** Replaces an element, and keeps what the person had opened, typed or focused in it. */
function replace(old: Element, next: Element): void {
  const focused = document.activeElement;
  for (const details of old.querySelectorAll('details[id][open]')) {
    next.querySelector(`#${CSS.escape(details.id)}`)?.setAttribute('open', '');
  }
  old.replaceWith(next);
  for (const control of old.querySelectorAll<Control>('input[name], textarea[name], select[name]')) {
    const successor = next.querySelector<Control>(`[name="${CSS.escape(control.name)}"]`);
    if (successor) successor.value = control.value;
    if (control === focused) successor?.focus();
  }
}

let refreshes = 0;
let streaming = false;

/** Renders the page again, and takes over those of its live parts that have changed. */
async function refresh(): Promise<void> {
  const mine = ++refreshes;
  // With the server away, the page stays as it is.
  const html = await fetch(location.href).then(
    (response) => (response.ok || response.status === 404 ? response.text() : ''),
    () => '',
  );
  if (mine !== refreshes || streaming) return;
  keepingToTheEnd(() => {
    for (const next of parse(html).querySelectorAll('[data-live]')) {
      const old = byId(next.id);
      if (old && !old.isEqualNode(next)) replace(old, next);
    }
  });
  followTurnElsewhere();
}

function followTurnElsewhere(): void {
  if (document.querySelector('[data-running]')) setTimeout(refresh, 1000);
}

/** Follows a growing conversation, unless the person has scrolled up to read. */
function keepingToTheEnd(change: () => void): void {
  const view = byId('scroller');
  const following = view && view.scrollHeight - view.scrollTop - view.clientHeight < 80;
  change();
  if (following) view.scrollTop = view.scrollHeight;
}

async function* patches(body: ReadableStream<Uint8Array<ArrayBuffer>>): AsyncGenerator<Patch> {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let partial = '';
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = chunk.value.split('\n');
    lines[0] = partial + lines[0];
    partial = lines.pop() ?? '';
    yield* lines.map((line): Patch => JSON.parse(line));
  }
}

async function showTurn(form: HTMLFormElement, body: ReadableStream<Uint8Array<ArrayBuffer>>): Promise<void> {
  const [transcript, status, view] = [byId('transcript'), byId('status'), byId('scroller')];
  if (!transcript || !status || !view) return;
  history.replaceState(null, '', form.action);
  form.reset();
  byId('welcome')?.remove();
  transcript.toggleAttribute('data-running', true);
  view.scrollTop = view.scrollHeight;
  let last: Patch | undefined;
  streaming = true;
  try {
    for await (last of patches(body)) {
      if (status.textContent !== last.status) status.textContent = last.status;
      const next = parse(last.html ?? '').body.firstElementChild;
      const old = next && byId(next.id);
      if (next) keepingToTheEnd(() => (old ? replace(old, next) : transcript.append(next)));
    }
  } finally {
    streaming = false;
    if (!last?.ended) status.textContent = 'The answer broke off. You can go on from here.';
    transcript.removeAttribute('data-running');
    await refresh();
    if (document.activeElement === document.body || document.activeElement?.id === 'stop') {
      document.querySelector<HTMLElement>('#composer textarea')?.focus();
    }
  }
}

function complain(form: HTMLFormElement, message: string): void {
  const note = Object.assign(document.createElement('p'), { className: 'note bad lines complaint', role: 'alert' });
  note.textContent = message.trim();
  form.append(note);
  note.scrollIntoView({ block: 'nearest' });
}

async function send(form: HTMLFormElement, submitter: HTMLElement | null): Promise<void> {
  const data = new FormData(form, submitter);
  const body = form.enctype === 'multipart/form-data' ? data : new URLSearchParams([...data] as string[][]);
  const response = await fetch(form.action, { method: 'POST', body });
  const next = response.headers.get('Location');
  const target = byId(form.dataset.into ?? '');
  if (!response.ok) {
    complain(form, await response.text());
  } else if (next) {
    // To replace an address that differs only in its fragment would load nothing.
    if (new URL(next, location.href).href === location.href.split('#')[0]) location.reload();
    else location.assign(next);
  } else if (target) {
    target.replaceChildren(...parse(await response.text()).body.childNodes);
    if (!target.contains(document.activeElement) && !form.isConnected) target.focus();
    target.scrollIntoView({ block: 'nearest' });
    await refresh();
  } else if ('turn' in form.dataset && response.body) {
    await showTurn(form, response.body);
  }
}

document.addEventListener('submit', async (event) => {
  const form = event.target as HTMLFormElement;
  if (form.method !== 'post') return;
  event.preventDefault();
  if (form.ariaBusy || ('turn' in form.dataset && streaming)) return;
  if (form.dataset.confirm && !confirm(form.dataset.confirm)) return;
  for (const note of document.querySelectorAll('.complaint')) note.remove();
  form.ariaBusy = 'true';
  try {
    await send(form, event.submitter);
  } catch {
    complain(form, 'The connection to the server was lost.');
  } finally {
    form.ariaBusy = null;
  }
});

document.addEventListener('keydown', (event) => {
  const area = event.target;
  if (event.key !== 'Enter' || event.shiftKey || event.isComposing || !(area instanceof HTMLTextAreaElement)) return;
  if ('enter' in area.dataset || event.ctrlKey || event.metaKey) {
    event.preventDefault();
    area.form?.requestSubmit();
  }
});

document.querySelector<HTMLInputElement>('[data-search] input')?.addEventListener('input', function () {
  history.replaceState(null, '', `?${new URLSearchParams({ [this.name]: this.value })}`);
  void refresh();
});

/** Listens only while the tab is visible, since a browser has few connections for each server. */
function watchTools(): void {
  let changes: EventSource | undefined;
  const follow = (): void => {
    changes?.close();
    if (document.hidden) return;
    changes = new EventSource('/console/changes');
    changes.onmessage = refresh;
  };
  document.addEventListener('visibilitychange', follow);
  follow();
}

function signInByLink(form: HTMLFormElement): void {
  const token = location.hash.slice(1);
  if (!token || location.pathname !== '/console/signin') return;
  history.replaceState(null, '', location.pathname);
  (form.elements.namedItem('token') as HTMLInputElement).value = token;
  if (!byId('already')) form.requestSubmit();
}

const signIn = document.forms.namedItem('signin');
if (signIn) {
  signInByLink(signIn);
  addEventListener('hashchange', () => signInByLink(signIn));
}
if (document.querySelector('[data-watch]')) watchTools();
byId('scroller')?.scrollTo(0, byId('no-model') && !document.querySelector('.asked') ? 0 : 1e9);
followTurnElsewhere();
