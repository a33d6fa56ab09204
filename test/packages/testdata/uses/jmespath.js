import jmespath from 'jmespath';

export default () => {
  return jmespath.search({ rows: [{ n: 3 }, { n: 1 }, { n: 2 }] }, 'sort_by(rows[?n > `1`], &n)[].n');
};
