import assert from 'node:assert/strict';
import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { after, test } from 'node:test';
import { checkAccess, hostile, inView, sitting } from './rig.js';

const { server, page, sees, press, follow, signIn, listLoaded, forgive } = await sitting({ flags: ['--outbound-allow', 'loopback'] });
const requests = [];
let status = 204;
const receiver = createServer(async (request, response) => {
  requests.push({ headers: request.headers, body: await text(request) });
  response.writeHead(status, { Connection: 'close' }).end();
});
await once(receiver.listen(0, '127.0.0.1'), 'listening');
after(() => receiver.close());
const host = `127.0.0.1:${receiver.address().port}`;
const address = `http://${host}/hush`;
const secret = page.locator('.made code');
const listed = async () => (await server.call('GET', '/v1/webhooks')).webhooks;
const agree = () => page.once('dialog', (question) => question.accept());
let path;

async function testIsSignedWith(key) {
  await press('Send a test event');
  await sees('The receiver took the test event');
  const { headers, body } = requests.findLast((request) => request.body.includes('webhook.test'));
  const signer = createHmac('sha256', Buffer.from(key.replace('whsec_', ''), 'base64'));
  const signature = signer.update(`${headers['webhook-id']}.${headers['webhook-timestamp']}.${body}`).digest('base64');
  assert.ok(headers['webhook-signature'].includes(signature));
}

test('a new webhook shows its secret once, and only its host in the list', async () => {
  await follow('Webhooks');
  await sees('There are no webhooks.');
  await page.getByLabel('URL').fill(`ftp://${host}/`);
  await page.getByLabel('Name').fill(hostile);
  await page.getByLabel('link.created').check();
  await press('Add webhook');
  await page.locator('[name=url][aria-invalid=true]').waitFor();
  forgive(422);
  await page.getByLabel('URL').fill(address);
  await press('Add webhook');
  await page.getByRole('row', { name: new RegExp(`${host}.*link.created.*active`) }).waitFor();
  await inView(secret);
  assert.ok(!(await page.locator('main').innerText()).includes('hush'));
  await checkAccess(page);
  await press('Copy');
  const copied = await page.evaluate(() => navigator.clipboard.readText());
  await press('Dismiss');
  path = `/v1/webhooks/${(await listed())[0].id}`;
  await follow(hostile);
  await testIsSignedWith(copied);
});

test('a failing webhook says since when, and a delivery can be replayed', async () => {
  status = 500;
  await server.call('POST', '/v1/shorten', { long_url: 'https://example.org/', alias: 'menu' });
  await server.until(path, ({ state }) => state === 'failing');
  await press('Send a test event');
  await sees(/The test event failed.*500/);
  await press('Refresh');
  await sees(/failing since/);
  await sees('Next attempt');
  await checkAccess(page);

  status = 204;
  await press('Pause');
  await sees('It was paused by a manager or an admin.');
  agree();
  await press(`Resume ${hostile}`);
  const deliveredTimes = (times) => server.until(`${path}/deliveries`, ({ deliveries }) => deliveries.filter(({ link, delivered }) => link && delivered).length === times);
  await deliveredTimes(1);
  await page.getByRole('button', { name: 'Pause', exact: true }).waitFor();
  await press('Replay from here…');
  await checkAccess(page);
  await press('Replay');
  await sees('The replay has begun.');
  await deliveredTimes(2);
});

test('an edit offers every type, and a new secret signs', async () => {
  await page.reload();
  await page.getByText('Edit its URL').click();
  const refusal = await server.call('GET', '/v1/feed?types=none').catch((error) => JSON.parse(error.message));
  for (const box of await page.getByRole('checkbox').all()) await box.check();
  await page.getByLabel('Name').fill('crm');
  await press('Save');
  await page.getByRole('heading', { name: 'crm' }).waitFor();
  const { types, url } = await server.call('GET', path);
  assert.deepEqual([types.join(', '), url], [refusal.detail.split('choose from ')[1], address]);

  agree();
  await press('Rotate the secret');
  await sees('also signed with the secret before this one');
  await testIsSignedWith(await secret.innerText());
  await press('Dismiss');
});

test('revoking a key pauses its webhooks until someone resumes them', async () => {
  const script = await server.call('POST', '/v1/keys', { name: 'script', scope: 'write' });
  await fetch(server.api + path, { method: 'PATCH', headers: { Authorization: `Bearer ${script.token}` }, body: '{"name": "crm"}' });
  const questions = [];
  const accept = (question) => questions.push(question.message()) && question.accept();
  page.on('dialog', accept);
  await follow('Settings');
  await press('Revoke script');
  await server.until(path, ({ paused }) => paused);
  await follow('Webhooks');
  await sees('may no longer manage it');
  await press('Resume crm');
  await page.getByRole('row', { name: /crm.*active/ }).waitFor();
  page.off('dialog', accept);
  assert.match(questions[0], /Webhooks that it changed last are paused/);
  assert.ok(questions[1].includes(address));
});

test('the audit trail words all of it, and leads to the webhook', async () => {
  await follow('Audit');
  for (const what of ['Webhook created', 'Webhook paused', 'Webhook edited or resumed', 'Webhook’s events replayed', 'Webhook given a new secret']) await sees(what);
  await follow('crm');
  agree();
  await press('Delete');
  await sees('There are no webhooks.');
  await follow('Audit');
  await sees('Webhook deleted');
});

test('an admin can send every owner’s events, and an editor sees no webhooks', async () => {
  await follow('Webhooks');
  await page.getByLabel('URL').fill(address);
  await page.getByLabel('Format').selectOption('slack');
  await page.getByLabel('Send the events of every owner').check();
  await press('Add webhook');
  await page.getByRole('row', { name: /every owner.*link.spike, as chat messages/ }).waitFor();
  await press('Dismiss');

  await press('Sign out');
  await signIn((await server.call('POST', '/v1/keys', { name: 'editor', scope: 'links' })).token);
  await sees('Only managers');
  await follow('Links');
  await listLoaded();
  assert.equal(await page.getByRole('link', { name: 'Webhooks' }).count(), 0);
});
