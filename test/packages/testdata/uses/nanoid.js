import { customAlphabet, nanoid } from 'nanoid';

export default () => {
  return [new Set(Array.from({ length: 500 }, () => nanoid())).size, /^[ab]{9}$/.test(customAlphabet('ab', 9)())];
};
