// The chat page: sends a turn, and shows the answer as it is streamed.

import { byId, parse } from './dom.ts';
import { keepDraft } from './drafts.ts';
import { clearComplaints, complain, confirmed, connectionLost, post } from './forms.ts';
import { outdate, refresh, replace } from './live.ts';

interface Patch {
  html?: string;
  status: string;
  ended?: boolean;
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

function startChat(composer: HTMLFormElement, scroller: HTMLElement, status: HTMLElement): void {
  const message = composer.elements.namedItem('text') as HTMLTextAreaElement;
  const transcript = (): HTMLElement => byId('transcript') as HTMLElement;
  let busy = false;
  let following = !byId('no-model') || document.querySelector('.asked') !== null;
  let poll: number | undefined;

  /** Follows a growing conversation, unless the person has scrolled up to read. */
  function follow(): void {
    if (following) scroller.scrollTop = scroller.scrollHeight;
  }

  function followTurnElsewhere(): void {
    clearTimeout(poll);
    if (!busy && 'running' in transcript().dataset)
      poll = window.setTimeout(() => refresh().then(followTurnElsewhere), 1000);
  }

  async function showTurn(body: ReadableStream<Uint8Array<ArrayBuffer>>): Promise<void> {
    const view = transcript();
    byId('welcome')?.remove();
    view.ariaBusy = 'true';
    view.toggleAttribute('data-running', true);
    following = true;
    let last: Patch | undefined;
    try {
      for await (last of patches(body)) {
        if (status.textContent !== last.status) status.textContent = last.status;
        const next = parse(last.html ?? '').body.firstElementChild;
        const old = next && byId(next.id);
        if (old) replace(old, next);
        else if (next) view.append(next);
        follow();
      }
    } finally {
      if (!last?.ended) status.textContent = 'The answer broke off. You can go on from here.';
      view.ariaBusy = null;
      view.removeAttribute('data-running');
      outdate(view);
      await refresh();
      if (document.activeElement === document.body || document.activeElement?.id === 'stop') message.focus();
    }
  }

  async function takeTurn(form: HTMLFormElement, submitter: HTMLElement | null): Promise<void> {
    const sent = form === composer ? message.value : '';
    const response = await post(form, submitter);
    if (!response.ok || !response.body) {
      complain(form, await response.text());
      await refresh();
      return;
    }
    // More may have been typed while the message was on its way.
    if (message.value.startsWith(sent)) message.value = message.value.slice(sent.length);
    keepDraft(composer);
    history.replaceState(null, '', composer.action);
    await showTurn(response.body);
  }

  byId('main')?.addEventListener('submit', async (event) => {
    const form = event.target as HTMLFormElement;
    if (!('turn' in form.dataset)) return;
    event.preventDefault();
    if (busy || !confirmed(form, event.submitter)) return;
    clearComplaints();
    busy = true;
    form.ariaBusy = 'true';
    await takeTurn(form, event.submitter).catch(() => complain(form, connectionLost));
    form.ariaBusy = null;
    busy = false;
    followTurnElsewhere();
  });
  scroller.addEventListener('scroll', () => {
    following = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 80;
  });
  document.addEventListener('refreshed', () => {
    follow();
    followTurnElsewhere();
  });
  follow();
  followTurnElsewhere();
}

const [composer, scroller, status] = [document.forms.namedItem('composer'), byId('scroller'), byId('status')];
if (composer && scroller && status) startChat(composer, scroller, status);
