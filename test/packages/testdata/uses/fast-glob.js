import glob from 'fast-glob';

export default async () => {
  return [(await glob('uses/{fast-*,ky}.js')).sort(), glob.sync('**/got.js', { cwd: 'uses' })];
};
