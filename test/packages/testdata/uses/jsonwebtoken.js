import { generateKeyPairSync } from 'node:crypto';
import jwt from 'jsonwebtoken';

export default () => {
  const { privateKey, publicKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const claims = { sub: 'alpha', iat: 1 };
  return [jwt.sign(claims, 'made-up'), jwt.verify(jwt.sign(claims, privateKey, { algorithm: 'ES256' }), publicKey)];
};
