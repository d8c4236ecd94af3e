import { url } from './api.js';

export const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;

/** @param {number} n */
export const count = (n) => n.toLocaleString(undefined, { maximumFractionDigits: 0 });

/** @param {number} n */
export const compact = (n) => n.toLocaleString(undefined, { notation: 'compact' });

/** @param {number} share */
export const percent = (share) => share.toLocaleString(undefined, { style: 'percent' });

/** @param {string} time */
export const when = (time) => new Date(time).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' });

/** @param {number} n @param {string} noun */
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? '' : 's'}`;

/** @param {string} address */
export const bare = (address) => address.replace(/^https?:\/\//, '');

/** @param {{code: string, domain: string}} link */
export const shortName = (link) => `${link.domain}/${link.code}`;

/** The address of one of a link's pages. @param {{code: string, domain: string}} link @param {'link' | 'edit'} [page] */
export const pageOf = (link, page = 'link') => url(`#/${page}`, { code: link.code, domain: link.domain });

/** Empty for a link that redirects. @param {import('./types.js').Link} link */
export function stateOf(link) {
  if (link.erased) return 'erased';
  if (link.blocked) return 'blocked';
  if (link.deleted) return 'deleted';
  if (link.expired) return 'expired';
  if (link.max_clicks && (link.uses ?? 0) >= link.max_clicks) return 'used up';
  return link.starts_at && new Date(link.starts_at) > new Date() ? 'scheduled' : '';
}
