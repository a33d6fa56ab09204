// Runs a tool from its page, and shows its progress and its outcome.

import { byId, parse } from './dom.ts';
import { markFaults } from './editor.ts';
import { clearComplaints, pieces, post } from './forms.ts';
import { refresh } from './live.ts';
import { mayCutOff, warnBeforeLeaving } from './stopping.ts';

const endOfProgress = '<!--progress-->';

let running: AbortController | undefined;

/** Shows one of the page's templates, with a text in the element that it leaves empty. */
function showState(outcome: HTMLElement, id: string, text?: string): void {
  outcome.replaceChildren((byId(id) as HTMLTemplateElement).content.cloneNode(true));
  if (text) outcome.querySelector(':empty')?.append(text.trim());
}

/** Shows each report of progress, and returns what follows the last. */
async function follow(body: ReadableStream<Uint8Array<ArrayBuffer>>): Promise<string> {
  let last = '';
  for await (last of pieces(body, endOfProgress)) {
    const progress = parse(last).getElementById('progress');
    if (progress) byId('progress')?.replaceWith(progress);
  }
  return last;
}

async function run(form: HTMLFormElement, submitter: HTMLElement | null, outcome: HTMLElement): Promise<void> {
  running = new AbortController();
  const { signal } = running;
  const answer = post(form, submitter, signal);
  clearComplaints();
  markFaults('');
  showState(outcome, 'running');
  outcome.scrollIntoView({ block: 'nearest' });
  try {
    const response = await answer;
    if (response.ok && response.body) outcome.replaceChildren(...parse(await follow(response.body)).body.childNodes);
    else if (response.status < 500) showState(outcome, 'refused', await response.text());
    else showState(outcome, 'unsure', 'No answer');
  } catch {
    showState(outcome, 'unsure', signal.aborted ? 'Stopped' : 'Connection lost');
  }
  running = undefined;

  markFaults(byId('faults')?.textContent ?? '');
  const fault = document.querySelector('.fault')?.parentElement;
  if (document.activeElement === document.body) outcome.focus({ preventScroll: true });
  fault?.querySelector<HTMLElement>('[aria-invalid]')?.focus({ preventScroll: true });
  const shown = fault ?? outcome;
  shown.scrollIntoView({ block: shown.offsetHeight > innerHeight * 0.8 ? 'start' : 'nearest' });
}

function markBusy(state: 'true' | null): void {
  const [form, button] = [byId('try'), byId('run')];
  if (form && button) form.ariaBusy = button.ariaDisabled = state;
}

byId('trial')?.addEventListener('submit', async (event) => {
  const outcome = byId('outcome');
  event.preventDefault();
  if (running || !outcome) return;
  markBusy('true');
  await run(event.target as HTMLFormElement, event.submitter, outcome);
  markBusy(null);
  await refresh();
});

const runningTools = (): string[] => (running ? [byId('try')?.dataset.tool ?? ''] : []);

byId('outcome')?.addEventListener('click', (event) => {
  if ((event.target as Element).closest('#stop-call') && mayCutOff(runningTools())) running?.abort();
});

if (byId('trial')) warnBeforeLeaving(runningTools);
