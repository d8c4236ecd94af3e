import assert from 'node:assert/strict';
import { test } from 'node:test';
import { checkAccess, hostile, sitting } from './rig.js';

const { server, key, page, sees, press, follow, signIn, listLoaded, forgive } = await sitting();
const dialog = page.getByRole('dialog');
const listed = async (name) => (await server.call('GET', '/v1/keys')).keys.find((known) => known.name === name);

async function makeKey(token, name, scope) {
  const headers = { Authorization: `Bearer ${token}` };
  const response = await fetch(`${server.api}/v1/keys`, { method: 'POST', headers, body: JSON.stringify({ name, scope }) });
  return response.json();
}

async function become(token) {
  await follow('Links');
  await listLoaded();
  await press('Sign out');
  await signIn(token);
  await listLoaded();
  await follow('Settings');
  await sees('API keys');
}

test('a new key has the links scope, and can expire', async () => {
  await follow('Settings');
  await page.getByLabel('Name of a new key').fill('script');
  await page.getByLabel('Expires').selectOption('In 30 days');
  await press('Create key');
  await page.getByRole('row', { name: /script.*links.*by browser.*None known/ }).waitFor();
  const made = await listed('script');
  assert.equal(Math.round((Date.parse(made.expires_at) - Date.now()) / 86_400_000), 30);
  await press('Dismiss');
});

test('revoking a key offers to revoke those that it made', async () => {
  const leaked = await makeKey(server.key, 'leaked', 'write');
  const child = await makeKey(leaked.token, hostile, 'write');
  await makeKey(child.token, 'grandchild', 'read');
  await page.reload();
  await press('Revoke leaked');
  await dialog.getByText('It made 2 keys').waitFor();
  await dialog.getByRole('row', { name: /grandchild/ }).waitFor();
  await checkAccess(page);
  await dialog.getByLabel('Also revoke').check();
  await press('Revoke');
  await page.getByRole('button', { name: 'Revoke grandchild' }).waitFor({ state: 'detached' });
  assert.deepEqual([await listed('leaked'), await listed(hostile), await listed('grandchild')], [undefined, undefined, undefined]);
});

test('a links key is offered nothing to manage', async () => {
  await server.call('POST', '/v1/domains', { host: 'go.example' });
  await become((await makeKey(server.key, 'editor', 'links')).token);
  await sees('go.example');
  assert.equal(await page.getByRole('button', { name: /Revoke|Create key|Set default/ }).count(), 0);
  await become(key.token);
});

test('revoking the last admin key asks first', async () => {
  await press('Revoke first');
  const warning = dialog.getByText('No admin key will be left');
  await dialog.getByText('browser (this session)').waitFor();
  assert.equal(await warning.isVisible(), false);
  await dialog.getByLabel('Also revoke').check();
  await warning.waitFor();
  await dialog.getByLabel('Also revoke').uncheck();
  await press('Revoke');
  await page.getByRole('button', { name: 'Revoke first' }).waitFor({ state: 'detached' });

  // The key "script" is the only one that this key made.
  await press('Revoke browser');
  await warning.waitFor();
  await press('Cancel');
  page.once('dialog', (question) => question.accept());
  await press('Revoke script');
  await page.getByRole('button', { name: 'Revoke script' }).waitFor({ state: 'detached' });
  const asked = page.waitForEvent('dialog');
  const pressed = press('Revoke browser');
  const question = await asked;
  assert.match(question.message(), /No admin key will be left/);
  await question.accept();
  await pressed;
  await page.getByRole('button', { name: 'Sign in', exact: true }).waitFor();
  forgive(401);
});
