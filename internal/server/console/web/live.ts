// An element with an id and `data-live` is kept as the server would render it now.

import { byId, parse } from './dom.ts';
import { controlsOf, retype, typedIn } from './drafts.ts';
import { yieldTo } from './session.ts';

/** Replaces an element, and keeps what the person had opened, typed or focused in it. */
export function replace(old: Element, next: Element): void {
  const focused = document.activeElement;
  const [key] = [...controlsOf(old)].find(([, control]) => control === focused) ?? [];
  const typed = typedIn(old);
  for (const details of old.querySelectorAll('details[id][open]')) {
    next.querySelector(`#${CSS.escape(details.id)}`)?.setAttribute('open', '');
  }
  old.replaceWith(next);
  retype(next, typed);
  if (key) controlsOf(next).get(key)?.focus();
  else if (focused?.id && !focused.isConnected) byId(focused.id)?.focus({ preventScroll: true });
}

/** Each part as it came, so that what a person or a script did to it since is not taken for news. */
const served = new WeakMap<Element, string>();
for (const part of document.querySelectorAll('[data-live]')) served.set(part, part.outerHTML);

let refreshes = 0;

/**
 * Renders the page again, takes over those of its live parts that have changed, and sends the document `refreshed`.
 * A part that is `aria-busy`, other than a form, is left to the script that is writing it. The result says whether the server answered.
 */
export async function refresh(): Promise<boolean> {
  const mine = ++refreshes;
  const html = await fetch(location.href)
    .then((response) => (response.ok || response.status === 404 ? response.text() : ''))
    .catch(() => '');
  if (!html || mine !== refreshes) return html !== '';
  const page = parse(html);
  if (yieldTo(page.body.dataset.user)) return true;
  const gone = page.getElementById('failure') !== null;
  if (byId('failure') && !gone) location.reload();
  for (const next of page.querySelectorAll('[data-live]')) {
    const old = byId(next.id);
    if (!old || old.matches('[aria-busy]:not(form)') || served.get(old) === next.outerHTML) continue;
    served.set(next, next.outerHTML);
    replace(old, next);
  }
  document.dispatchEvent(new CustomEvent('refreshed', { detail: { gone } }));
  return true;
}

/** Has the next refresh replace a part, which a script has written in the server's place. */
export function outdate(part: Element): void {
  served.delete(part);
}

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

function catchUp(): void {
  if (!document.hidden && document.querySelector('[data-live]')) void refresh();
}

document.addEventListener('visibilitychange', catchUp);
// Of two windows side by side, both stay visible.
addEventListener('focus', catchUp);

document.querySelector<HTMLInputElement>('[data-search] input')?.addEventListener('input', function () {
  const query = new URLSearchParams(location.search);
  query.set(this.name, this.value);
  history.replaceState(null, '', `?${query}`);
  void refresh();
});

if (document.querySelector('[data-watch]')) watchTools();
