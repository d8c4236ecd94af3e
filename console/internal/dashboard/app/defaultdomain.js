// The domain that an owner's new links go to.
import { change, get, url } from './api.js';
import { toast } from './dom.js';
import { field, form, select, submitButton } from './form.js';

/** @import { Domain, Me, OwnerList } from '../openapi.js' */

/**
 * The host that an owner has chosen, or undefined for the server's default. Only an admin can name another owner.
 * @param {Me} me
 * @param {string} owner Empty for the reader's own.
 * @param {AbortSignal} signal
 */
export async function defaultDomainOf(me, owner, signal) {
  // A colleague may have changed the reader's own since they signed in.
  if (!owner || owner === me.owner) return /** @type {Me} */ (await get('/v1/me', signal)).default_domain;
  /** @type {OwnerList} */
  const { owners } = await get(url('/v1/owners', { q: owner }), signal);
  return owners.find((known) => known.name === owner)?.default_domain;
}

/**
 * Reports whether the reader can make a link without naming a domain. The server's default can be kept for others.
 * @param {Me} me
 * @param {Domain[]} domains
 */
export const hasDefaultDomain = (me, domains) => Boolean(me.default_domain || domains[0]?.default);

/**
 * @param {string} owner
 * @param {Domain[]} domains
 * @param {string | undefined} chosen
 */
export function defaultDomainForm(owner, domains, chosen) {
  const open = domains.filter((domain) => domain.default || !domain.owners.length || domain.owners.includes(owner));
  if (open.length < 2) return null;
  const hosts = open.map(({ host }) => [host]);
  const choice = select('default_domain', hosts, chosen ?? '');
  const save = async () => {
    await change('PATCH', `/v1/owners/${encodeURIComponent(owner)}`, { default_domain: choice.value });
    toast(`New links go to ${choice.value}.`);
  };
  return form('row ends', save, field('New links go to', choice), submitButton('Set default'));
}
