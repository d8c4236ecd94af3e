import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { test } from 'node:test';
import { checkAccess, hostile, sitting } from './rig.js';

const { server, page, press, follow, sees, signIn, forgive } = await sitting();
const good = 'https://example.org/good';
const leaked = await server.call('POST', '/v1/keys', { name: hostile, scope: 'write' });

async function asLeaked(method, path, body) {
  const response = await fetch(server.api + path, { method, headers: { Authorization: `Bearer ${leaked.token}` }, body: JSON.stringify(body) });
  assert.ok(response.ok, await response.text());
}

await server.call('POST', '/v1/bulk/create', { links: Array.from({ length: 60 }, (_, i) => ({ long_url: good, alias: `link-${i}` })) });
await asLeaked('PATCH', '/v1/links/link-0', { long_url: 'https://example.org/bad', title: hostile });
await asLeaked('PATCH', '/v1/links/link-1', { long_url: 'https://example.org/bad' });
await asLeaked('POST', '/v1/shorten', { long_url: 'https://example.org/bad', alias: 'planted' });
await asLeaked('POST', '/v1/keys', { name: 'spare', scope: 'write' });
await server.call('PATCH', '/v1/links/link-1', { title: 'Mine' });
const changes = page.getByRole('list', { name: 'Changes' }).getByRole('listitem');
const countIs = (count) => page.waitForFunction((n) => document.querySelectorAll('ol.history > li').length === n, count);

test('the trail pages, filters and exports', async () => {
  await follow('Audit');
  await countIs(50);
  await press('Show earlier');
  await sees('There are no earlier changes.');
  assert.ok((await changes.count()) > 65);

  await page.getByLabel('Code of a link').fill('no-such-link');
  await press('Filter');
  await sees('there is no link');
  forgive(404);
  await page.getByLabel('Code of a link').fill('link-1');
  await press('Filter');
  await countIs(3);
  await checkAccess(page);

  const download = page.waitForEvent('download');
  await follow('Export CSV');
  const rows = await readFile(await (await download).path(), 'utf8');
  assert.equal(rows.match(/,link\.(created|updated),/g).length, 3);
});

test("a link's history leads to its author's changes, and they are undone after a preview", async () => {
  await page.goto(`${server.api}/#/link?code=link-0`);
  await follow(leaked.id);
  await countIs(4);
  await sees(`Title: ${hostile}`);
  await page.getByRole('link', { name: 'Undo from here…' }).last().click();
  await sees('1 to leave · 1 to delete · 1 to restore');
  await checkAccess(page);

  page.once('dialog', (dialog) => dialog.dismiss());
  await press('Undo 2 links');
  assert.equal((await server.call('GET', '/v1/links/link-0')).version, 2);
  page.once('dialog', (dialog) => dialog.accept());
  await press('Undo 2 links');
  await sees('1 left · 1 deleted · 1 restored');
  assert.equal((await server.call('GET', '/v1/links/link-0')).long_url, good);
  assert.equal((await server.call('GET', '/v1/links/link-1')).title, 'Mine');

  page.once('dialog', (dialog) => dialog.accept());
  await press('Revoke spare');
  await sees('No longer works');
  await press('Preview');
  await sees('1 to leave · 2 already as before');
});

test('an editor has no audit trail', async () => {
  const editor = await server.call('POST', '/v1/keys', { name: 'editor', scope: 'links' });
  await page.goto(`${server.api}/#/audit`);
  await countIs(50);
  await press('Sign out');
  await signIn(editor.token);
  await sees('Only managers');
  assert.equal(await page.getByRole('link', { name: 'Audit' }).count(), 0);
});
