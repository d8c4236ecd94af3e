import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { checkAccess, hostile, person, sitting } from './rig.js';

// The tests are the steps of one sitting.
const { server, key, page, sees, press, follow, clicksAre, signIn, forgive } = await sitting({ signedIn: false });
let shortURL;

const visit = (query, headers) => fetch(shortURL + query, { redirect: 'manual', headers: { 'User-Agent': person, ...headers } });
const route = () => `/v1/links/${shortURL.split('/').pop()}`;

test('signing in exchanges the key for a cookie that scripts cannot read', async () => {
  assert.match((await page.goto(server.api)).headers()['content-security-policy'], /default-src 'none'; script-src 'self'/);
  await signIn('wp_wrong');
  await sees('This API key is not known');
  forgive(401);
  await checkAccess(page);
  await signIn(key.token);
  await sees('No links yet');
  const [cookie] = await page.context().cookies();
  assert.deepEqual([cookie.httpOnly, cookie.sameSite, cookie.value.includes(key.token)], [true, 'Strict', false]);
});

test('a pasted URL is ready to copy, by keyboard alone', async () => {
  await page.keyboard.type(`${server.api}/openapi.json`);
  await page.keyboard.press('Enter');
  shortURL = await page.locator('.made b').textContent();
  await page.keyboard.press('Enter');
  await sees('Copied.');
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), shortURL);
  await checkAccess(page);
});

test('a visit makes the count rise, and a breakdown filters', async () => {
  await page.locator('a.short').click();
  await sees('No clicks in this range');
  await sees('Live: 0');
  const tab = await page.context().newPage();
  await tab.goto(shortURL);
  assert.equal(tab.url(), `${server.api}/openapi.json`);
  await tab.close();
  await visit(`?utm_source=${encodeURIComponent(hostile)}`, { Referer: 'https://news.example/' });
  await visit('', { Referer: `https://${hostile}/` });
  await sees('Live: 3');
  await clicksAre(3);
  await sees('No countries are known');
  await page.locator('.chart').hover({ position: { x: 5, y: 50 } });
  assert.match(await page.locator('.tip').textContent(), /0 clicks/);
  await press('Source');
  await follow(hostile);
  await clicksAre(1);
  await checkAccess(page);
  const [download] = await Promise.all([page.waitForEvent('download'), follow('CSV')]);
  assert.match(readFileSync(await download.path(), 'utf8'), /\+05:30,1,.*referrer,news.example,1/s);
  await page.getByTitle('Remove the filter').click();
  await clicksAre(3);
});

test('the editor shows errors beside their fields, keeps what was typed and notices another edit', async () => {
  await follow('Edit');
  await page.getByLabel('Title', { exact: true }).fill(hostile);
  await page.getByLabel('Tags').fill(`${hostile}, print`);
  await follow('Stats');
  await sees('All links');
  await page.goBack();
  await sees('Your unsaved changes are still here');
  await press('Add a rule');
  await page.getByLabel('Countries').fill('Germany');
  await page.getByLabel('Goes to').fill('example.org/a');
  await press('Split A/B');
  await page.getByLabel('Goes to').last().fill('example.org/b');
  await press('Save');
  await page.locator('.field:has([name="rules[0].country"]) .error').getByText('two-letter code').waitFor();
  await checkAccess(page);
  await page.getByLabel('Countries').fill('de');
  await server.call('PATCH', route(), { utm: { source: 'colleague' } });
  await press('Save');
  await sees('UTM: source colleague');
  await press('Save');
  await sees(`Title: ${hostile}`);
  const { title, utm, rules } = await server.call('GET', route());
  assert.deepEqual([title, utm.source, rules[0].country, rules[0].split.length], [hostile, 'colleague', ['DE'], 2]);
  [412, 422].forEach(forgive);
});

test('undo brings the version before back, and hostile text stays text', async () => {
  await follow('Links');
  await page.getByRole('button', { name: `Only the tag ${hostile}` }).click();
  await sees(`Tag: ${hostile}`);
  assert.equal(await page.locator('main img').count(), 0);
  await page.locator('a.short').click();
  await press('Undo');
  await sees('Restored version 2');
  assert.equal((await server.call('GET', route())).title, '');
});

test('a dropped file is previewed, imported and reported on', async () => {
  await follow('Import');
  const dataTransfer = await page.evaluateHandle(() => {
    const transfer = new DataTransfer();
    transfer.items.add(new File(['URL;Alias\nexample.org/one;one\nexample.org/two;two\njavascript:x;three\n'], 'links.csv'));
    return transfer;
  });
  await page.locator('.drop').dispatchEvent('drop', { dataTransfer });
  await sees('2 links to create');
  await checkAccess(page);
  assert.equal((await server.call('GET', '/v1/links')).links.length, 1);
  await press('Import 2 links');
  await sees('2 links created');
  await sees('which is never allowed');
});

test('search and bulk actions', async () => {
  await follow('See your links');
  await page.getByLabel('Search links').fill('example.org');
  await page.waitForURL(/q=example/);
  await page.waitForFunction(() => document.querySelectorAll('a.short').length === 2 && !document.querySelector('[aria-busy=true]'));
  for (const box of await page.getByRole('checkbox').all()) await box.check();
  await press('Delete');
  await sees('No link matches');
  assert.equal((await server.call('GET', '/v1/links?deleted=true')).links.length, 2);
});

test('estimates show their interval, and a region that is behind is named', async () => {
  // One small server neither samples nor lags, so its real answer is altered on the way.
  await page.route(/\/v1\/stats\?/, async (request) => {
    const stats = await (await request.fetch()).json();
    stats.breakdowns.referrer = [{ value: 'news.example', clicks: 3, low: 1, high: 9 }];
    await request.fulfill({ json: { ...stats, sampled: true, as_of: { local: '2026-01-02T03:04:00Z' } } });
  });
  await follow('Stats');
  await sees('1–9');
  await sees('Region local is behind: its clicks are counted up to Jan 2, 2026, 8:34');
  await page.unrouteAll({ behavior: 'wait' });
  await follow('Links');
});

test('a dimension and a setting that the dashboard has never heard of are shown', async () => {
  await page.route(/\/stats\?/, async (request) => {
    const address = new URL(request.request().url());
    const filtered = address.searchParams.get('time_of_day') === 'evening';
    address.searchParams.delete('time_of_day');
    const stats = await (await request.fetch({ url: address.href })).json();
    stats.breakdowns.time_of_day = [{ value: 'evening', clicks: 2, low: 2, high: 2 }];
    await request.fulfill({ json: filtered ? { ...stats, clicks: 2 } : stats });
  });
  await page.route(/\/history\?/, async (request) => {
    const history = await (await request.fetch()).json();
    history.events[1].changes.push({ field: 'mascot_name', before: null, after: 'Otto' });
    await request.fulfill({ json: history });
  });
  await page.locator('a.short').click();
  await sees('Mascot name: Otto');
  const creation = await page.locator('.history li').last().locator('p.small').allTextContents();
  assert.deepEqual(creation, [`Destination: ${server.api}/openapi.json`]);
  await follow('evening');
  await sees('Time of day: evening');
  await clicksAre(2);
  await page.unrouteAll({ behavior: 'wait' });
  await follow('Links');
});

test('the other pages', async () => {
  await server.call('POST', `${route()}/block`, { reason: hostile });
  for (const [tab, text] of [['Stats', 'Top links'], ['API', '/v1/shorten'], ['Operations', /^NORMAL$/]]) {
    await follow(tab);
    await sees(text);
    await checkAccess(page);
  }
  await sees(hostile);
  await press('Lift');
  await sees('No link is blocked');
  await follow('Settings');
  await page.getByLabel('New domain').fill('go.example');
  await press('Add domain');
  await page.locator('summary').getByText('go.example').click();
  await page.getByLabel('Name of a new key').fill('laptop');
  await press('Create key');
  await sees(/^wp_/);
  await checkAccess(page);
  await press('Dismiss');
});

test('a long history shows its end, and the owner whose edits had to wait is named', async () => {
  await server.call('POST', '/v1/shorten', { long_url: 'https://example.org/', alias: 'busy' });
  const titles = Array.from({ length: 260 }, (_, i) => `Title ${i + 2}`);
  await Promise.all(titles.slice(0, 100).map((title) => server.call('PATCH', '/v1/links/busy', { title })));
  await server.call('POST', '/v1/bulk/edit', { links: titles.slice(100).map((title) => ({ code: 'busy', title })) });
  await page.goto(`${server.api}/#/link?code=busy`);
  await sees('version 261');
  await sees('For earlier changes');
  assert.equal(await page.locator('ol.history > li').count(), 50);
  await follow('Operations');
  await page.getByRole('row', { name: /admin.*the limit of .*\(--write-/ }).first().waitFor();
  await checkAccess(page);
  await server.call('DELETE', '/v1/links/busy');
});

test("visitors' pages", async () => {
  await server.call('PATCH', route(), { password: 'open' });
  for (const address of [`${server.visitors}/nothing`, `${server.visitors}/one`, `${shortURL}+`, shortURL]) {
    await page.goto(address);
    await checkAccess(page);
  }
  await page.getByLabel('Password').fill('open');
  await Promise.all([page.waitForURL(/openapi/), page.keyboard.press('Enter')]);
  [404, 410].forEach(forgive);
});

test('signing out and revoking the key both end the session', async () => {
  await page.goto(server.api);
  await press('Sign out');
  await sees('Sign in to Waypost');
  assert.deepEqual(await page.context().cookies(), []);
  await signIn(key.token);
  await page.locator('a.short').waitFor();
  await server.call('DELETE', `/v1/keys/${key.id}`);
  await follow('Settings');
  await sees('Sign in to Waypost');
  forgive(401);
});
