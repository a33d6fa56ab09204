// Checks the OpenAPI document in the file that is named, and that its operations have their tools' types.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { Validator } from '@seriousme/openapi-schema-validator';
import Ajv from 'ajv/dist/2020.js';

const document = JSON.parse(readFileSync(process.argv[2], 'utf8'));
assert.deepEqual(await new Validator().validate(structuredClone(document)), { valid: true });

const ajv = new Ajv({ strict: false, validateFormats: false });
ajv.addSchema(document, 'api');
for (const [name, schema] of Object.entries(document.components.schemas)) {
  assert(ajv.validateSchema(schema), `${name}: ${ajv.errorsText()}`);
  assert(ajv.getSchema(`api#/components/schemas/${name}`), name);
}

const accepts = (tool, part, value) =>
  ajv.validate(`api#/paths/~1v1~1tools~1${tool}/post/${part}/content/application~1json/schema`, value);

assert(accepts('tree', 'requestBody', { label: 'a', children: [{ label: 'b' }] }));
assert(!accepts('tree', 'requestBody', { label: 'a', children: [{ label: 2 }] }));
assert(accepts('tree', 'responses/200', { id: 'x', result: { leaves: 1 } }));
assert(!accepts('tree', 'responses/200', { id: 'x', result: { leaves: 'one' } }));
assert(accepts('pair', 'requestBody', { pair: ['a', 1] }));
assert(!accepts('pair', 'requestBody', { pair: ['a', 'b'] }));
