import { url } from './api.js';

/** @import { Link } from '../openapi.js' */

export const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;

/** @param {number} n */
export const count = (n) => n.toLocaleString(undefined, { maximumFractionDigits: 0 });

/** @param {number} n */
export const compact = (n) => n.toLocaleString(undefined, { notation: 'compact' });

/** @param {number} share */
export const percent = (share) => share.toLocaleString(undefined, { style: 'percent' });

/** A share that may be small, such as a conversion rate. @param {number} share */
export const rate = (share) =>
  share.toLocaleString(undefined, {
    style: 'percent',
    minimumFractionDigits: 1,
    maximumFractionDigits: share < 0.001 ? 3 : 1,
  });

const countries = new Intl.DisplayNames(undefined, { type: 'region' });

/** @param {string} code Anything but a two-letter code, such as unknown, stays as it is. */
export const countryName = (code) => (/^[A-Z]{2}$/.test(code) && countries.of(code)) || code;

/** @param {string} time @param {string} [timeZone] */
export const when = (time, timeZone) =>
  new Date(time).toLocaleString(undefined, { timeZone, dateStyle: 'medium', timeStyle: 'short' });

/** @param {number} n @param {string} noun */
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? '' : 's'}`;

/**
 * Turns a name of the API, such as forward_path, into a label.
 * @param {string} name
 */
export const labelFrom = (name) => name.charAt(0).toUpperCase() + name.slice(1).replaceAll('_', ' ');

/** @param {string} address */
export const withoutScheme = (address) => address.replace(/^https?:\/\//, '');

/** @param {{code: string, domain: string}} link */
export const shortName = (link) => `${link.domain}/${link.code}`;

/**
 * The address of one of a link's pages.
 * @param {{code: string, domain: string}} link
 * @param {'link' | 'edit' | 'handover'} [page]
 */
export const pageOf = (link, page = 'link') => url(`#/${page}`, { code: link.code, domain: link.domain });

/**
 * Says why a link does not redirect, or is empty if it does.
 * @param {Link} link
 */
export function stateOf(link) {
  if (link.erased) return 'erased';
  if (link.blocked) return 'blocked';
  if (link.deleted) return 'deleted';
  if (link.expired) return 'expired';
  if (link.max_clicks && (link.uses ?? 0) >= link.max_clicks) return 'used up';
  return link.starts_at && new Date(link.starts_at) > new Date() ? 'scheduled' : '';
}
