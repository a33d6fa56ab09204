// Sends a turn of the chat and shows its answer as it is streamed, or follows one that runs elsewhere.

import { announce, byId, parse } from './dom.ts';
import { keepDraft, typedIn } from './drafts.ts';
import { clearComplaints, complain, connectionLost, pieces, post } from './forms.ts';
import { outdate, refresh, replace } from './live.ts';

interface Patch {
  html?: string;
  status: string;
}

const part = (id: string): HTMLElement => byId(id) as HTMLElement;
const isRunning = (): boolean => 'running' in part('transcript').dataset;
const isWaiting = (): boolean => document.querySelector('.call.waiting') !== null;

/** The running calls that may change something. */
export function actingTools(): string[] {
  const calls = [...document.querySelectorAll<HTMLElement>('[data-running] [data-acting]')];
  return [...new Set(calls.map((call) => call.dataset.acting ?? ''))];
}

let sending = false;
let stopping = false;
/** Whether the view follows a growing conversation, which it does unless the person has scrolled up to read. */
let following = true;
let nextLook: number | undefined;

function say(text: string): void {
  if (part('status').textContent !== text) part('status').textContent = text;
}

function follow(): void {
  if (following && document.querySelector('.asked')) part('scroller').scrollTop = part('scroller').scrollHeight;
}

async function show(body: ReadableStream<Uint8Array<ArrayBuffer>>): Promise<void> {
  following = true;
  for await (const line of pieces(body, '\n')) {
    const patch: Patch = JSON.parse(line);
    say(stopping ? 'Stopping…' : patch.status);
    const next = parse(patch.html ?? '').body.firstElementChild;
    const old = next && byId(next.id);
    if (old) replace(old, next);
    else if (next) part('transcript').append(next);
    part('transcript').ariaBusy = 'true';
    follow();
  }
}

/** Says how things stand while this page has no turn of its own, and keeps looking while another could change that. */
function watch(): void {
  clearTimeout(nextLook);
  if (sending) return;
  stopping &&= isRunning();
  if (isRunning()) say(stopping ? 'Stopping…' : 'Still answering…');
  else say(isWaiting() ? 'Waiting for your approval.' : '');
  if (isRunning() || isWaiting()) nextLook = window.setTimeout(look, isRunning() ? 1000 : 3000);
}

/** The page stays, and with it what is typed there. */
function showDeleted(): void {
  const textContent = 'This conversation has been deleted. What you send now starts a new one.';
  part('transcript').replaceChildren(Object.assign(document.createElement('p'), { className: 'note', textContent }));
  part('transcript').removeAttribute('data-running');
  outdate(part('transcript'));
}

/** A hidden tab catches up when it is shown again. */
async function look(): Promise<void> {
  if (document.hidden || (await refresh()) || sending) return;
  say('The server cannot be reached. Trying again…');
  clearTimeout(nextLook);
  nextLook = window.setTimeout(look, 2000);
}

export function startTurns(composer: HTMLFormElement, message: HTMLTextAreaElement): void {
  const scroller = part('scroller');

  /** Takes a message that has arrived out of its form. More may have been typed while it was on its way. */
  function forget(form: HTMLFormElement, sent: string): void {
    if (form !== composer) {
      form.reset();
      return;
    }
    keepDraft(composer, typedIn(composer));
    composer.dataset.draft = composer.getAttribute('action') ?? '';
    if (message.value.startsWith(sent)) message.value = message.value.slice(sent.length).trimStart();
    keepDraft(composer);
    const address = new URL(composer.action + location.search);
    address.searchParams.delete('agent');
    history.replaceState(null, '', address);
  }

  async function takeTurn(form: HTMLFormElement, submitter: HTMLElement | null): Promise<void> {
    const sent = message.value;
    const response = await post(form, submitter);
    if (response.status === 409) {
      announce('Nothing was sent, because the conversation has moved on. This is how it stands now.');
    } else if (!response.ok || !response.body) {
      complain(composer, await response.text());
    } else {
      forget(form, sent);
      part('transcript').ariaBusy = 'true';
      void refresh();
      // If the stream breaks, the next look shows what became of the turn.
      await show(response.body).catch(() => {});
      outdate(part('transcript'));
    }
  }

  part('main').addEventListener('submit', async (event) => {
    const form = event.target as HTMLFormElement;
    if (form.id === 'stopper' && !event.defaultPrevented) {
      stopping = true;
      say('Stopping…');
    }
    if (!('turn' in form.dataset)) return;
    event.preventDefault();
    if (sending || isRunning()) return;
    clearComplaints();
    sending = true;
    form.ariaBusy = 'true';
    form.inert = form !== composer;
    say('Sending…');
    await takeTurn(form, event.submitter).catch(() => complain(composer, connectionLost));
    part('transcript').ariaBusy = null;
    sending = false;
    form.ariaBusy = null;
    form.inert = false;
    await look();
    if (document.activeElement === document.body || document.activeElement?.id === 'stop') message.focus();
  });

  let top = 0;
  scroller.addEventListener('scroll', () => {
    // An answer can grow faster than its scrolling is reported, so only a move upwards ends the following.
    const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 40;
    following = atEnd || (following && scroller.scrollTop >= top);
    top = scroller.scrollTop;
    part('latest').hidden = following;
  });
  part('latest').addEventListener('click', () => {
    following = true;
    follow();
  });
  document.addEventListener('refreshed', (event) => {
    if ((event as CustomEvent<{ gone: boolean }>).detail.gone) showDeleted();
    if (!isRunning()) part('stopper').replaceChildren();
    message.disabled = (part('send') as HTMLButtonElement).disabled = byId('no-model') !== null;
    document.title = `${part('chat-title').querySelector('h1')?.textContent} · toolrack`;
    follow();
    watch();
  });
  // The view shrinks as a message grows, and when a phone shows its keyboard.
  new ResizeObserver(follow).observe(scroller);
  follow();
  watch();
}
