// A browser's tabs share one sign-in. When that changes, nothing that the last person typed or saw is left in them.

const user = document.body.dataset.user;
const tabs = new BroadcastChannel('session');

/** A browser may refuse storage, or have none left. The page then works without it. */
export function stored<T>(use: (storage: Storage) => T): T | undefined {
  try {
    return use(sessionStorage);
  } catch {
    return undefined;
  }
}

/** Starts the page afresh unless it is that of the person named, and says whether it did. */
export function yieldTo(signedIn: string | undefined): boolean {
  if (!user || signedIn === user) return false;
  stored((storage) => storage.clear());
  location.reload();
  return true;
}

// A session that has only run out keeps its drafts, for when the same person signs in again.
if (user) {
  stored((storage) => {
    if (storage.getItem('user') !== user) storage.clear();
    storage.setItem('user', user);
  });
  tabs.postMessage(user);
}

tabs.onmessage = ({ data }) => yieldTo(data);

document.forms.namedItem('account')?.addEventListener('sent', () => {
  stored((storage) => storage.clear());
  tabs.postMessage('');
});
