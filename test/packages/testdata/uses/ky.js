import ky from 'ky';

export default async (server) => {
  return [
    await ky.put(`${server}/echo`, { json: ['é'] }).json(),
    await ky(`${server}/missing`).catch((e) => e.response.status),
  ];
};
