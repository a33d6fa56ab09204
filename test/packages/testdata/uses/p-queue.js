import Queue from 'p-queue';

export default async (server) => {
  const queue = new Queue({ concurrency: 2 });
  return queue.addAll([1, 2, 3, 4].map((n) => async () => (await fetch(`${server}/echo?n=${n}`)).json()));
};
