import Mustache from 'mustache';

export default () => {
  return Mustache.render('{{#people}}{{name}}, {{/people}}', { people: [{ name: 'A&B' }, { name: 'C' }] });
};
