// Makes every call of Shlink's own SDK, and checks that each works or is refused as the manual says.
import assert from 'node:assert/strict';
import { setTimeout as pause } from 'node:timers/promises';
import { ShlinkApiClient } from '@shlinkio/shlink-js-sdk';
import { ErrorType } from '@shlinkio/shlink-js-sdk/api-contract';
import { FetchHttpClient } from '@shlinkio/shlink-js-sdk/fetch';
import { NodeHttpClient } from '@shlinkio/shlink-js-sdk/node';

const { WAYPOST_SERVER: baseUrl, WAYPOST_KEY: adminKey } = process.env;

/** Calls Waypost's own API as the admin. @param {string} method @param {string} path @param {object} [body] */
async function own(method, path, body) {
  const headers = { Authorization: `Bearer ${adminKey}` };
  const response = await fetch(baseUrl + path, { method, headers, body: JSON.stringify(body) });
  assert.ok(response.ok, `${method} ${path}: ${response.status}`);
  return response.json();
}

/** @param {object} got @param {object} members */
const has = (got, members) => assert.deepEqual(got, { ...got, ...members });

/** @param {() => Promise<unknown>} read @param {unknown} want */
async function eventually(read, want) {
  for (const deadline = Date.now() + 30_000; ; await pause(100)) {
    const got = await read();
    try {
      return assert.deepEqual(got, want);
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

await own('POST', '/v1/owners', { name: 'shlink' });
const { token: apiKey } = await own('POST', '/v1/keys', { owner: 'shlink', name: 'sdk', scope: 'links' });
const domain = 'shlink.example';
await own('POST', '/v1/domains', { host: domain });

/** @type {Set<string | symbol>} */
const called = new Set();
/** @param {ShlinkApiClient} client */
const noting = (client) =>
  new Proxy(client, {
    get(target, name) {
      called.add(name);
      return Reflect.get(target, name).bind(target);
    },
  });
const sdk = noting(new ShlinkApiClient(new FetchHttpClient(), { baseUrl, apiKey }));
const admin = noting(new ShlinkApiClient(new NodeHttpClient(), { baseUrl, apiKey: adminKey }));
const invalid = (/** @type {string} */ field) => ({ type: ErrorType.INVALID_ARGUMENT, invalidElements: [field] });

assert.equal((await sdk.health()).status, 'pass');

// Creating and finding.
const longUrl = 'https://example.org/menu';
const validUntil = '2099-01-31T17:00:00+00:00';
const menu = { shortCode: 'shlink/menu' };
const settings = { longUrl, title: 'Menu', tags: ['food', 'print'], maxVisits: 50 };
const made = await sdk.createShortUrl({
  ...settings,
  customSlug: menu.shortCode,
  validUntil: '2099-01-31T18:00:00+01:00',
});
has(made, { ...menu, longUrl, title: 'Menu', tags: settings.tags, domain: null, forwardQuery: true });
assert.deepEqual(made.meta, { validSince: null, validUntil, maxVisits: 50 });
assert.deepEqual(await sdk.getShortUrl(menu), made);
assert.deepEqual(
  await sdk.createShortUrl({ ...settings, customSlug: menu.shortCode, validUntil, findIfExists: true }),
  made,
);
await assert.rejects(sdk.createShortUrl({ longUrl, customSlug: menu.shortCode, findIfExists: true }), {
  type: ErrorType.INVALID_SLUG,
  customSlug: menu.shortCode,
});
const oddUrl = `https://www.example.org/caf%C3%A9?q=a+b&c=${'d'.repeat(3000)}#e`;
const plain = await sdk.createShortUrl({ longUrl: oddUrl, tags: ['Food'] });
assert.equal((await sdk.createShortUrl({ longUrl: oddUrl, findIfExists: true })).shortCode, plain.shortCode);
const away = await sdk.createShortUrl({ longUrl: 'https://example.org/away', domain, findIfExists: true });
assert.equal(away.domain, domain);
assert.deepEqual(await sdk.getShortUrl(away), away);
await assert.rejects(sdk.getShortUrl({ shortCode: away.shortCode }), { type: ErrorType.INVALID_SHORTCODE });
await assert.rejects(sdk.createShortUrl({ longUrl: 'javascript:alert(1)' }), invalid('longUrl'));
await assert.rejects(sdk.createShortUrl({ longUrl, shortCodeLength: 5 }), invalid('shortCodeLength'));

// Rules, and where they send visitors.
const redirectRules = [
  {
    longUrl: 'https://example.org/android',
    conditions: [
      { type: 'device', matchKey: null, matchValue: 'android' },
      { type: 'query-param', matchKey: 'from', matchValue: 'poster' },
    ],
  },
  { longUrl: 'https://example.org/karte', conditions: [{ type: 'language', matchKey: null, matchValue: 'de' }] },
];
const rules = {
  defaultLongUrl: longUrl,
  redirectRules: redirectRules.map((rule, i) => ({ ...rule, priority: i + 1 })),
};
assert.deepEqual(await sdk.setShortUrlRedirectRules(menu, { redirectRules }), rules);
assert.deepEqual(await sdk.getShortUrlRedirectRules(menu), rules);
const byAddress = { longUrl, conditions: [{ type: 'ip-address', matchKey: null, matchValue: '192.0.2.1' }] };
await assert.rejects(sdk.setShortUrlRedirectRules(menu, { redirectRules: [byAddress] }), invalid('redirectRules'));

/** @param {string} url @param {Record<string, string>} headers */
const visit = async (url, headers) => (await fetch(url, { redirect: 'manual', headers })).headers.get('Location');
const android = {
  'User-Agent':
    'Mozilla/5.0 (Linux; Android 14; Pixel 8) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/131.0.0.0 Mobile Safari/537.36',
};
assert.equal(await visit(`${made.shortUrl}?from=poster`, android), 'https://example.org/android?from=poster');
assert.equal(await visit(made.shortUrl, { ...android, 'Accept-Language': 'de-AT' }), 'https://example.org/karte');
assert.equal(await visit(plain.shortUrl, { 'User-Agent': 'curl/8.5.0' }), oddUrl);

// Totals.
const all = { total: 3, nonBots: 2, bots: 1 };
const ofMenu = { total: 2, nonBots: 2, bots: 0 };
await eventually(async () => (await sdk.getShortUrl(menu)).visitsSummary, ofMenu);
await eventually(async () => (await sdk.getVisitsOverview()).nonOrphanVisits, all);
await eventually(
  async () => (await sdk.tagsStats()).data,
  [
    { tag: 'food', shortUrlsCount: 2, visitsSummary: all },
    { tag: 'print', shortUrlsCount: 1, visitsSummary: ofMenu },
  ],
);

// Lists.
for (const [params, want] of [
  [{}, [away, plain, made]],
  [{ orderBy: { field: 'visits', dir: 'DESC' } }, [made, plain, away]],
  [{ orderBy: { field: 'longUrl', dir: 'ASC' } }, [away, made, plain]],
  [{ searchTerm: 'menu' }, [made]],
  [{ tags: ['food', 'print'] }, [plain, made]],
  [{ tags: ['food', 'print'], tagsMode: 'all' }, [made]],
  [{ excludeTags: ['print'] }, [away, plain]],
  [{ domain }, [away]],
  [{ domain: 'DEFAULT', excludeMaxVisitsReached: true, excludePastValidUntil: true }, [plain, made]],
  [{ startDate: validUntil }, []],
  [{ endDate: '2001-01-01T00:00:00+00:00' }, []],
  [{ page: '3', itemsPerPage: 2 }, []],
]) {
  const codes = (/** @type {{shortCode: string}[]} */ links) => links.map((link) => link.shortCode);
  assert.deepEqual(codes((await sdk.listShortUrls(params)).data), codes(want), JSON.stringify(params));
}
const second = await sdk.listShortUrls({ page: '2', itemsPerPage: 2 });
assert.deepEqual(second.pagination, {
  currentPage: 2,
  pagesCount: 2,
  itemsPerPage: 2,
  itemsInCurrentPage: 1,
  totalItems: 3,
});
assert.deepEqual(second.data, [await sdk.getShortUrl(menu)]);
await assert.rejects(sdk.listShortUrls({ apiKeyName: 'sdk' }), invalid('query'));

// Edits and tags.
const edited = await sdk.updateShortUrl(menu, { title: null, validUntil: null, forwardQuery: false, crawlable: true });
has(edited, { longUrl, title: null, forwardQuery: false, hasRedirectRules: true, visitsSummary: ofMenu });
assert.deepEqual(edited.meta, { validSince: null, validUntil: null, maxVisits: 50 });
await assert.rejects(sdk.updateShortUrl(menu, { crawlable: false }), invalid('crawlable'));
await assert.rejects(sdk.editTag({ oldName: 'food', newName: 'print' }), { type: ErrorType.TAG_CONFLICT });
await assert.rejects(sdk.editTag({ oldName: 'drink', newName: 'tea' }), { type: ErrorType.TAG_NOT_FOUND });
await sdk.editTag({ oldName: 'food', newName: 'lunch' });
assert.deepEqual((await sdk.listTags()).data, ['lunch', 'print']);
await sdk.deleteTags(['lunch', 'a', 'b', 'c', 'd', 'e']);
assert.deepEqual([(await sdk.getShortUrl(menu)).tags, (await sdk.getShortUrl(plain)).tags], [['print'], []]);

// Domains.
const lost = 'https://example.org/lost';
const redirects = { baseUrlRedirect: 'https://example.org/', regular404Redirect: lost, invalidShortUrlRedirect: lost };
assert.deepEqual(await admin.editDomainRedirects({ domain, ...redirects }), redirects);
await assert.rejects(sdk.editDomainRedirects({ domain, ...redirects }), { status: 403 });
await assert.rejects(admin.editDomainRedirects({ domain, regular404Redirect: null }), invalid('regular404Redirect'));
await assert.rejects(admin.editDomainRedirects({ domain: 'none.example' }), { type: ErrorType.DOMAIN_NOT_FOUND });
const domains = (await sdk.listDomains()).data;
assert.deepEqual(
  domains.find((listed) => listed.domain === domain),
  { domain, isDefault: false, redirects },
);
assert.equal(domains.find((listed) => listed.isDefault).domain, new URL(made.shortUrl).host);

// What Waypost does not keep.
for (const call of [
  () => sdk.getShortUrlVisits(menu, { itemsPerPage: 10 }),
  () => sdk.getTagVisits('print'),
  () => sdk.getDomainVisits(domain),
  () => sdk.getOrphanVisits(),
  () => sdk.getNonOrphanVisits(),
  () => sdk.deleteShortUrlVisits(menu),
  () => sdk.deleteOrphanVisits(),
]) {
  await assert.rejects(call, { status: 501, detail: /no row for each visit/ });
}
await assert.rejects(sdk.mercureInfo(), { type: ErrorType.MERCURE_NOT_CONFIGURED });

await sdk.deleteShortUrl(menu);
await assert.rejects(sdk.getShortUrl(menu), { type: ErrorType.INVALID_SHORTCODE, ...menu });
await assert.rejects(sdk.deleteShortUrl(menu), { type: ErrorType.INVALID_SHORTCODE });

const methods = Object.getOwnPropertyNames(ShlinkApiClient.prototype).filter((name) => name !== 'constructor');
assert.deepEqual(
  methods.filter((name) => !called.has(name)),
  [],
);
console.log(`Shlink's SDK made all of its ${methods.length} calls`);
