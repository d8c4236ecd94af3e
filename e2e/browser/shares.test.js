import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { checkAccess, hostile, person, settled, sitting } from './rig.js';

const { server, page, press, sees, follow, newTab, forgive } = await sitting({ flags: ['--trusted-proxies', 'loopback', '--country-header', 'X-Country'] });
const visit = (code, country) => fetch(`${server.visitors}/${code}`, { redirect: 'manual', headers: { 'User-Agent': person, 'X-Country': country } });
const shownAddress = () => page.locator('.made code', { hasText: '/share#' }).textContent();

let address;

test('a link is shared from its page, and a reader can filter and download but sees nothing else', async () => {
  await server.call('POST', '/v1/shorten', { long_url: 'https://example.org/private', title: 'Private title', alias: 'menu', tags: [hostile] });
  for (const country of ['DE', 'DE', 'JP']) await visit('menu', country);
  await server.until('/v1/links/menu/stats', ({ clicks }) => clicks === 3);
  await page.goto(`${server.api}/#/link?code=menu`);
  await page.getByLabel('Who it is for').fill(hostile);
  await page.getByLabel('Shared until').fill('2001-01-01T00:00');
  await press('Share stats');
  await sees('is in the past');
  forgive(422);
  await page.getByLabel('Shared until').fill('2999-01-31T18:00');
  await press('Share stats');
  address = await shownAddress();
  await page.getByRole('cell', { name: hostile, exact: true }).waitFor();
  await checkAccess(page);

  const reader = await newTab();
  const requests = [];
  reader.page.on('request', (request) => requests.push(request));
  await reader.page.goto(address);
  await reader.clicksAre(3);
  await reader.sees('This page works until Jan 31, 2999');
  await checkAccess(reader.page);
  assert.doesNotMatch(await reader.page.locator('body').innerText(), /private|admin|onerror|Sign out|Serving region|How to report/i);
  await reader.page.locator('.bars').getByRole('link', { name: 'Japan' }).click();
  await reader.clicksAre(1);
  await reader.page.reload();
  await reader.clicksAre(1);
  const [download] = await Promise.all([reader.page.waitForEvent('download'), reader.press('CSV')]);
  assert.match(readFileSync(await download.path(), 'utf8'), /^country,JP,1,/m);
  await reader.page.goBack();
  await reader.clicksAre(3);
  await settled(reader.page);

  for (const request of requests) {
    const { referer = '' } = request.headers();
    assert.doesNotMatch(request.url().split('#')[0] + referer, /wpshare_/);
  }
  await reader.page.close();
});

test("a tag's share lists its links without leading to the dashboard", async () => {
  await page.goto(`${server.api}/#/stats?tag=${encodeURIComponent(hostile)}`);
  await sees('Links tagged');
  await press('Share stats');
  const reader = await newTab();
  await reader.page.goto(await shownAddress());
  await reader.sees(`Links tagged ${hostile}`);
  await reader.sees('/menu');
  assert.equal(await reader.page.getByRole('link', { name: /menu/ }).count(), 0);
  await reader.page.close();
});

test('Settings lists every share, and a revoked one says only that it has ended', async () => {
  await follow('Settings');
  await page.getByRole('link', { name: `Tag ${hostile}` }).waitFor();
  page.once('dialog', (dialog) => dialog.accept());
  await press(`Revoke the share ${hostile}`);
  await sees('Revoked.');
  // This browser is signed in, which must not count.
  const reader = await newTab();
  for (const ended of [address, `${server.api}/share`]) {
    await reader.page.goto(ended);
    await reader.sees('These stats are not shared');
  }
  forgive(401);
});
