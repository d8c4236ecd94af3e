import assert from 'node:assert/strict';
import { test } from 'node:test';
import { checkAccess, sitting } from './rig.js';

const { server, page, sees, press, follow, forgive } = await sitting();

/** @param {string} host */
async function addDomain(host) {
  await page.getByLabel('New domain').fill(host);
  await press('Add domain');
}

/** @param {string} host */
const domain = async (host) => (await server.call('GET', '/v1/domains')).domains.find((known) => known.host === host);

test('a new token stays until it is dismissed', async () => {
  await follow('Settings');
  const tokens = page.locator('.made code');
  for (const name of ['first', 'second']) {
    await page.getByLabel('Name of a new key').fill(name);
    await press('Create key');
    await page.getByRole('button', { name: `Revoke ${name}` }).waitFor();
  }
  const shown = await tokens.allTextContents();
  assert.equal(shown.length, 2);
  await addDomain('redraw.example');
  await page.locator('summary', { hasText: 'redraw.example' }).waitFor();
  await follow('Operations');
  await sees('Hot links');
  await follow('Settings');
  await sees('API keys');
  assert.deepEqual(await tokens.allTextContents(), shown);
  await checkAccess(page);
  await press('Dismiss');
  assert.deepEqual(await tokens.allTextContents(), shown.slice(1));
});

test('adding a domain again never wipes its owners', async () => {
  await server.call('POST', '/v1/domains', { host: 'brand.example', owners: ['admin'] });
  await addDomain('Brand.example');
  await sees('registered already');
  forgive(409);
  await server.call('DELETE', '/v1/domains/brand.example');
  await addDomain('brand.example');
  await sees('still only for admin');
  assert.deepEqual((await domain('brand.example')).owners, ['admin']);
});

test('saving a domain keeps what was changed elsewhere', async () => {
  const editor = page.locator('details', { hasText: 'redraw.example' });
  await page.locator('summary', { hasText: 'brand.example' }).waitFor();
  await editor.locator('summary').click();
  await server.call('PATCH', '/v1/domains/redraw.example', { owners: ['admin'] });
  await editor.getByLabel('Root goes to').fill('https://example.org/home');
  await page.keyboard.press('Enter');
  await sees('Saved.');
  const saved = await domain('redraw.example');
  assert.deepEqual([saved.owners, saved.root_url], [['admin'], 'https://example.org/home']);
});

test("a domain's file for apps is saved as JSON, and a mistake in it is shown beside it", async () => {
  const editor = page.locator('details', { hasText: 'redraw.example' });
  const file = editor.getByLabel('File for Android apps');
  await file.fill('[{');
  await editor.getByRole('button', { name: 'Save' }).click();
  await file.and(page.locator('[aria-invalid=true]')).waitFor();
  await file.fill('[{"relation": []}]');
  const answered = page.waitForResponse((response) => response.request().method() === 'PATCH');
  await editor.getByRole('button', { name: 'Save' }).click();
  await answered;
  assert.deepEqual((await domain('redraw.example')).assetlinks, [{ relation: [] }]);
});

test('the Blocked card follows blocks made elsewhere', async () => {
  await follow('Operations');
  await sees('No link is blocked');
  await server.call('POST', '/v1/shorten', { long_url: 'https://example.org/', alias: 'bait' });
  await server.call('POST', '/v1/links/bait/block', { reason: 'Reported as phishing' });
  await sees('Reported as phishing');
});

test('no table scrolls sideways on a phone', async () => {
  await page.setViewportSize({ width: 375, height: 800 });
  for (const [path, text] of [['operations', 'Hot links'], ['settings', 'API keys'], ['api', 'Routes']]) {
    await page.goto(`${server.api}/#/${path}`);
    await page.getByRole('heading', { name: text }).waitFor();
    const tooWide = await page.evaluate(() => {
      for (const details of document.querySelectorAll('details')) details.open = true;
      return [...document.querySelectorAll('.scroll')].filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.ariaLabel);
    });
    assert.deepEqual(tooWide, [], path);
  }
});
