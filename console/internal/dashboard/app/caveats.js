import { p } from './dom.js';
import { when } from './format.js';

/** @import { Stats } from '../openapi.js' */

export const staleAfter = 60_000;

/** A share names no region. @param {Stats} stats */
export function sharedCaveats({ as_of: { all } }) {
  if (!all) return [p('note', 'Some clicks have not arrived yet.')];
  return [Date.now() - Date.parse(all) > 5 * staleAfter && p('note', `Some clicks since ${when(all)} are missing.`)];
}

/**
 * A note for each region whose clicks are missing or late.
 * @param {Stats} stats
 * @param {string[]} regions
 */
export function caveats(stats, regions) {
  // Regions are compared with one another. A lone region is compared with the browser's clock, which may be off.
  const floor = regions.length > 1 ? 0 : Date.now() - 4 * staleAfter;
  const newest = Math.max(...Object.values(stats.as_of).map(Date.parse), floor);
  return regions.map((region) => {
    const at = stats.as_of[region];
    if (!at) return p('note', `Region ${region} has not been reached yet, so its clicks are missing.`);
    return (
      newest - Date.parse(at) > staleAfter &&
      p('note', `Region ${region} is behind: its clicks are counted up to ${when(at)}.`)
    );
  });
}
