import assert from 'node:assert/strict';
import { test } from 'node:test';
import { checkAccess, sitting } from './rig.js';

const { server, page, sees, press, follow } = await sitting();
const dialog = page.getByRole('dialog');
const acme = async () => (await server.call('GET', '/v1/owners?q=acme')).owners[0];
const openAcme = () => page.goto(`${server.api}/#/owners?q=acme`);

test('owners are paged, searched and added', async () => {
  for (let i = 100; i < 160; i++) await server.call('POST', '/v1/owners', { name: `team-${i}` });
  await follow('Owners');
  await sees('1 to 50 of 61');
  await press('Next');
  await sees('51 to 61 of 61');
  await page.getByLabel('Search owners').fill('TEAM-15');
  await sees('1 to 10 of 10');
  await checkAccess(page);
  await page.getByLabel('Name of a new owner').fill('acme');
  await press('Add owner');
  await sees('1 to 1 of 1');
  assert.equal(await page.getByRole('link', { name: 'People: acme' }).getAttribute('href'), '#/people?owner=acme');
});

test("an admin makes links for an owner, on that owner's default domain", async () => {
  await server.call('POST', '/v1/shorten', { long_url: 'https://example.org/', alias: 'not-theirs' });
  await server.call('POST', '/v1/domains', { host: 'acme.example', owners: ['acme'] });
  await server.call('PATCH', '/v1/owners/acme', { default_domain: 'acme.example' });
  await follow('New link: acme');
  await sees('New link for acme');
  await page.getByLabel('Destination').fill('https://example.org/menu');
  await page.getByLabel('Code', { exact: true }).fill('menu');
  await press('Create');
  await sees('Saved.');
  assert.equal((await server.call('GET', '/v1/links/menu?domain=acme.example')).owner, 'acme');

  await openAcme();
  await follow('Links: acme');
  await sees('Links of acme');
  await page.getByLabel('Long URL').fill('https://example.org/pasted');
  await press('Shorten');
  await page.locator('.made', { hasText: 'acme.example' }).waitFor();
  await server.until('/v1/links?owner=acme', ({ links }) => links.length === 2);
  await sees('example.org/menu');
  assert.equal(await page.getByText('not-theirs').count(), 0);
});

test('the default domain is chosen under Settings', async () => {
  await server.call('POST', '/v1/domains', { host: 'go.example' });
  await follow('Settings');
  const choice = page.getByLabel('New links go to');
  await choice.selectOption('go.example');
  assert.equal(await choice.getByText('acme.example').count(), 0);
  await press('Set default');
  await sees('New links go to go.example.');
  await follow('Links');
  await page.getByLabel('Long URL').fill('https://example.org/own');
  await press('Shorten');
  await page.locator('.made', { hasText: 'go.example' }).waitFor();
  await follow('New link with settings');
  await page.getByLabel('Destination').waitFor();
  assert.equal(await page.getByLabel('Domain', { exact: true }).inputValue(), 'go.example');
});

test('an owner is suspended, reinstated, and erased once its name is typed', async () => {
  await openAcme();
  await press('Suspend acme');
  await dialog.getByLabel('Reason').fill('Unpaid');
  await press('Suspend');
  await page.getByRole('row', { name: /acme suspended/ }).waitFor();
  assert.equal((await server.call('GET', '/v1/blocks')).blocks[0].reason, 'Unpaid');
  await press('Reinstate acme');
  await page.getByRole('button', { name: 'Suspend acme' }).waitFor();

  await press('Erase acme');
  await dialog.getByLabel('Type acme to confirm').fill('acm');
  await press('Erase for good');
  await sees('That is not the name');
  await checkAccess(page);
  assert.equal((await acme()).erased, false);
  await dialog.getByLabel('Type acme to confirm').fill('acme');
  await press('Erase for good');
  await page.getByRole('row', { name: /acme erased/ }).waitFor();
  assert.equal((await acme()).erased, true);
});
