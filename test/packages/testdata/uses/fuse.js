import Fuse from 'fuse.js';

export default () => {
  return new Fuse(['invoice', 'inventory', 'voice'], { includeScore: true })
    .search('invoce')
    .map((hit) => [hit.item, hit.score.toFixed(6)]);
};
