import assert from 'node:assert/strict';
import { test } from 'node:test';
import { checkAccess, inView, person, sitting } from './rig.js';

const { server, key, page, sees, press, follow, signIn, newTab, forgive } = await sitting();

const route = (code, rest = '') => `/v1/links/${encodeURIComponent(code)}${rest}`;
const create = (alias, settings) => server.call('POST', '/v1/shorten', { long_url: 'https://example.org/', alias, ...settings });
const read = (code) => server.call('GET', route(code));
const edit = (code, settings) => server.call('PATCH', route(code), settings);
const addressOf = (name, code) => `/#/${name}?${new URLSearchParams({ code })}`;
const control = (label) => page.getByLabel(label, { exact: true });
const visit = (link) => fetch(link.short_url, { redirect: 'manual', headers: { 'User-Agent': person } });
const warning = page.locator('form .note[role=alert]');
const latestChange = () => page.locator('.history li').first().locator('p.small').allTextContents();
const hasFocus = (locator) => locator.and(page.locator(':focus')).waitFor();

async function open(name, code) {
  await page.goto(server.api + addressOf(name, code));
  await page.getByRole('heading', { name: name === 'edit' ? /^Edit / : /^\S+\//, level: 1 }).getByText(code).waitFor();
}

/** Waits for the link's page, to which a save leads. */
const saved = () => page.getByRole('heading', { name: 'History' }).waitFor();

async function reloadPage() {
  page.once('dialog', (dialog) => dialog.accept());
  await page.reload();
}

test("a second Enter does not replace another tab's edit, and the warning's button does", async () => {
  await create('twice', { title: 'First' });
  await open('edit', 'twice');
  const other = await newTab(addressOf('edit', 'twice'));
  await other.page.getByLabel('Title', { exact: true }).fill('Theirs');
  await other.press('Save');
  await other.sees('Title: First → Theirs');
  await other.page.close();

  await control('Title').fill('Mine');
  await page.keyboard.press('Enter');
  await hasFocus(warning);
  await inView(warning);
  await sees('You both changed: Title.');
  await sees('Title: First → Theirs');
  await page.keyboard.press('Enter');
  await control('Title').press('Enter');
  await hasFocus(warning);
  await checkAccess(page);
  assert.equal((await read('twice')).title, 'Theirs');

  await edit('twice', { title: 'Theirs again' });
  await press('Replace theirs with mine');
  await sees('Title: Theirs → Theirs again');
  assert.equal((await read('twice')).title, 'Theirs again');
  await press('Replace theirs with mine');
  await saved();
  assert.equal((await read('twice')).title, 'Mine');
  forgive(412);
});

test('after the warning, their UTM fields and tags stay', async () => {
  await create('merged', { tags: ['old', 'gone'], utm: { term: 'shoes' } });
  await open('edit', 'merged');
  await edit('merged', { title: 'Theirs', tags: ['old', 'theirs'], utm: { term: 'shoes', source: 'mail' } });
  await control('Title').fill('Mine');
  await press('Save');
  await hasFocus(warning);
  await control('UTM medium').fill('print');
  await control('UTM term').fill('');
  await control('Tags').fill('gone, mine');
  await press('Keep theirs, and save the rest');
  await saved();
  const { title, tags, utm } = await read('merged');
  assert.deepEqual([title, tags.sort(), utm], ['Theirs', ['mine', 'theirs'], { source: 'mail', medium: 'print' }]);
  forgive(412);
});

test('a password or UTM field that is typed after the warning is named before it replaces theirs', async () => {
  await create('locked', { password: 'first' });
  await open('edit', 'locked');
  const theirs = await edit('locked', { password: 'theirs', utm: { source: 'mail' } });
  await control('Title').fill('Mine');
  await press('Save');
  await sees('Password changed');
  await control('New password').fill('mine');
  await press('Save mine as well');
  await sees('You both changed: Password.');
  await control('UTM source').fill('print');
  await press('Replace theirs with mine');
  await sees('You both changed: Password, UTM source.');
  assert.equal((await read('locked')).version, theirs.version);
  await press('Replace theirs with mine');
  await saved();
  assert.deepEqual((await latestChange()).sort(), ['Password changed', 'Title: Mine', 'UTM: source mail → print']);
  forgive(412);
});

test("a save's error is in view and has the focus, in the page's labels and the reader's time zone", async () => {
  await create('refused');
  await open('edit', 'refused');
  const refusal = async (label) => {
    await control('Title').press('Enter');
    await hasFocus(control(label));
    const error = page.locator('.error:not(:empty)');
    await inView(error);
    return error.textContent();
  };
  await control('Starts').fill('2099-02-01T00:00');
  await control('Expires').fill('2099-01-01T00:00');
  assert.equal(await refusal('Starts'), 'Starts must be before Expires');
  await control('Starts').fill('');
  await control('Expires').fill('2020-01-01T00:00');
  const [, now] = /^Expires is in the past: it is now (.*[AP]M)$/.exec(await refusal('Expires'));
  assert.ok(Math.abs(Date.parse(`${now.replace(/\s/g, ' ')} GMT+0530`) - Date.now()) < 600_000, now);
  await control('Expires').fill('');
  await control('Fallback').fill('spotify:track');
  assert.equal(await refusal('Fallback'), 'Fallback has the scheme spotify:, which the operator has not allowed');
  await control('Fallback').fill('');
  await press('Add a rule');
  await control('Goes to').fill('javascript:x');
  assert.match(await refusal('Goes to'), /^Rule 1, Goes to has the scheme/);
  await control('Goes to').fill('example.org');
  await control('Systems').fill('long_url');
  assert.match(await refusal('Systems'), /^Rule 1, Systems: "long_url" is not one of/);
  await press('Remove rule');

  await control('Title').fill('Too late');
  await server.call('DELETE', route('refused'));
  await page.keyboard.press('Enter');
  const general = page.getByRole('alert').getByText('is deleted');
  await hasFocus(general);
  await inView(general);
  await follow('Cancel');
  [410, 412, 422].forEach(forgive);
});

test('each editor keeps its draft through other editors and a reload, but no password', async () => {
  await Promise.all([create('one'), create('two')]);
  await open('edit', 'one');
  await control('Title').fill('Draft one');
  await press('Add a rule');
  await control('Goes to').fill('example.org/a');
  await press('Split A/B');
  await open('edit', 'two');
  await control('Title').fill('Draft two');
  await follow('Links');
  await follow('New link with settings');
  await control('Destination').fill('example.org/new');
  await control('Code').fill('fresh');
  await control('Password').fill('hunter2');
  await reloadPage();
  await sees('Your unsaved changes are still here');
  assert.doesNotMatch(await page.evaluate(() => JSON.stringify([sessionStorage, localStorage, history.state])), /hunter2/);
  await press('Create');
  await sees('Type the password again');
  await control('Password').fill('hunter2');
  await press('Create');
  await saved();
  const fresh = await read('fresh');
  assert.deepEqual([fresh.long_url, fresh.has_password], ['https://example.org/new', true]);

  await page.getByText('Not saved yet').getByRole('link', { name: /two$/ }).click();
  await sees('Your unsaved changes are still here');
  assert.equal(await control('Title').inputValue(), 'Draft two');
  await follow('Cancel');
  await saved();
  await edit('one', { title: 'Theirs' });
  await open('edit', 'one');
  assert.equal(await control('Title').inputValue(), 'Draft one');
  await control('Goes to').last().fill('example.org/b');
  await press('Save');
  await press('Replace theirs with mine');
  await saved();
  assert.equal((await read('one')).rules[0].split.length, 2);
  assert.equal(await page.getByText('Not saved yet').count(), 0);
  forgive(412);
});

test('a draft outlasts the session', async () => {
  await open('edit', 'two');
  await control('Title').fill('Typed late');
  await page.context().clearCookies();
  await press('Save');
  await sees('Your session has ended');
  await signIn(key.token);
  await sees('Your unsaved changes are still here');
  await press('Save');
  await sees('Title: Typed late');
  forgive(401);
});

test('history and undo name each change', async () => {
  const split = (second) => [{ name: 'test', split: [{ long_url: 'https://a.example/' }, { long_url: second }] }];
  await create('story', { password: 'first', rules: split('https://b.example/') });
  await edit('story', { title: 'Menu', password: 'second', expires_at: '2099-01-01T00:00:00Z', rules: split('https://c.example/') });
  await open('link', 'story');
  const lines = async () => (await latestChange()).map((line) => line.replace(/\s/g, ' ')).sort();
  assert.deepEqual(await lines(), [
    'Expires: Jan 1, 2099, 5:30 AM', 'Password changed', 'Rule 1, variant 2, Goes to: https://b.example/ → https://c.example/', 'Title: Menu',
  ]);
  await press('Undo');
  await sees(/^Undone: .*Password/);
  await sees('Restored version 1');
  assert.deepEqual(await lines(), [
    'Expires removed: Jan 1, 2099, 5:30 AM', 'Password changed', 'Rule 1, variant 2, Goes to: https://c.example/ → https://b.example/', 'Title removed: Menu',
  ]);
});

test('undo and restore refuse to revert a change that the page has not shown', async () => {
  for (const action of ['Undo', 'Restore version 2']) {
    await edit('story', { title: `Before ${action}` });
    await press(action);
    await sees(`Before ${action}`);
    await hasFocus(page.locator('#alert').filter({ hasText: 'Someone changed this link meanwhile' }));
    assert.equal((await read('story')).title, `Before ${action}`);
    await press('Dismiss');
  }
  forgive(412);
});

test('a removed extra code can be brought back', async () => {
  await create('menu');
  const extra = await server.call('POST', route('menu', '/codes'), { alias: 'karte' });
  await page.goto(server.api + addressOf('link', 'karte'));
  await press('Remove karte');
  await page.getByRole('button', { name: 'Bring back karte' }).waitFor();
  assert.equal((await visit(extra)).status, 410);
  await page.reload();
  await checkAccess(page);
  await press('Bring back karte');
  await page.getByRole('button', { name: 'Remove karte' }).waitFor();
  assert.equal((await visit(extra)).headers.get('location'), 'https://example.org/');
});

test('a rule that can never apply is saved with a warning', async () => {
  await create('ruled', { rules: [{ long_url: 'https://all.example/' }] });
  await open('edit', 'ruled');
  await press('Add a rule');
  await control('Devices').last().fill('mobile');
  await control('Goes to').last().fill('mobile.example');
  await press('Add a rule');
  await control('Countries').last().fill('DE');
  await control('Goes to').last().fill('de.example');
  await press('Save');
  await sees('Saved, with 2 warnings.');
  await saved();
  await inView(page.getByText(/Rule 2 can never apply: rule 1/));
  await inView(page.getByText(/Rule 3 can never apply: .*country/));
});

test('the editor sketches a card as it is typed, and an edit of one field keeps the others', async () => {
  await create('carded', { card: { title: 'Menu', image_url: 'https://example.org/menu.jpg' }, utm: { source: 'flyer' } });
  await open('edit', 'carded');
  await control('Card description').fill('<b>From March</b>');
  await page.getByRole('group', { name: 'How the card will look' }).getByText('<b>From March</b>').waitFor();
  await checkAccess(page);
  await press('Save');
  await saved();
  const { card, utm } = await read('carded');
  assert.deepEqual(card, { title: 'Menu', description: '<b>From March</b>', image_url: 'https://example.org/menu.jpg' });
  assert.deepEqual(utm, { source: 'flyer' });
});

test("a card's picture loads only on a click, and without a referrer", async () => {
  const requests = [];
  await page.route('https://pictures.example/*', async (asked) => {
    requests.push(await asked.request().allHeaders());
    const isPicture = asked.request().url().endsWith('.svg');
    const body = '<svg xmlns="http://www.w3.org/2000/svg" width="60" height="30"><circle cx="30" cy="15" r="12" fill="tomato"/></svg>';
    await asked.fulfill(isPicture ? { contentType: 'image/svg+xml', body } : { contentType: 'text/plain', body: 'no picture' });
  });
  await create('pictured', { card: { title: 'Menu', image_url: 'https://pictures.example/menu.txt' } });
  await open('edit', 'pictured');
  await press('Show the picture');
  await sees('The picture could not be loaded.');
  const address = page.locator('[name="card.image_url"]');
  await address.fill('http://pictures.example/menu.svg');
  await sees('Only a picture at an https address');
  await address.fill('pictures.example/menu.svg');
  await checkAccess(page);
  assert.equal(requests.length, 1);
  await press('Show the picture');
  await control('Card title').fill('Spring menu');
  await page.waitForFunction(() => document.querySelector('.sketch img')?.naturalWidth === 60);
  assert.deepEqual(requests.map((headers) => headers.referer), [undefined, undefined]);
  await press('Save');
  await saved();
});

test('a used-up link has a badge', async () => {
  const link = await create('once', { max_clicks: 1 });
  await open('link', 'once');
  assert.equal(await page.locator('.badge').count(), 0);
  await visit(link);
  await server.awaitUses('once', 1);
  await page.reload();
  await page.locator('.badge').getByText('used up').waitFor();
});

test('codes with several segments or odd characters work on every page', async () => {
  const imported = ['a+b&c=d', '50%', "it's(1)"];
  const body = `code,url\n${imported.map((code) => `${code},https://example.org/`).join('\n')}\n`;
  await fetch(`${server.api}/v1/import`, { method: 'POST', headers: { Authorization: `Bearer ${server.key}` }, body }).then((answer) => answer.text());
  const aliases = ['store/donut', 'menu/history', 'café/🍩'];
  await Promise.all(aliases.map((alias) => create(alias)));
  for (const [i, code] of [...aliases, ...imported].entries()) {
    await open('link', code);
    await sees('No clicks in this range');
    await sees('Live: 0');
    await page.waitForFunction(() => document.querySelector('.qr').naturalWidth > 0);
    await control('Another code for this link').fill(`extra/${i}`);
    await press('Add');
    await press(`Remove extra/${i}`);
    await page.getByRole('button', { name: `Bring back extra/${i}` }).waitFor();
    await follow('Edit');
    await control('Title').fill('Odd');
    await press('Save');
    await press('Undo');
    await sees('Title removed: Odd');
    await press('Delete');
    await press('Restore');
    await sees('Restored version 4');
  }
});

test('a phone gets Copy, and tables that fit', async () => {
  await page.setViewportSize({ width: 375, height: 700 });
  await follow('Links');
  await page.getByRole('button', { name: /^Copy .*once$/ }).click();
  await sees('Copied.');
  assert.match(await page.evaluate(() => navigator.clipboard.readText()), /\/once$/);
  for (const tab of ['Settings', 'Operations']) {
    await follow(tab);
    await page.getByRole('heading', { name: tab, level: 1 }).waitFor();
    const fits = await page.locator('.scroll').evaluateAll((boxes) => boxes.map((box) => box.scrollWidth <= box.clientWidth));
    assert.ok(fits.length > 0 && fits.every(Boolean), tab);
  }
  await page.setViewportSize({ width: 1200, height: 800 });
});

test("a tab follows another's sign-in, and keeps its draft from the new owner", async () => {
  await server.call('POST', '/v1/owners', { name: 'ada' });
  const ada = await server.call('POST', '/v1/keys', { name: 'ada', owner: 'ada', scope: 'write' });
  await follow('Links');
  await follow('New link with settings');
  await control('Destination').fill('example.org/private');
  const other = await newTab('/');
  await other.listLoaded();
  await other.press('Sign out');
  await sees('Sign in to Waypost');
  await other.signIn(ada.token);
  await sees('This tab now acts as ada');
  await page.locator('#top').getByText('ada').waitFor();
  assert.equal(await control('Destination').inputValue(), '');
  await other.listLoaded();
  await other.press('Sign out');
  await other.signIn(key.token);
  await sees('This tab now acts as admin');
  assert.equal(await control('Destination').inputValue(), 'example.org/private');
  await other.page.close();

  // This sign-in is announced to no tab, so only the server can stop the save.
  await page.request.post(`${server.api}/session`, { headers: { Authorization: `Bearer ${ada.token}` } });
  await press('Create');
  await sees('This tab now acts as ada');
  assert.deepEqual((await server.call('GET', '/v1/links?owner=ada')).links, []);
  forgive(401);
});

test('signing out asks before it discards a draft', async () => {
  await control('Destination').fill('example.org/unsaved');
  const stored = () => page.evaluate(() => JSON.stringify(sessionStorage));
  page.once('dialog', (dialog) => dialog.dismiss());
  await press('Sign out');
  assert.match(await stored(), /unsaved/);
  page.once('dialog', (dialog) => dialog.accept());
  await press('Sign out');
  await sees('Sign in to Waypost');
  assert.doesNotMatch(await stored(), /example/);
});
