import { XMLParser } from 'fast-xml-parser';

export default () => {
  return new XMLParser({ ignoreAttributes: false }).parse(
    '<rss v="2"><item>a &amp; b</item><item><![CDATA[<c>]]></item></rss>',
  );
};
