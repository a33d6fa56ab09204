import Handlebars from 'handlebars';

export default () => {
  return Handlebars.compile('{{#each items}}{{@index}}={{this}};{{/each}}')({ items: ['<a>', 'b'] });
};
