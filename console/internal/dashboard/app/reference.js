import { get } from './api.js';
import { div, h, heading, p, table } from './dom.js';

/** @typedef {{$ref?: string, anyOf?: Schema[], type?: string | string[], format?: string, items?: Schema, enum?: (string | null)[], description?: string, properties?: Record<string, Schema>, required?: string[]}} Schema */
/** @typedef {{content?: Record<string, {schema?: Schema}>}} Body */
/**
 * @typedef {{summary: string, security: {key: string[]}[], requestBody?: Body, responses: Record<string, Body>,
 *   parameters?: {name: string, in: string, description?: string, schema: Schema}[]}} Operation
 */

/** @param {Schema} schema @returns {string} */
function typeOf(schema) {
  if (schema.$ref) return schema.$ref.split('/').pop() ?? '';
  if (schema.anyOf) return typeOf(schema.anyOf[0]);
  if (schema.items) return `${typeOf(schema.items)}[]`;
  return schema.enum?.filter(Boolean).join(' | ') ?? (schema.format === 'date-time' ? 'time' : [schema.type].flat()[0] ?? 'any');
}

/** @param {string} title @param {Schema} schema */
const fields = (title, schema) => table(title, [title, 'Type', 'Meaning'], Object.entries(schema.properties ?? {}).map(([name, property]) =>
  [h('code', {}, name, title === 'Body' && schema.required?.includes(name) && ' *'), typeOf(property), property.description]));

/** @param {import('./types.js').Context} context */
export async function page({ signal }) {
  /** @type {{paths: Record<string, Record<string, Operation>>, components: {schemas: Record<string, Schema>}}} */
  const { paths, components: { schemas } } = await get('/openapi.json', signal);
  /** @param {string} title @param {Body} [body] */
  const describe = (title, body) => {
    const schema = body?.content?.['application/json']?.schema;
    return schema ? fields(title, schemas[typeOf(schema)] ?? schema) : body?.content && p('small', `${title}: ${Object.keys(body.content).join(' or ')}`);
  };
  const routes = Object.entries(paths).flatMap(([path, methods]) => Object.entries(methods).map(([method, operation]) => {
    const [status, answer] = Object.entries(operation.responses).findLast(([code]) => code.startsWith('2')) ?? [];
    return h('details', {}, h('summary', {}, h('code', {}, h('span', { class: 'method' }, method.toUpperCase()), path), h('span', { class: 'soft small' }, ` ${operation.summary}`)),
      div('stack tight', p('small', `Needs the ${operation.security[0].key[0]} scope. Answers ${status}.`),
        table('Parameters', ['Parameter', 'In', 'Type', 'Meaning'], (operation.parameters ?? []).map((q) => [h('code', {}, q.name), q.in, typeOf(q.schema), q.description])),
        describe('Body', operation.requestBody), describe('Answer', answer)));
  }));
  return [
    heading('API'),
    p('soft', 'Make a key in Settings, and send it as ', h('code', {}, 'Authorization: Bearer KEY'), '. Tools can read ', h('a', { href: '/openapi.json' }, 'the OpenAPI description'), '.'),
    p('card', h('code', {}, `curl -H "Authorization: Bearer $KEY" ${location.origin}/v1/shorten -d '{"long_url": "https://example.org/"}'`)),
    h('section', { class: 'card stack tight' }, h('h2', {}, 'Routes'), ...routes),
    h('section', { class: 'card stack tight' }, h('h2', {}, 'Types'),
      ...Object.entries(schemas).map(([name, schema]) => h('details', {}, h('summary', {}, h('code', {}, name)), fields('Field', schema)))),
  ];
}
