import JSZip from 'jszip';

export default async () => {
  const bytes = await new JSZip()
    .file('é.txt', 'text '.repeat(50))
    .generateAsync({ type: 'nodebuffer', compression: 'DEFLATE' });
  return [bytes.length, await (await JSZip.loadAsync(bytes)).file('é.txt').async('string')];
};
