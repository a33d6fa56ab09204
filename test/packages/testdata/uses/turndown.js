import Turndown from 'turndown';

export default () => {
  return new Turndown().turndown('<h1>Hi</h1><ul><li><a href="/x">a &amp; b</a><li><b>c</b></ul>');
};
