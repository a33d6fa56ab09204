import MarkdownIt from 'markdown-it';

export default () => {
  return new MarkdownIt({ linkify: true }).render('# Hi\n\n*see* example.com &copy;\n\n|a|\n|-|\n|1|');
};
