import { get } from './api.js';
import { card, div, h, heading, p, table } from './dom.js';

/** @import { Context } from './app.js' */
/**
 * @typedef {{$ref?: string, anyOf?: Schema[], type?: string | string[], format?: string, items?: Schema,
 *   enum?: (string | null)[], description?: string, properties?: Record<string, Schema>, required?: string[]}} Schema
 */
/** @typedef {{content?: Record<string, {schema?: Schema}>}} Body */
/**
 * @typedef {{summary: string, security: {key?: string[]}[], requestBody?: Body, responses: Record<string, Body>,
 *   parameters?: {name: string, in: string, description?: string, schema: Schema}[]}} Operation
 */

/** @param {Schema} schema @returns {string} */
function typeOf(schema) {
  if (schema.$ref) return schema.$ref.split('/').pop() ?? '';
  if (schema.anyOf) return typeOf(schema.anyOf[0]);
  if (schema.items) return `${typeOf(schema.items)}[]${schema.type?.includes('string') ? ' or string' : ''}`;
  if (schema.enum) return schema.enum.filter(Boolean).join(' | ');
  if (schema.format === 'date-time') return 'time';
  return [schema.type].flat()[0] ?? 'any';
}

/** @param {string} title @param {Schema} schema */
function fields(title, schema) {
  const rows = Object.entries(schema.properties ?? {}).map(([name, property]) => {
    const required = title === 'Body' && schema.required?.includes(name);
    return [h('code', {}, name, required && ' *'), typeOf(property), property.description];
  });
  return table(title, [title, 'Type', 'Meaning'], rows);
}

/** @param {Context} context */
export async function page({ signal }) {
  /** @type {{paths: Record<string, Record<string, Operation>>, components: {schemas: Record<string, Schema>}}} */
  const { paths, components } = await get('/openapi.json', signal);
  const { schemas } = components;
  /** @param {string} title @param {Body} [body] */
  const describe = (title, body) => {
    const schema = body?.content?.['application/json']?.schema;
    if (schema) return fields(title, schemas[typeOf(schema)] ?? schema);
    return body?.content && p('small', `${title}: ${Object.keys(body.content).join(' or ')}`);
  };
  /**
   * @param {string} path
   * @param {string} method
   * @param {Operation} operation
   */
  const route = (path, method, operation) => {
    const [status, answer] = Object.entries(operation.responses).findLast(([code]) => code.startsWith('2')) ?? [];
    const parameters = (operation.parameters ?? []).map((parameter) => [
      h('code', {}, parameter.name),
      parameter.in,
      typeOf(parameter.schema),
      parameter.description,
    ]);
    const scope = operation.security[0].key?.[0];
    const needed = scope ? `the ${scope} scope` : "a share's token";
    const name = h('code', {}, h('span', { class: 'method' }, method.toUpperCase()), path);
    return h(
      'details',
      {},
      h('summary', {}, name, h('span', { class: 'soft small' }, ` ${operation.summary}`)),
      div(
        'stack tight',
        p('small', `Needs ${needed}. Answers ${status}.`),
        table('Parameters', ['Parameter', 'In', 'Type', 'Meaning'], parameters),
        describe('Body', operation.requestBody),
        describe('Answer', answer),
      ),
    );
  };
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => route(path, method, operation)),
  );
  const types = Object.entries(schemas).map(([name, schema]) =>
    h('details', {}, h('summary', {}, h('code', {}, name)), fields('Field', schema)),
  );
  return [
    heading('API'),
    p(
      'soft',
      'Make a key in Settings, and send it as ',
      h('code', {}, 'Authorization: Bearer KEY'),
      '. Tools can read ',
      h('a', { href: '/openapi.json' }, 'the OpenAPI description'),
      '.',
    ),
    p(
      'card',
      h(
        'code',
        {},
        `curl -H "Authorization: Bearer $KEY" ${location.origin}/v1/shorten -d '{"long_url": "https://example.org/"}'`,
      ),
    ),
    card('Routes', ...routes),
    card('Types', ...types),
  ];
}
