import { get, url } from './api.js';
import { breakdowns, dimensions, nameOf } from './breakdowns.js';
import { chart } from './chart.js';
import { button, div, fill, h, heading, loader, p } from './dom.js';
import { hint, input, select } from './form.js';
import { count, percent, when, zone } from './format.js';

/** @import { Context, Domain, Stats } from './types.js' */

const ranges = [['1h', 'Last hour'], ['1d', 'Last 24 hours'], ['7d', 'Last 7 days'], ['30d', 'Last 30 days'], ['90d', 'Last 90 days'], ['365d', 'Last 365 days'], ['dates', 'Dates…']];
const staleAfter = 60_000;
const refreshEvery = 3000;

/** @param {Context} context */
export async function page(context) {
  const scope = Object.fromEntries(['tag', 'domain', 'owner'].map((name) => [name, context.params.get(name) ?? '']));
  /** @type {Domain[]} */
  const domains = (await get('/v1/domains', context.signal)).domains;
  const picker = domains.length > 1 && select('domain', [['', 'All domains'], ...domains.map((d) => [d.host])], scope.domain, {
    'aria-label': 'Domain', onchange: (event) => (location.hash = url('#/stats', { ...scope, domain: event.target.value })),
  });
  return [div('row', div('grow', heading(scope.tag ? `Links tagged ${scope.tag}` : 'All links')), picker), statsPanel(context, '/v1', scope)];
}

/** @param {number} daysAgo @param {Date} [from] */
function localDate(daysAgo, from = new Date()) {
  return new Date(Date.UTC(from.getFullYear(), from.getMonth(), from.getDate() - daysAgo)).toISOString().slice(0, 10);
}

/** Longer ranges are whole days, today included. @param {URLSearchParams} params @returns {Record<string, string>} */
function rangeOf(params) {
  const range = params.get('range') ?? '30d';
  if (range === 'dates') return { from: params.get('from') || localDate(6), to: localDate(-1, new Date(`${params.get('to') || localDate(0)}T12:00`)) };
  return parseInt(range) > 1 ? { from: localDate(parseInt(range) - 1) } : { window: range };
}

/** The same stretch of the period before, so that half a day is not set against a whole one. @param {Stats} stats @param {boolean} days */
function periodBefore({ from, to, interval }, days) {
  const [start, end] = [new Date(from), new Date(Math.min(Date.parse(to), Date.now()))];
  const length = Date.parse(to) - start.getTime();
  const wholeDays = 1 + (Date.parse(localDate(0, new Date(Date.parse(to) - 1))) - Date.parse(localDate(0, start))) / 86_400_000;
  for (const time of [start, end]) {
    if (days) time.setDate(time.getDate() - wholeDays);
    else time.setTime(time.getTime() - length);
  }
  return { from: start.toISOString(), to: end.toISOString(), interval };
}

/** @param {string} name @param {?number} now @param {?number} [before] @param {{low: number, high: number}} [interval] Of an estimate. */
function figure(name, now, before, interval) {
  const change = now !== null && before ? now / before - 1 : null;
  return h('div', {}, h('dt', {}, name), h('dd', {}, h('b', {}, now === null ? '–' : (interval ? '~' : '') + count(now)),
    interval && h('span', { class: 'soft small', title: '95% interval' }, `${count(interval.low)}–${count(interval.high)} `),
    change !== null && h('span', { class: 'soft small' }, `${change < 0 ? '−' : '+'}${percent(Math.abs(change))}`, h('span', { class: 'unseen' }, ' against the period before'))));
}

/** @param {Stats} stats @param {string[]} regions */
function caveats(stats, regions) {
  const newest = Math.max(...Object.values(stats.as_of).map(Date.parse), regions.length > 1 ? 0 : Date.now() - 4 * staleAfter);
  return regions.map((region) => {
    const at = stats.as_of[region];
    if (!at) return p('note', `Region ${region} has not been reached yet, so its clicks are missing.`);
    return newest - Date.parse(at) > staleAfter && p('note', `Region ${region} is behind: its clicks are counted up to ${when(at)}.`);
  });
}

/**
 * Calls back with each second's clicks, while the tab is in view: a browser has few connections.
 * @param {string} address @param {AbortSignal} signal @param {(people: number, bots: number) => void} counted
 * @param {() => void} interrupted Is called when clicks may go unseen.
 */
function watch(address, signal, counted, interrupted) {
  /** @type {EventSource | undefined} */
  let source;
  const connect = () => {
    source?.close();
    if (document.hidden || signal.aborted) return;
    source = new EventSource(address);
    source.onmessage = (event) => {
      const tick = JSON.parse(event.data);
      counted(tick.clicks, tick.bot_clicks);
    };
    source.onerror = () => {
      source?.close();
      interrupted();
      // The request tells an ended session from a lost connection.
      setTimeout(() => get('/v1/me', signal).then(connect, connect), refreshEvery);
    };
  };
  document.addEventListener('visibilitychange', () => (interrupted(), connect()), { signal });
  signal.addEventListener('abort', connect);
  connect();
}

/**
 * Figures, chart and breakdowns. The range and the filters live in the page's address.
 * @param {Context} context @param {string} base The route before /stats. @param {Record<string, string>} scope
 */
export function statsPanel({ me, params, signal }, base, scope) {
  const [body, chips, live, download] = [div('stack'), div('row grow'), h('span', { class: 'soft small', id: 'live' }), h('a', { class: 'button', download: true }, 'CSV')];
  /** @type {Record<string, string>} */
  const tabs = {};
  const filters = () => Object.fromEntries([...params].filter(([name]) => Object.hasOwn(dimensions, name)));
  /** @param {string} name @param {string} value */
  const set = async (name, value) => {
    if (value) params.set(name, value);
    else params.delete(name);
    history.pushState(null, '', `${location.hash.split('?')[0]}?${params}`);
    await load();
    if (document.activeElement === document.body) (chips.querySelector('button') ?? range).focus({ preventScroll: true });
  };
  const range = select('range', ranges, params.get('range') ?? '30d', { 'aria-label': 'Range', onchange: (event) => set('range', event.target.value) });
  const dates = div('row', ...[['from', 'First day', localDate(6)], ['to', 'Last day', localDate(0)]].map(([name, label, usual]) =>
    input(name, params.get(name) ?? usual, { type: 'date', 'aria-label': label, onchange: (event) => event.target.value > '1970' && set(name, event.target.value) })));

  const load = loader(body, signal, async () => {
    const [common, period] = [{ ...scope, ...filters(), tz: zone }, rangeOf(params)];
    const filtered = Object.keys(filters()).length > 0;
    dates.hidden = params.get('range') !== 'dates';
    download.href = url(`${base}/stats.csv`, { ...common, ...period });
    fill(chips, ...Object.entries(filters()).map(([name, value]) =>
      button(`${dimensions[name]}: ${nameOf(name, value)} ×`, () => set(name, ''), { class: 'chip', title: 'Remove the filter' })), live);
    /** @type {Stats} */
    const stats = await get(url(`${base}/stats`, { ...common, ...period }), signal);
    const earlier = periodBefore(stats, !period.window);
    /** @type {?Stats} */
    let before = await get(url(`${base}/stats`, { ...common, ...earlier, totals_only: true }), signal).catch(() => null);
    if (before && Date.parse(before.from) > Date.parse(earlier.from) + staleAfter) before = null; // Its detail has expired.
    return [
      ...caveats(stats, me.regions),
      filtered && period.from && localDate(0, new Date(stats.from)) > period.from && p('note', `Filters reach back only to ${when(stats.from)}.`),
      div('card stack tight', h('dl', { class: 'figures' }, figure('Clicks', stats.clicks, before?.clicks, filtered && stats.sampled ? stats.breakdowns[Object.keys(filters())[0]][0] : undefined),
        figure('Unique visitors', stats.unique_visitors, before?.unique_visitors), figure('Bots', filtered ? null : stats.bot_clicks, before?.bot_clicks),
        stats.imported_clicks > 0 && figure('Before the import', stats.imported_clicks)),
      chart(stats, before), hint(`Times are in ${zone}.`, before && ' The dashed line and the changes refer to the period before.',
        stats.sampled && ' Detail was sampled under load: ~ marks an estimate, beside its 95% interval.')),
      ...(stats.clicks ? breakdowns(stats, tabs, set, filtered && stats.sampled) : [div('card', p('empty', stats.bot_clicks
        ? 'Only bots so far, such as link previews and curl. Open the link in a browser to count as a person.'
        : 'No clicks in this range. Share a link, or look further back.'))]),
    ];
  });
  load();

  let [seen, stale, refreshed] = [0, 0, Date.now()];
  body.addEventListener('pointermove', () => (refreshed = Date.now()));
  // The stream cannot tell tags apart.
  if (!scope.tag) {
    watch(url(`${base}/live`, scope), signal, (people, bots) => {
      seen += people;
      live.textContent = `Live: ${count(seen)} while you watch`;
      if (people + bots) stale = 2; // Twice, since the stats can be a moment behind the stream.
      // Not under the reader's hands.
      if (stale && Date.now() - refreshed > refreshEvery * (seen > 100 ? 5 : 1) && !body.ariaBusy && !body.querySelector(':focus-visible')) {
        [stale, refreshed] = [stale - 1, Date.now()];
        load();
      }
    }, () => {
      stale = 2;
      live.textContent = 'Reconnecting…';
    });
  }
  return div('stack', div('row', chips, dates, range, download), body);
}
