import assert from 'node:assert/strict';
import { get } from 'node:http';
import { test } from 'node:test';
import { checkAccess, hostile, person, settled, sitting } from './rig.js';

const { server, page, sees, press, follow, clicksAre, signIn } = await sitting({ flags: ['--trusted-proxies', '127.0.0.1/32', '--country-header', 'X-Country'] });
const long_url = 'https://example.org/';
const visit = (code, headers) => fetch(`${server.visitors}/${code}`, { redirect: 'manual', headers: { 'User-Agent': person, ...headers } });
const rowsOf = (table) => page.getByRole('group', { name: table, exact: true }).locator('tbody tr').evaluateAll((rows) => rows.map((row) => row.innerText.replace(/\s+/g, ' ').trim()));

async function redraw() {
  await page.reload();
  await page.locator('.chart').waitFor();
  await settled(page);
}

test('the editor turns conversions on, and the chart marks that edit', async () => {
  await server.call('POST', '/v1/shorten', { long_url, alias: 'shop' });
  await page.goto(`${server.api}/#/edit?code=shop`);
  await page.getByLabel('Track conversions').check();
  await press('Save');
  await sees('Track conversions: off → on');
  await server.until('/v1/links/shop/stats', ({ edits }) => edits);
  await redraw();
  await page.locator('.chart .mark').hover();
  assert.match(await page.locator('.chart .tip').textContent(), /Edited .*: Track conversions$/);
});

test('conversions show in their own currencies, follow a filter and reach the list', async () => {
  const tokens = [];
  for (const country of ['DE', 'DE', 'DE', 'JP']) {
    const { headers } = await visit('shop', { 'X-Country': country });
    tokens.push(new URL(headers.get('Location')).searchParams.get('wp_click'));
  }
  await server.until('/v1/links/shop/stats', ({ clicks }) => clicks === 4);
  await redraw();
  await sees('How to report one');

  // The rupiah has two decimals in ISO 4217, but none in the browser's tables.
  for (const [click, event, amount, currency] of [[0, 'sale', 1990, 'EUR'], [1, 'sale', 150000, 'IDR'], [3, 'sale', 1990, 'JPY'], [0, 'tip', 1500, 'KWD'], [0, 'tip', 10, 'EUR']]) {
    await server.call('POST', '/v1/conversions', { click: tokens[click], event, id: currency, amount, currency });
  }
  await server.until('/v1/links/shop/stats', ({ conversions }) => conversions.reduce((sum, { count }) => sum + count, 0) === 5);
  await redraw();
  assert.deepEqual(await rowsOf('Conversions'), ['sale 3 75.0% €19.90 IDR 1,500.00 ¥1,990', 'tip 2 50.0% €0.10 KWD 1.500']);
  assert.deepEqual(await page.locator('.bars li', { hasText: 'Japan' }).locator('.count').allTextContents(), ['1', '25%', '1 conversions', '100.0%']);
  await follow('Japan');
  await clicksAre(1);
  assert.deepEqual(await rowsOf('Conversions'), ['sale 1 100.0% ¥1,990']);
  await follow('Links');
  await sees('5 conversions (125.0%) · €20.00');
});

test("a split shows its verdict and variants, and users' names stay text", async () => {
  await server.call('PATCH', '/v1/links/shop', { rules: [{ split: [{ name: 'old', long_url }, { name: 'new', long_url }] }] });
  const { verdict } = await server.until('/v1/links/shop/stats', (stats) => stats.verdict);
  await page.locator('a.short').click();
  await sees(verdict.detail);
  assert.deepEqual(await rowsOf('Variants'), ['old 0 0 0', 'new 0 0 0']);
  await page.getByLabel('Goal').selectOption('tip');
  await page.locator('.experiment li').first().waitFor();
  assert.equal(await page.getByLabel('Goal').inputValue(), 'tip');

  // A winner takes thousands of visitors, and the API refuses such names, so its answer is altered on the way.
  await page.route(/\/stats\?/, async (request) => {
    const stats = await (await request.fetch()).json();
    const variants = [{ value: hostile, unique_visitors: 2000, converted: 200, rate: 0.1 }, { value: 'old', unique_visitors: 2000, converted: 100, rate: 0.05 }];
    stats.verdict = { ...verdict, winner: hostile, leader: hostile, event: hostile, detail: `${hostile} wins.`, variants };
    stats.conversions = [{ event: hostile, count: 300, rate: 0.075, amounts: {} }];
    await request.fulfill({ json: stats });
  });
  await redraw();
  assert.equal(await page.locator('.experiment li').first().textContent(), `${hostile} · winner200 of 2,00010.0%`);
  assert.deepEqual(await rowsOf('Conversions'), [`${hostile} 300 7.5%`]);
  await checkAccess(page);
  await page.unrouteAll({ behavior: 'wait' });
});

test('an unknown code is claimed on its own domain, but a reader sees none', async () => {
  await server.call('POST', '/v1/domains', { host: 'go.example' });
  await follow('Stats');
  await follow('Unknown codes');
  await sees('Nobody has asked');
  // fetch cannot set Host.
  get(`${server.visitors}/shpo`, { headers: { Host: 'go.example', 'User-Agent': person } }, (response) => response.resume());
  await server.until('/v1/unknown-codes', ({ codes }) => codes.length);
  await page.route(/\/unknown-codes\?/, async (request) => {
    const { codes } = await (await request.fetch()).json();
    await request.fulfill({ json: { codes: [...codes, { domain: 'go.example', code: hostile, visits: 1 }], missing_regions: ['us'] } });
  }, { times: 1 });
  await page.getByLabel('Range').selectOption('30d');
  await sees('Region us did not answer');
  assert.deepEqual(await rowsOf('Unknown codes'), ['go.example/shpo 1 Claim', `go.example/${hostile} 1 Claim`]);
  await checkAccess(page);
  await follow('Claim go.example/shpo');
  await page.getByLabel('Destination').fill(long_url);
  await press('Create');
  await page.getByRole('heading', { name: 'go.example/shpo' }).waitFor();

  const reader = await server.call('POST', '/v1/keys', { name: 'reader', scope: 'read' });
  await page.goto(`${server.api}/#/unknown`);
  await sees('Nobody has asked');
  await press('Sign out');
  await signIn(reader.token);
  await sees('Only those who may create links');
  await follow('Stats');
  await sees('Overview');
  assert.equal(await page.getByRole('link', { name: 'Unknown codes' }).count(), 0);
});
