import assert from 'node:assert/strict';
import { test } from 'node:test';
import { checkAccess, hostile, person, settled, sitting } from './rig.js';

const { server, page, sees, press, follow, clicksAre, forgive } = await sitting({ flags: ['--trusted-proxies', '127.0.0.1/32', '--country-header', 'X-Country'] });
const country = (code) => page.locator(`.map [data-country=${code}]`);
const legend = () => page.getByRole('group', { name: 'Totals' }).locator('tbody tr');

const { domain } = await server.call('POST', '/v1/shorten', { long_url: 'https://example.org/', alias: 'one', tags: [hostile] });
await server.call('POST', '/v1/shorten', { long_url: 'https://example.org/', alias: 'two', tags: [hostile] });
for (const [code, from] of [['one', 'BR'], ['one', 'BR'], ['one', 'BR'], ['one', 'DZ'], ['two', 'DZ'], ['two', 'SG']]) {
  await fetch(`${server.visitors}/${code}?utm_term=maps&utm_content=footer`, { redirect: 'manual', headers: { 'User-Agent': person, 'X-Country': from } });
}
await server.until('/v1/stats', ({ clicks }) => clicks === 6);

test('the figures do not wait for the map, whose loss is told', async () => {
  await page.route('**/world.json', (route) => route.fulfill({ status: 503 }), { times: 1 });
  await follow('Stats');
  await clicksAre(6);
  await sees('The map could not be loaded');
  forgive(503);
});

test('the map filters by pointer and by keyboard, and the list has the countries that it lacks', async () => {
  await follow('Singapore');
  await clicksAre(1);
  await country('BR').click();
  await clicksAre(3);
  await country('BR').hover();
  assert.match(await page.locator('.map .tip').textContent(), /Brazil\n3 clicks/);
  await country('BR').click();
  await clicksAre(6);
  await checkAccess(page);

  await country('BR').focus();
  await page.keyboard.press('ArrowRight');
  assert.match(await page.locator('.map .tip').textContent(), /Algeria\n2 clicks/);
  await page.keyboard.press('Enter');
  await clicksAre(2);
  assert.match(page.url(), /country=DZ/);
});

test("a campaign's term and content, and the region that served the click, are breakdowns", async () => {
  for (const [tab, text] of [['Term', 'maps'], ['Content', 'footer'], ['Serving region', 'The region that served the click']]) {
    await press(tab);
    await sees(text);
  }
});

test('links and tags are compared, at an address that can be shared', async () => {
  await follow('Links');
  await page.getByLabel('Select all').check();
  await follow('Compare');
  await press(`Add Tag: ${hostile}`);
  await legend().nth(2).waitFor();
  await page.getByLabel('Range').selectOption('7d');
  await page.reload();
  await legend().nth(2).waitFor();
  assert.deepEqual(await legend().locator('td:nth-child(2)').allTextContents(), ['2', '4', '6']);
  assert.equal(await page.getByLabel('Range').inputValue(), '7d');
  assert.equal(await page.locator('.chart polyline').count(), 3);
  await page.locator('.chart').focus();
  assert.ok((await page.locator('.tip').textContent()).includes(` Tag: ${hostile}`));
  await checkAccess(page);
  await press(`Remove ${domain}/two`);
  await settled(page);
  assert.deepEqual(await legend().getByRole('link').allTextContents(), [`${domain}/one`, `Tag: ${hostile}`]);
});

test('a code without a domain is compared on the default domain', async () => {
  await page.goto(`${server.api}/#/compare?link=one&link=${domain}/two`);
  await legend().getByRole('link', { name: 'one', exact: true }).waitFor();
  assert.equal(await page.locator('.chart polyline').count(), 2);
  assert.equal(await legend().locator('.error').count(), 0);
});

test('a link that is gone leaves the other lines, and a comparison is bounded', async () => {
  await page.goto(`${server.api}/#/compare?link=${domain}/gone&link=${domain}/one&tag=a&tag=b&tag=c&tag=d`);
  await sees('Only the first 5 of 6 are shown');
  await legend().first().locator('.error').waitFor();
  assert.equal(await page.locator('.chart polyline').count(), 4);
  forgive(404);
});
