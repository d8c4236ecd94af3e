// Calls every route through openapi-fetch. tsc checks each call against the types that openapi-typescript generated.
import createClient from 'openapi-fetch';

/** @import { paths } from '../../.cache/clients/openapi.js' */

const { WAYPOST_SERVER, WAYPOST_KEY } = /** @type {any} */ (globalThis).process.env;
/** @type {import('openapi-fetch').Client<paths>} */
const client = createClient({ baseUrl: WAYPOST_SERVER, headers: { Authorization: `Bearer ${WAYPOST_KEY}` } });
const { GET, POST, PUT, PATCH, DELETE } = client;

/** @type {Set<string>} */
const succeeded = new Set();
client.use({
  onResponse({ request, response, schemaPath }) {
    if (response.ok) succeeded.add(`${request.method} ${schemaPath}`);
  },
});

/** @param {unknown} got @param {unknown} want */
function equal(got, want) {
  if (got !== want) throw new Error(`got ${got}, want ${want}`);
}

/**
 * @template T
 * @param {Promise<{data?: T, error?: unknown, response: Response}>} call
 */
async function ok(call) {
  const { data, error, response } = await call;
  if (!response.ok) throw new Error(`${response.url}: ${JSON.stringify(error)}`);
  return /** @type {NonNullable<T>} */ (data);
}

/** @param {ReadableStream} stream */
async function firstEvent(stream) {
  const reader = stream.pipeThrough(new TextDecoderStream()).getReader();
  const { value } = await reader.read();
  await reader.cancel();
  return JSON.parse(value?.replace('data:', '') ?? '');
}

const long_url = 'https://example.org/';
const code = 'typescript/menu'; // With a slash, which the client must escape.
const link = { params: { path: { code } } };

async function links() {
  const created = await ok(POST('/v1/shorten', { body: { long_url, alias: code, rules: [{ os: 'iOS', long_url }] } }));
  equal(created.rules[0].os?.join(), 'iOS');
  const edit = { title: 'Menu', expires_at: null, rules: created.rules };
  equal((await ok(PATCH('/v1/links/{code}', { params: { path: { code }, header: { 'If-Match': '"1"' } }, body: edit }))).version, 2);
  equal((await ok(PUT('/v1/links/{code}', { ...link, body: { utm: { source: 'print' } } }))).utm.source, 'print');
  equal((await ok(GET('/v1/links/{code}', link))).title, 'Menu');
  equal((await ok(GET('/v1/links/{code}/dry-run', link))).status, 302);
  equal((await ok(GET('/v1/links/{code}/qr', { ...link, parseAs: 'blob' }))).type, 'image/png');
  await ok(POST('/v1/links/{code}/codes', { ...link, body: { alias: 'typescript-karte' } }));
  await ok(DELETE('/v1/links/{code}', { params: { path: { code: 'typescript-karte' } } }));
  equal((await ok(GET('/v1/links/{code}/codes', link))).removed[0].code, 'typescript-karte');
  equal((await ok(POST('/v1/links/{code}/restore', { ...link, body: { version: 1 } }))).title, '');
  equal((await ok(GET('/v1/links/{code}/history', link))).events[1].changes[0].after, 'Menu');
  equal((await ok(GET('/v1/links', { params: { query: { limit: 1 } } }))).links.length, 1);
  equal((await GET('/v1/links/{code}', { params: { path: { code: 'absent' } } })).error?.status, 404);
}

async function conversions() {
  const tracked = await ok(POST('/v1/shorten', { body: { long_url, track_conversions: true } }));
  const headers = { 'User-Agent': 'Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0' };
  const redirect = await fetch(tracked.short_url, { headers, redirect: 'manual' });
  const click = new URL(redirect.headers.get('Location') ?? '').searchParams.get('wp_click') ?? '';
  equal((await ok(POST('/v1/conversions', { body: { click, event: 'signup', id: '1' } }))).code, tracked.code);
}

async function stats() {
  equal((await ok(GET('/v1/links/{code}/stats', link))).clicks, 0);
  equal((await ok(GET('/v1/unknown-codes', { params: { query: { window: '30d' } } }))).codes.length, 0);
  equal((await ok(GET('/v1/stats', { params: { query: { tz: 'Asia/Kolkata' } } }))).tz, 'Asia/Kolkata');
  equal((await ok(GET('/v1/links/{code}/stats.csv', { ...link, parseAs: 'text' }))).includes('clicks'), true);
  equal((await ok(GET('/v1/stats.csv', { parseAs: 'text' }))).includes('clicks'), true);
  equal((await firstEvent(await ok(GET('/v1/links/{code}/live', { ...link, parseAs: 'stream' })))).clicks, 0);
  equal((await firstEvent(await ok(GET('/v1/live', { parseAs: 'stream' })))).clicks, 0);
}

async function shares() {
  const tag = { params: { path: { tag: 'typescript' } } };
  const { id, url } = await ok(POST('/v1/links/{code}/shares', link));
  equal((await ok(POST('/v1/tags/{tag}/shares', { ...tag, body: { name: 'Acme', expires_at: null } }))).name, 'Acme');
  equal((await ok(GET('/v1/links/{code}/shares', link))).shares[0].id, id);
  equal((await ok(GET('/v1/tags/{tag}/shares', tag))).total, 1);
  equal((await ok(GET('/v1/shares'))).shares[1].id, id);
  const headers = { Authorization: `Bearer ${url.split('#')[1]}` };
  equal((await ok(GET('/v1/shared', { headers }))).link?.code, code);
  equal((await ok(GET('/v1/shared/stats', { headers }))).clicks, 0);
  equal((await ok(GET('/v1/shared/stats.csv', { headers, parseAs: 'text' }))).includes('clicks'), true);
  await ok(DELETE('/v1/shares/{id}', { params: { path: { id } } }));
}

/** Starts a server that takes every request, and gives its URL. */
async function receiver() {
  const http = await import(String('node:http')); // Hidden from tsc, which lacks Node's types.
  const server = http.createServer((/** @type {unknown} */ _, /** @type {any} */ response) => response.writeHead(204, { Connection: 'close' }).end());
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve).unref());
  return `http://127.0.0.1:${server.address().port}/`;
}

async function events() {
  // A page can be empty, as while the other client's link is being erased.
  const created = [];
  for (let cursor = '', more = true; more; ) {
    const page = await ok(GET('/v1/feed', { params: { query: { cursor, types: 'link.created', limit: 1 } } }));
    created.push(...page.events);
    cursor = page.next_cursor;
    more = page.more;
  }
  equal(created.filter(({ data }) => JSON.stringify(data).includes(code)).length, 1);

  const { id, secret } = await ok(POST('/v1/webhooks', { body: { url: await receiver(), format: 'slack' } }));
  const webhook = { params: { path: { id } } };
  equal((await ok(GET('/v1/webhooks'))).webhooks[0].types.join(), 'link.spike');
  equal((await ok(POST('/v1/webhooks/{id}/test', webhook))).status, 204);
  equal((await ok(GET('/v1/webhooks/{id}/deliveries', webhook))).deliveries.length, 0);
  equal((await ok(PATCH('/v1/webhooks/{id}', { ...webhook, body: { paused: true } }))).state, 'paused');
  equal((await ok(POST('/v1/webhooks/{id}/replay', { ...webhook, body: { since: created[0].timestamp } }))).paused, true);
  equal((await ok(POST('/v1/webhooks/{id}/rotate', webhook))).secret === secret, false);
  equal(typeof (await ok(GET('/v1/webhooks/{id}', webhook))).former_secret_until, 'string');
  await ok(DELETE('/v1/webhooks/{id}', webhook));
}

async function manyLinks() {
  const alias = 'typescript-bulk';
  equal((await ok(POST('/v1/bulk/create', { body: { links: [{ long_url, alias }] } }))).failed, 0);
  equal((await ok(POST('/v1/bulk/edit', { body: { links: [{ code: alias, if_version: 1, tags: ['a'] }] } }))).failed, 0);
  const styled = { path: { tag: 'a' }, query: { color: '003366', margin: 2 } };
  equal((await ok(GET('/v1/tags/{tag}/qr', { params: styled, parseAs: 'blob' }))).type, 'application/zip');
  const visited = { links: [{ code: alias, source: 'old.example', until: '2026-01-02T00:00:00Z', visits: [{ at: '2026-01-01T00:00:00Z' }] }] };
  equal((await ok(POST('/v1/import/visits', { body: visited }))).results[0].count, 1);
  equal((await ok(POST('/v1/bulk/delete', { body: { links: [{ code: alias }] } }))).failed, 0);
  const report = await ok(
    POST('/v1/import', {
      body: `code,long_url\ntypescript-import,${long_url}\n`,
      bodySerializer: (file) => file,
      headers: { 'Content-Type': 'application/octet-stream' },
      parseAs: 'text',
    }),
  );
  equal(JSON.parse(report.trim().split('\n').at(-1) ?? '').summary.created, 1);
  const asBytes = await ok(GET('/v1/export', { headers: { Accept: 'application/octet-stream' }, parseAs: 'blob' }));
  equal(asBytes.type, 'application/octet-stream');
  equal((await asBytes.text()).includes(code), true);
  const [{ by, at }] = (await ok(GET('/v1/audit', { params: { query: { link: 'typescript-import' } } }))).events;
  equal((await ok(GET('/v1/audit/export', { params: { query: { format: 'csv' } }, parseAs: 'text' }))).includes(by.id), true);
  equal((await ok(POST('/v1/undo', { body: { actor: by.id, since: at, dry_run: true } }))).links[0].outcome, 'deleted');
}

/** A running store that the other client has just retired joins again within a second. */
async function statsStore() {
  for (let tries = 0; tries < 300; tries++) {
    const [store] = (await ok(GET('/v1/stats-stores'))).stores;
    if (store) return store.id;
    await new Promise((resolve) => setTimeout(resolve, 100));
  }
  throw new Error('no stats store is listed');
}

async function administration() {
  const name = 'typescript';
  const owner = { params: { path: { name } } };
  equal((await ok(GET('/v1/me'))).scope, 'admin');
  equal(Array.isArray((await ok(GET('/v1/status'))).processes), true);
  equal((await ok(GET('/v1/status/history'))).regions[0].requests_per_second[0], null);
  await ok(POST('/v1/owners', { body: { name } }));
  equal((await ok(GET('/v1/owners'))).owners.some((known) => known.name === name), true);
  const { id } = await ok(POST('/v1/keys', { body: { name: 'laptop', scope: 'read', owner: name } }));
  equal((await ok(GET('/v1/keys', { params: { query: { owner: name } } }))).keys[0].id, id);
  const handover = { owner: name, dry_run: true };
  equal((await ok(POST('/v1/links/{code}/transfer', { params: { path: { code } }, body: handover }))).owner, name);
  equal((await ok(POST('/v1/bulk/transfer', { body: { ...handover, from: 'admin' } }))).moved > 0, true);
  equal((await ok(GET('/v1/keys/{id}/revocation', { params: { path: { id } } }))).total_descendants, 0);
  await ok(DELETE('/v1/keys/{id}', { params: { path: { id }, query: { descendants: true } } }));
  equal((await ok(PATCH('/v1/owners/{name}', { ...owner, body: { default_domain: null } }))).name, name);

  const host = 'typescript.example';
  await ok(POST('/v1/domains', { body: { host } }));
  equal((await ok(PATCH('/v1/domains/{host}', { params: { path: { host } }, body: { root_url: long_url } }))).root_url, long_url);
  equal((await ok(GET('/v1/domains'))).domains.at(-1)?.host, host);
  await ok(DELETE('/v1/domains/{host}', { params: { path: { host } } }));

  equal((await ok(POST('/v1/links/{code}/block', { ...link, body: { reason: 'spam' } }))).blocked, true);
  await ok(POST('/v1/owners/{name}/suspend', { ...owner, body: { reason: 'spam' } }));
  equal((await ok(GET('/v1/blocks'))).blocks[0].owner, name);
  await ok(DELETE('/v1/links/{code}/block', link));
  await ok(DELETE('/v1/owners/{name}/suspend', owner));
  equal((await ok(POST('/v1/links/{code}/erase', link))).link?.code, code);
  await ok(POST('/v1/owners/{name}/erase', owner));
  equal((await ok(GET('/v1/erasures'))).erasures[0].owner, name);

  await ok(DELETE('/v1/stats-stores/{id}', { params: { path: { id: await statsStore() } } }));
}

async function people() {
  const name = 'admin';
  const owner = { params: { path: { name } } };
  const invited = await ok(POST('/v1/owners/{name}/members', { ...owner, body: { email: 'ts@example.org', role: 'viewer' } }));
  const form = { token: invited.invite_url.split('token=')[1], password: 'a long password' };
  await fetch(`${WAYPOST_SERVER}/session/join`, { method: 'POST', headers: { 'X-Waypost-Dashboard': '1' }, body: JSON.stringify(form) });
  equal((await ok(GET('/v1/owners/{name}/members', owner))).members.at(-1)?.status, 'active');
  const member = { params: { path: { name, id: invited.id } } };
  equal((await ok(PATCH('/v1/owners/{name}/members/{id}', { ...member, body: { role: 'editor' } }))).role, 'editor');
  const [{ id }] = (await ok(GET('/v1/people', { params: { query: { q: 'ts@' } } }))).people;
  const person = { params: { path: { id } } };
  equal((await ok(POST('/v1/people/{id}/reset', person))).reset_url.includes('token='), true);
  await ok(DELETE('/v1/owners/{name}/members/{id}', member));
  equal((await ok(POST('/v1/people/{id}/erase', person))).person, id);
}

await links();
await stats();
await shares();
await conversions();
await events();
await manyLinks();
await administration();
await people();

/** @type {{paths: Record<string, object>}} */
const description = await (await fetch(`${WAYPOST_SERVER}/openapi.json`)).json();
const routes = Object.entries(description.paths).flatMap(([path, methods]) => Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`));
const missing = routes.filter((route) => !succeeded.has(route));
if (missing.length) throw new Error(`typescript_client.js does not call ${missing.join(', ')}`);
console.log(`The TypeScript client works for all ${routes.length} routes.`);
