// What a comparison holds. It lives in the page's address, as link=DOMAIN/CODE and tag=TAG.
import { shortName } from './format.js';

/** @typedef {{kind: 'link' | 'tag', name: string}} Subject */

/** More lines than this cannot be told apart. */
export const maxCompared = 5;

/** @param {{code: string, domain: string}} link @returns {Subject} */
export const linkSubject = (link) => ({ kind: 'link', name: shortName(link) });

/**
 * @param {string} name A link's short name, or just a code on the default domain.
 * A code may hold slashes, but a domain cannot.
 */
export function linkNamed(name) {
  if (!name.includes('/')) return { domain: '', code: name };
  const [domain, ...code] = name.split('/');
  return { domain, code: code.join('/') };
}

/** @param {URLSearchParams} params @returns {Subject[]} */
export function subjectsOf(params) {
  return [...params].flatMap(([kind, name]) => (kind === 'link' || kind === 'tag' ? [{ kind, name }] : []));
}

/** @param {Subject[]} subjects */
export function comparisonOf(subjects) {
  return `#/compare?${new URLSearchParams(subjects.map(({ kind, name }) => [kind, name]))}`;
}
