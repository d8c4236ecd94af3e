import { change, get, linkURL } from './api.js';
import { button, card, div, h, heading, loader, table } from './dom.js';
import { hint } from './form.js';
import { count, pageOf, percent, plural, shortName, when } from './format.js';

/** @import { Code, Context } from './types.js' */
/**
 * @typedef {{name: string, region: string, roles: string[], silent: boolean, unready?: string, behind_seconds?: Record<string, number>,
 *   projector_lag_events?: number, analytics_lag_batches?: number,
 *   edge?: {mode: string, reason: string, requests_per_second: ?number, cache_hit_share: ?number}}} Process
 * @typedef {{link?: Code, owner?: string, at: string}} Subject
 */

const refreshEvery = 2000;
const freshSeconds = 5;

/** @param {string} text @param {boolean} good */
const state = (text, good) => h('span', { class: good ? 'chip' : 'badge' }, text);

/** @param {number | null | undefined} value @param {(value: number) => string} format */
const known = (value, format) => (value === null || value === undefined ? '–' : format(value));

/** @param {Subject} subject */
const nameOf = ({ link, owner }) => (link ? h('a', { href: pageOf(link) }, shortName(link)) : `Owner ${owner}`);

/** @param {string} region @param {Process[]} processes */
function regionRow(region, processes) {
  const answering = processes.filter((process) => !process.silent);
  const own = answering.filter((process) => process.region === region);
  const ages = answering.flatMap((process) => (process.behind_seconds ? [process.behind_seconds[region] ?? Infinity] : []));
  const age = Math.max(...ages, 0);
  return [
    region, !own.length ? state('no answer', false) : state(age > freshSeconds ? 'behind' : 'fresh', age <= freshSeconds),
    age === Infinity ? 'never reached' : `${age.toFixed(1)} s`, own.length,
  ];
}

/** @param {Context} context */
export async function page({ me, signal }) {
  const [running, records] = [div('stack'), div('stack')];
  const loadRunning = loader(running, signal, async () => {
    /** @type {{processes: Process[], hot_links: (Code & {clicks_per_second: number})[]}} */
    const { processes, hot_links: hot } = await get('/v1/status', signal);
    return [
      card('Regions', table('Regions', ['Region', 'State', 'Oldest copy of its links', 'Processes'], me.regions.map((region) => regionRow(region, processes)))),
      card('Edges', table('Edges', ['Edge', 'Region', 'Mode', 'Requests a second', 'Cache hits', 'Reason'], processes.flatMap(({ name, region, silent, edge }) => (edge ? [[
        name, region, silent ? state('no answer', false) : state(edge.mode, edge.mode === 'NORMAL'),
        known(edge.requests_per_second, count), known(edge.cache_hit_share, percent), edge.reason,
      ]] : [])), 'No edge has answered, so nothing serves visitors.')),
      card('Processes', table('Processes', ['Process', 'Region', 'State', 'Projector lag', 'Analytics lag', 'Roles'], processes.map((process) => [
        process.name, process.region, state(process.silent ? 'no answer' : process.unready ?? 'ready', !process.silent && !process.unready),
        known(process.projector_lag_events, (n) => plural(n, 'event')), known(process.analytics_lag_batches, (n) => `${count(n)} ${n === 1 ? 'batch' : 'batches'}`), process.roles.join(', '),
      ]))),
      card('Hot links', table('Hot links', ['Link', 'Clicks a second at the busiest edge'], hot.map((link) => [nameOf({ link, at: '' }), count(link.clicks_per_second)]),
        'No link is hot. One is pinned at every edge once it passes --hot-rate.')),
    ];
  });
  /** @param {Subject} subject */
  const lift = async ({ link, owner }) => {
    await change('DELETE', link ? linkURL(link, '/block') : `/v1/owners/${encodeURIComponent(owner ?? '')}/suspend`);
    await loadRecords();
  };
  const loadRecords = loader(records, signal, async () => {
    /** @type {[{blocks: (Subject & {reason: string})[], total: number}, {erasures: (Subject & {regions: Record<string, {stats: ?string}>})[]}]} */
    const [{ blocks, total }, { erasures }] = await Promise.all([get('/v1/blocks', signal), get('/v1/erasures', signal)]);
    return [
      card('Blocked', table('Blocked', ['What', 'Since', 'Reason', ''], blocks.map((block) => [nameOf(block), when(block.at), block.reason, button('Lift', () => lift(block))]),
        'No link is blocked and no owner suspended. A link can be blocked on its page.'), total > blocks.length && hint(`The latest of ${count(total)}; “waypost blocks” lists them all.`)),
      erasures.length > 0 && card('Erasures', table('Erasures', ['What', 'Asked', 'Regions'], erasures.map((erasure) => [nameOf(erasure), when(erasure.at),
        div('row', ...Object.entries(erasure.regions).map(([region, { stats }]) => state(`${region} ${stats ? 'confirmed' : 'waiting'}`, Boolean(stats))))]))),
    ];
  });
  await Promise.all([loadRunning(), loadRecords()]);
  const timer = setInterval(() => document.hidden || running.ariaBusy || running.matches(':has(:focus-visible)') || loadRunning(), refreshEvery);
  if (signal.aborted) clearInterval(timer);
  signal.addEventListener('abort', () => clearInterval(timer));
  return [heading('Operations'), running, records];
}
