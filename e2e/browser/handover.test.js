import assert from 'node:assert/strict';
import { test } from 'node:test';
import { checkAccess, sitting } from './rig.js';

const { server, page, sees, press, follow, forgive } = await sitting();
await server.call('POST', '/v1/owners', { name: 'sales' });
for (const [alias, tags] of [['single', []], ['flyer', ['spring']], ['poster', ['spring']], ['stays', []]]) {
  await server.call('POST', '/v1/shorten', { long_url: 'https://example.org/', alias, tags });
}

const ownerOf = async (code) => (await server.call('GET', `/v1/links/${code}`)).owner;

async function preview(owner) {
  await page.getByLabel('New owner').fill(owner);
  await press('Preview');
}

test('one link moves after a preview, and its history says so', async () => {
  await page.goto(`${server.api}/#/link?code=single`);
  await follow('Hand over');
  await preview('nobody');
  await sees('no owner "nobody"');
  forgive(422);
  await preview('sales');
  await sees('1 link would move to sales.');
  assert.equal(await ownerOf('single'), 'admin');
  await press('Hand 1 link over to sales');
  await sees('1 link moved to sales.');
  await page.goto(`${server.api}/#/link?code=single`);
  await sees('Owner: admin → sales');
  await sees('Handed over');
  assert.equal(await page.getByRole('button', { name: 'Undo', exact: true }).count(), 0);
});

test("a tag's links move, and a changed form needs a new preview", async () => {
  await page.goto(`${server.api}/#/?tag=spring`);
  await follow('Hand over');
  await preview('sales');
  await sees('2 links would move to sales.');
  await checkAccess(page);
  await page.getByLabel('Tag').fill('Spring');
  assert.equal(await page.getByRole('button', { name: /^Hand 2/ }).count(), 0);
  await press('Preview');
  await press('Hand 2 links over to sales');
  await sees('2 links moved to sales.');
  assert.deepEqual(await Promise.all(['flyer', 'poster', 'stays'].map(ownerOf)), ['sales', 'sales', 'admin']);
});

test('an empty tag field means every link', async () => {
  await page.getByLabel('Tag').fill('');
  await press('Preview');
  await sees('1 link would move to sales.');
});
