// What every page has beside its forms: Copy buttons, the notice of a save, and panels that dim the page.

import { announce, byId } from './dom.ts';

async function copy(text: string): Promise<boolean> {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // A page that is served without TLS has only the older way.
    const write = (event: ClipboardEvent): void => {
      event.clipboardData?.setData('text/plain', text);
      event.preventDefault();
    };
    document.addEventListener('copy', write);
    const copied = document.execCommand('copy');
    document.removeEventListener('copy', write);
    return copied;
  }
}

// A button copies the element whose id is its `data-copy`, or without an id the element after it.
document.addEventListener('click', async (event) => {
  const button = (event.target as Element).closest<HTMLElement>('[data-copy]');
  const source = button?.dataset.copy ? byId(button.dataset.copy) : button?.nextElementSibling;
  if (!source) return;
  const isField = source instanceof HTMLInputElement || source instanceof HTMLTextAreaElement;
  const copied = await copy(isField ? source.value : source.textContent);
  announce(copied ? 'Copied' : 'The browser did not allow copying. Select the text and copy it yourself.');
});

// A browser closes a popover at a click outside it, and then gives that click to whatever is under the backdrop.
let onBackdrop = false;
const dims = (popover: Element): boolean =>
  getComputedStyle(popover, '::backdrop').backgroundColor !== 'rgba(0, 0, 0, 0)';

addEventListener(
  'pointerdown',
  (event) => {
    const open = [...document.querySelectorAll(':popover-open')];
    onBackdrop = open.some(dims) && !open.some((popover) => popover.contains(event.target as Node));
  },
  { capture: true },
);

for (const type of ['mousedown', 'click'] as const) {
  addEventListener(
    type,
    (event) => {
      // A click that the keyboard makes has no count.
      if (!onBackdrop || event.detail === 0) return;
      event.preventDefault();
      event.stopPropagation();
      for (const popover of document.querySelectorAll<HTMLElement>(':popover-open')) popover.hidePopover();
    },
    { capture: true },
  );
}

const address = new URL(location.href);
if (address.searchParams.has('saved')) {
  address.searchParams.delete('saved');
  history.replaceState(null, '', address);
  announce('Saved');
}
