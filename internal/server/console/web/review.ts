// A version's page follows the registry, so its comparison can change under a reviewer who has already read it.

import { byId } from './dom.ts';

const basis = (): string | undefined => byId('changes')?.dataset.basis;
const opened = basis();

document.addEventListener('refreshed', () => {
  const approval = byId('approving');
  if (approval && basis() !== opened) {
    approval.dataset.confirm = 'The changes shown here are no longer those that this page opened with. Approve them?';
  }
});
