// Who is signed in. A browser's tabs share one cookie, so each tells the others when it changes.
import { Problem, anyone, change, send } from './api.js';
import { showError } from './dom.js';

/** @import { Me } from '../openapi.js' */

const tabs = new BroadcastChannel('session');
tabs.onmessage = () => dispatchEvent(new Event('session-changed'));

/** The ways in that the server offers, as of the last `identify`. */
export let offered = { passwords: false, sign_on: false, people: false };

/**
 * Asks whose session the browser has now.
 * @param {AbortSignal} signal
 * @returns {Promise<?Me>}
 */
export async function identify(signal) {
  const request = { signal, headers: anyone };
  const session = await (await send('/session', request)).json();
  offered = session;
  if (session.failure) showError(new Problem(0, session.failure));
  if (!session.signed_in) return null;
  return (await send('/v1/me', request)).json();
}

/** Tells the other tabs of a new session, and has this one draw itself for it. */
function announce() {
  tabs.postMessage(null);
  dispatchEvent(new Event('signed-in'));
}

/** @param {string} token */
export async function signInWithKey(token) {
  await change('POST', '/session', undefined, { Authorization: `Bearer ${token}` });
  announce();
}

/**
 * Sends a form whose answer is a new session.
 * @param {'sign-in' | 'join' | 'reset' | 'password' | 'owner'} route
 * @param {Record<string, string>} fields
 * @param {string} [next] The page to go on to, which takes this one's place in the history.
 */
export async function renewSession(route, fields, next) {
  await change('POST', `/session/${route}`, fields);
  if (next) history.replaceState(null, '', next);
  announce();
}

/**
 * Leaves for the sign-on provider's page.
 * @param {string} [token] An invitation to accept on the way back.
 */
export async function signOn(token) {
  const { url } = await change('POST', '/session/sign-on', { token });
  location.assign(url);
}

/** If the server answers at all, the browser is signed out. */
export async function signOut() {
  await change('DELETE', '/session').finally(() => tabs.postMessage(null));
}
