import { buildSchema, graphql } from 'graphql';

export default () => {
  const schema = buildSchema('type Query { twice(n: Int!): Int }');
  const rootValue = { twice: async ({ n }) => n * 2 };
  return Promise.all(['{ twice(n: 4) }', '{ twise }'].map((source) => graphql({ schema, source, rootValue })));
};
