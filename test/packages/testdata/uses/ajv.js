import Ajv from 'ajv';

export default () => {
  const check = new Ajv({ allErrors: true }).compile({
    type: 'object',
    required: ['id'],
    properties: { n: { type: 'integer', minimum: 1 } },
  });
  return [check({ n: 0 }), check.errors];
};
