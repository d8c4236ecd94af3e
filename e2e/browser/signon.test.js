// Single sign-on against oidc-provider, on another site of loopback than the dashboard's.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { after, test } from 'node:test';
import Provider from 'oidc-provider';
import { checkAccess, sitting } from './rig.js';

const listener = createServer().listen(0, '127.0.0.1');
await once(listener, 'listening');
after(() => listener.close().closeAllConnections());
const issuer = `http://localhost:${listener.address().port}`;
const client = { client_id: 'waypost', client_secret: 'the secret of the tests' };

const flags = ['--oidc-issuer', issuer, '--oidc-client-id', client.client_id, '--oidc-client-secret', client.client_secret];
flags.push('--oidc-groups', 'staff=acme:viewer,leads=acme:manager,staff=absent:viewer', '--no-passwords');
const { server, page, sees, press, listLoaded, forgive } = await sitting({ flags, signedIn: false });
for (const name of ['acme', 'shop']) await server.call('POST', '/v1/owners', { name });

/** The claims of whoever is at the keyboard, or null for someone who cancels. */
let visitor;
const provider = new Provider(issuer, {
  clients: [{ ...client, redirect_uris: [`${server.api}/session/sign-on/return`] }],
  claims: { email: ['email', 'email_verified'], profile: ['groups'] },
  pkce: { required: () => true },
  features: { devInteractions: { enabled: false } },
  findAccount: (_, accountId) => ({ accountId, claims: () => visitor }),
});
const answer = provider.callback();

/** Stands in for the provider's own sign-in page, whose built-in one loads a font from the internet. */
async function interact(request, response) {
  if (request.method === 'GET') {
    response.setHeader('Content-Type', 'text/html');
    return response.end('<form method="post"><button>Allow</button></form>');
  }
  if (!visitor) return provider.interactionFinished(request, response, { error: 'access_denied' });
  const grant = new provider.Grant({ accountId: visitor.sub, clientId: client.client_id });
  grant.addOIDCScope('openid email profile');
  return provider.interactionFinished(request, response, { login: { accountId: visitor.sub }, consent: { grantId: await grant.save() } });
}

const me = () => page.evaluate(async () => (await fetch('/v1/me')).json());
const owners = async () => (await me()).person.memberships.map(({ owner, role }) => `${owner} ${role}`);

async function signOn(claims, { from = `${server.api}/`, button = 'Continue with single sign-on' } = {}) {
  visitor = claims;
  await page.goto('about:blank');
  await page.context().clearCookies();
  await page.goto(from);
  await press(button);
  await press('Allow');
}

test('Waypost says so while the provider is down, and tries again', async () => {
  const down = (_, response) => response.writeHead(502).end();
  listener.on('request', down);
  await page.goto(server.api);
  await sees('Sign in to Waypost');
  await checkAccess(page);
  await press('Continue with single sign-on');
  await sees('could not be reached');
  forgive(503);
  listener.off('request', down);
  listener.on('request', (request, response) => (request.url.startsWith('/interaction/') ? interact : answer)(request, response));
  await signOn(null);
  await sees('access_denied');
});

test('groups give roles, and a person is their subject', async () => {
  await signOn({ sub: 'ada', email: 'ada@example.org', email_verified: true, groups: ['staff', 'leads'] });
  await listLoaded();
  assert.deepEqual(await owners(), ['acme manager']);
  const { id } = (await me()).person;

  await signOn({ sub: 'ada', email: 'Lovelace@example.org', email_verified: true, groups: ['staff'] });
  await listLoaded();
  assert.deepEqual(await owners(), ['acme viewer']);
  const { person } = await me();
  assert.deepEqual([person.id, person.email], [id, 'lovelace@example.org']);

  await signOn({ sub: 'ada', email: 'lovelace@example.org', email_verified: true, groups: [] });
  await sees('belong to no owner');
  assert.equal((await server.call('GET', '/v1/owners/acme/members')).total, 0);
});

test('an address takes up its invitation only if it is verified', async () => {
  await server.call('POST', '/v1/owners/shop/members', { email: 'ben@example.org', role: 'editor' });
  await signOn({ sub: 'mallory', email: 'ben@example.org', email_verified: false });
  await sees('belong to no owner');
  assert.equal((await server.call('GET', '/v1/people?q=mallory')).total, 0);
  await signOn({ sub: 'ben', email: 'ben@example.org', email_verified: true });
  await listLoaded();
  assert.deepEqual(await owners(), ['shop editor']);
});

test('an invitation link works with sign-on, and not with a password', async () => {
  const invited = await server.call('POST', '/v1/owners/shop/members', { email: 'cy@example.org', role: 'viewer' });
  const body = JSON.stringify({ token: invited.invite_url.split('token=')[1], password: 'correct horse battery' });
  const refusal = await fetch(`${server.api}/session/join`, { method: 'POST', headers: { 'X-Waypost-Dashboard': '1' }, body });
  assert.match((await refusal.json()).detail, /passwords are turned off/);
  await signOn({ sub: 'cy', email: 'unverified@example.org' }, { from: invited.invite_url, button: 'Join with single sign-on' });
  await listLoaded();
  assert.deepEqual([await owners(), (await me()).person.email], [['shop viewer'], 'cy']);
});

test("a link to somebody else's answer signs nobody in", async () => {
  await page.context().clearCookies();
  await page.goto(`${server.api}/session/sign-on/return?code=theirs&state=theirs`);
  await sees('did not begin in this browser');
  await sees('Sign in to Waypost');
});
