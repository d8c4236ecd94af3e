import { h } from './dom.js';

/** @import { Me } from '../openapi.js' */

/**
 * The links between the pages under Stats.
 * @param {Me} me
 * @param {string} path The present page.
 */
export function statsTabs(me, path) {
  const tabs = [
    ['/stats', 'Overview'],
    ['/compare', 'Compare'],
  ];
  if (me.scope !== 'read') tabs.push(['/unknown', 'Unknown codes']);
  return h(
    'nav',
    { class: 'segments', 'aria-label': 'Stats' },
    ...tabs.map(([to, name]) => h('a', { href: `#${to}`, 'aria-current': to === path && 'page' }, name)),
  );
}
