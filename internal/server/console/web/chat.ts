// The chat page, apart from its turns: the list, editing, suggested questions, and the warning before a call is cut off.

import { actingTools, startTurns } from './chat_turn.ts';
import { byId } from './dom.ts';
import { keepDraft } from './drafts.ts';
import { refresh } from './live.ts';
import { mayCutOff, warnBeforeLeaving } from './stopping.ts';

function toTheEnd(field: HTMLTextAreaElement | null): void {
  field?.focus();
  field?.setSelectionRange(field.value.length, field.value.length);
}

function offerEditing(main: HTMLElement): void {
  const editorOf = (event: Event): HTMLDetailsElement | null => (event.target as Element).closest('details.edit');
  main.addEventListener('click', (event) => {
    const editor = editorOf(event);
    if (!editor || editor.open) return;
    event.preventDefault();
    editor.open = true;
    toTheEnd(editor.querySelector('textarea'));
  });
  main.addEventListener('reset', (event) => {
    const editor = editorOf(event);
    editor?.removeAttribute('open');
    editor?.querySelector('summary')?.focus();
    (event.target as Element).closest<HTMLElement>(':popover-open')?.hidePopover();
  });
  main.addEventListener(
    'toggle',
    (event) => {
      const form = event.target as HTMLElement;
      if (!form.matches('#renamer:popover-open')) return;
      form.querySelector('input')?.focus();
      form.querySelector('input')?.select();
    },
    { capture: true },
  );
}

function offerOlder(list: HTMLElement): void {
  list.querySelector('#listed [aria-current]')?.scrollIntoView({ block: 'nearest' });
  list.addEventListener('submit', (event) => event.preventDefault());
  list.addEventListener('click', (event) => {
    const older = (event.target as Element).closest<HTMLButtonElement>('#older');
    if (!older) return;
    const address = new URL(location.href);
    address.searchParams.set('show', older.value);
    history.replaceState(null, '', address);
    void refresh();
  });
}

const [composer, main, list] = [document.forms.namedItem('composer'), byId('main'), byId('conversations')];
if (composer && main && list) {
  const message = composer.elements.namedItem('text') as HTMLTextAreaElement;
  byId('stopper')?.addEventListener('submit', (event) => mayCutOff(actingTools()) || event.preventDefault());
  // Only a turn that this page started ends with it.
  warnBeforeLeaving(() => (byId('transcript')?.ariaBusy === 'true' ? actingTools() : []));
  startTurns(composer, message);
  offerEditing(main);
  offerOlder(list);
  main.addEventListener('click', (event) => {
    const question = (event.target as Element).closest('.questions button');
    if (!question) return;
    // One suggestion takes the place of another, but not of what the person wrote.
    const suggested = [...main.querySelectorAll('.questions button')].some((b) => b.textContent === message.value);
    message.value = `${suggested ? '' : message.value} ${question.textContent}`.trim();
    keepDraft(composer);
    toTheEnd(message);
  });
}
