import { byId } from './dom.ts';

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
