/** @import { Event as Change, HistoryPage, Me } from '../openapi.js' */
/** @typedef {Record<string, string | number | boolean | null | undefined>} Query */

/** An error from the API, with a message that can be shown. */
export class Problem extends Error {
  /**
   * @param {number} status
   * @param {string} detail
   * @param {string} [field]
   */
  constructor(status, detail, field = '') {
    super(detail);
    this.status = status;
    this.field = field;
  }
}

/**
 * Adds a query to a path, leaving out empty values.
 * @param {string} path
 * @param {Query} [query]
 */
export function url(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value || value === 0);
  if (!given.length) return path;
  const params = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  return `${path}?${params}`;
}

/**
 * @param {{code: string, domain: string}} link
 * @param {string} [route]
 * @param {Query} [query]
 */
export function linkURL(link, route = '', query = {}) {
  return url(`/v1/links/${encodeURIComponent(link.code)}${route}`, { domain: link.domain, ...query });
}

/**
 * The server refuses a call whose session is not the one named in these, as after a sign-in in another tab.
 * @param {string} id The key's or the person's.
 * @param {string} owner
 */
const expecting = (id, owner) => ({ 'X-Waypost-Key-Id': id, 'X-Waypost-Owner': owner });
export const anyone = expecting('', '');
let expected = anyone;

/** @param {Me} me */
export const idOf = (me) => me.person?.id ?? me.key_id;

/** @param {Me} me Whom the page shows as signed in. */
export function actAs(me) {
  expected = expecting(idOf(me), me.owner);
}

/** @type {Record<string, string>} */
let shareHeaders = {};

/** @param {string} token A share's. It counts instead of any session that the browser has. */
export function readAsShare(token) {
  shareHeaders = { Authorization: `Bearer ${token}` };
}

/**
 * @param {string} address
 * @param {RequestInit} [init]
 * @returns {Promise<Response>}
 */
export async function send(address, init = {}) {
  const headers = { 'X-Waypost-Dashboard': '1', ...expected, ...shareHeaders, ...init.headers };
  const response = await fetch(address, { ...init, headers }).catch((cause) => {
    if (init.signal?.aborted) throw cause;
    throw new Problem(0, 'The server cannot be reached. Check your connection, and try again.');
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  const wasSigningIn = ['/session', '/session/sign-in'].includes(address);
  if (response.status === 401 && !wasSigningIn) dispatchEvent(new Event('session-changed'));
  throw new Problem(
    response.status,
    problem.detail ?? `The server answered ${response.status}. Try again.`,
    problem.field,
  );
}

/**
 * @param {string} address
 * @param {AbortSignal} [signal]
 * @returns {Promise<any>}
 */
export async function get(address, signal) {
  const response = await send(address, { signal });
  return response.json();
}

/**
 * @param {string} method
 * @param {string} address
 * @param {unknown} [body]
 * @param {Record<string, string>} [headers]
 * @returns {Promise<any>}
 */
export async function change(method, address, body, headers) {
  const response = await send(address, { method, headers, body: JSON.stringify(body) });
  return response.status === 204 ? null : response.json();
}

/** @param {{version: number}} link */
export const ifMatch = (link) => ({ 'If-Match': `"${link.version}"` });

/**
 * Gives a request the same Idempotency-Key until it has succeeded, so that sending it again after a failure is safe.
 * @returns {(address: string, body: unknown) => Promise<any>}
 */
export function creator() {
  let lastRequest = '';
  let key = '';
  return async (address, body) => {
    const request = address + JSON.stringify(body);
    if (request !== lastRequest) {
      lastRequest = request;
      key = crypto.getRandomValues(new Uint32Array(4)).join('-');
    }
    const made = await change('POST', address, body, { 'Idempotency-Key': key });
    lastRequest = '';
    return made;
  };
}

/**
 * Fetches a link's history up to its latest change, oldest first.
 * @param {{code: string, domain: string}} link
 * @param {number} atLeast How many of the latest changes are needed. Earlier ones may be left out.
 * @param {AbortSignal} [signal]
 */
export async function historyOf(link, atLeast, signal) {
  /** @type {Change[]} */
  let changes = [];
  /** @type {?string} */
  let cursor = '';
  while (cursor !== null) {
    /** @type {HistoryPage} */
    const page = await get(linkURL(link, '/history', { cursor, limit: 200 }), signal);
    const isFirstOfMany = cursor === '' && page.next_cursor !== null;
    changes.push(...page.events);
    cursor = page.next_cursor;
    if (isFirstOfMany) {
      // A cursor is a version. A deleted link does not tell its own, so its history is read whole.
      const { version } = await get(linkURL(link), signal).catch(() => ({ version: 0 }));
      if (version - atLeast > Number(cursor)) {
        changes = [];
        cursor = String(version - atLeast);
      }
    }
  }
  return changes;
}
