import assert from 'node:assert/strict';
import { test } from 'node:test';
import { checkAccess, sitting } from './rig.js';

const { server, key, page, sees, press, follow, signIn, listLoaded, newTab, forgive } = await sitting();
const email = 'ada@example.org';
const password = 'correct horse battery';

for (const name of ['acme', 'shop']) await server.call('POST', '/v1/owners', { name });
await server.call('POST', '/v1/shorten?owner=shop', { long_url: 'https://example.org/', alias: 'of-the-shop' });

async function signOut() {
  await press('Sign out');
  await sees('Sign in to Waypost');
}

async function signInWith(secret) {
  await page.getByLabel('Email').fill(email);
  await page.getByLabel('Password').fill(secret);
  await page.keyboard.press('Enter');
}

test('an invitation lets a person choose a password, once', async () => {
  await page.goto(`${server.api}/#/people?owner=acme`);
  await page.getByLabel('Email').fill('not an address');
  await page.getByLabel('Role').selectOption('manager');
  await press('Make invitation link');
  await sees('must be one address');
  forgive(422);
  await page.getByLabel('Email').fill(email);
  await press('Make invitation link');
  await sees('Invited by browser');
  const link = await page.locator('.made code').textContent();
  await checkAccess(page);
  await signOut();

  await page.goto(link);
  await sees(`${email} is invited as manager`);
  await checkAccess(page);
  await page.getByLabel('Choose a password').fill(password);
  await press('Join');
  await listLoaded();
  assert.ok(!page.url().includes('token'));
  await page.goto(link);
  await sees('has been used');
  forgive(410);
});

test('a person joins a second owner, and every tab follows a switch', async () => {
  const invited = await server.call('POST', '/v1/owners/shop/members', { email, role: 'viewer' });
  await page.goto(invited.invite_url);
  await press(`Join as ${email}`);
  await sees('of-the-shop');
  assert.equal(await page.getByRole('link', { name: 'People' }).count(), 0);
  const other = await newTab('/');
  await other.listLoaded();
  await page.getByLabel('Owner that you act for').selectOption('acme');
  await other.sees('This tab now acts as acme too');
  await other.page.close();
  await listLoaded();
  assert.equal(await page.getByText('of-the-shop').count(), 0);
  await checkAccess(page);
});

test('removing the last manager asks first', async () => {
  await follow('People');
  const asked = new Promise((resolve) => page.once('dialog', (dialog) => dialog.dismiss().then(() => resolve(dialog.message()))));
  await press(`Remove ${email}`);
  assert.match(await asked, /last manager/);
  assert.equal((await server.call('GET', '/v1/owners/acme/members')).total, 1);
});

test('a person changes their password, and signs in with it', async () => {
  await follow('Account');
  await page.getByLabel('Current password').fill(password);
  await page.getByLabel('New password').fill('a second password');
  await checkAccess(page);
  await press('Change password');
  await sees('Your password is changed');
  await follow('Links');
  await listLoaded();
  await signOut();
  await checkAccess(page);
  await signInWith(password);
  await sees('this password is wrong');
  forgive(401);
  await signInWith('a second password');
  await listLoaded();
});

test('an admin resets a password, and erases the person', async () => {
  await signOut();
  await signIn(key.token);
  await listLoaded();
  await follow('People');
  page.once('dialog', (dialog) => dialog.accept());
  await press(`Reset the password of ${email}`);
  await page.goto(await page.locator('.made code').textContent());
  await page.getByLabel('New password').fill(password);
  await press('Set password');
  await listLoaded();
  await signOut();

  await signIn(key.token);
  await listLoaded();
  await follow('People');
  page.once('dialog', (dialog) => dialog.accept());
  await press(`Erase ${email}`);
  await sees('The erasure has begun');
  await follow('Operations');
  await sees(/^Person \w+$/);
});
