import { get, url } from './api.js';
import { breakdowns, dimensionLabel, valueLabel } from './breakdowns.js';
import { chart } from './chart.js';
import { button, div, fill, h, heading, loader, p } from './dom.js';
import { hint, input, select } from './form.js';
import { count, percent, when, zone } from './format.js';

/** @import { DomainList, Stats } from '../openapi.js' */
/** @import { Context } from './app.js' */
/** @import { View } from './breakdowns.js' */

const ranges = [
  ['1h', 'Last hour'],
  ['1d', 'Last 24 hours'],
  ['7d', 'Last 7 days'],
  ['30d', 'Last 30 days'],
  ['90d', 'Last 90 days'],
  ['365d', 'Last 365 days'],
  ['dates', 'Dates…'],
];
// Every other parameter in the page's address filters by a dimension.
const pageParams = ['code', 'domain', 'tag', 'owner', 'range', 'from', 'to'];
const staleAfter = 60_000;
const refreshEvery = 3000;

/** @param {Context} context */
export async function page(context) {
  const scope = Object.fromEntries(['tag', 'domain', 'owner'].map((name) => [name, context.params.get(name) ?? '']));
  /** @type {DomainList} */
  const { domains } = await get('/v1/domains', context.signal);
  const picker =
    domains.length > 1 &&
    select('domain', [['', 'All domains'], ...domains.map(({ host }) => [host])], scope.domain, {
      'aria-label': 'Domain',
      onchange: (event) => {
        location.hash = url('#/stats', { ...scope, domain: event.target.value });
      },
    });
  return [
    div('row', div('grow', heading(scope.tag ? `Links tagged ${scope.tag}` : 'All links')), picker),
    statsPanel(context, '/v1', scope),
  ];
}

/** @param {number} daysAgo @param {Date} [from] */
function localDate(daysAgo, from = new Date()) {
  return new Date(Date.UTC(from.getFullYear(), from.getMonth(), from.getDate() - daysAgo)).toISOString().slice(0, 10);
}

/**
 * The API's parameters for the chosen range. One longer than a day is whole days, today included.
 * @param {URLSearchParams} params
 * @returns {Record<string, string>}
 */
function rangeOf(params) {
  const range = params.get('range') ?? '30d';
  if (range === 'dates') {
    const lastDay = new Date(`${params.get('to') || localDate(0)}T12:00`);
    return { from: params.get('from') || localDate(6), to: localDate(-1, lastDay) };
  }
  const days = parseInt(range);
  return days > 1 ? { from: localDate(days - 1) } : { window: range };
}

/**
 * The period before, cut to the same length, so that half a day is not compared with a whole one.
 * @param {Stats} stats
 * @param {boolean} days
 */
function periodBefore({ from, to, interval }, days) {
  const start = new Date(from);
  const end = new Date(Math.min(Date.parse(to), Date.now()));
  const length = Date.parse(to) - start.getTime();
  const firstDay = Date.parse(localDate(0, start));
  const lastDay = Date.parse(localDate(0, new Date(Date.parse(to) - 1)));
  const wholeDays = 1 + (lastDay - firstDay) / 86_400_000;
  for (const time of [start, end]) {
    if (days) time.setDate(time.getDate() - wholeDays);
    else time.setTime(time.getTime() - length);
  }
  return { from: start.toISOString(), to: end.toISOString(), interval };
}

/**
 * @param {string} name
 * @param {?number} now
 * @param {?number} [before]
 * @param {{low: number, high: number}} [interval] Given if the figure is an estimate.
 */
function figure(name, now, before, interval) {
  const change = now !== null && before ? now / before - 1 : null;
  return h(
    'div',
    {},
    h('dt', {}, name),
    h(
      'dd',
      {},
      h('b', {}, now === null ? '–' : (interval ? '~' : '') + count(now)),
      interval &&
        h('span', { class: 'soft small', title: '95% interval' }, `${count(interval.low)}–${count(interval.high)} `),
      change !== null &&
        h(
          'span',
          { class: 'soft small' },
          `${change < 0 ? '−' : '+'}${percent(Math.abs(change))}`,
          h('span', { class: 'unseen' }, ' against the period before'),
        ),
    ),
  );
}

/**
 * A note for each region whose clicks are missing or late.
 * @param {Stats} stats
 * @param {string[]} regions
 */
function caveats(stats, regions) {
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

/**
 * Calls back with each second's clicks. It disconnects while the tab is hidden, since a browser allows few connections.
 * @param {string} address
 * @param {AbortSignal} signal
 * @param {(people: number, bots: number) => void} counted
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
      // EventSource hides the status, so an ordinary request finds out whether the session has ended.
      setTimeout(() => get('/v1/me', signal).then(connect, connect), refreshEvery);
    };
  };
  const reconnect = () => {
    interrupted();
    connect();
  };
  document.addEventListener('visibilitychange', reconnect, { signal });
  signal.addEventListener('abort', connect);
  connect();
}

/**
 * Figures, chart and breakdowns. The range and the filters live in the page's address.
 * @param {Context} context
 * @param {string} base The route before /stats.
 * @param {Record<string, string>} scope
 */
export function statsPanel({ me, params, signal }, base, scope) {
  const body = div('stack');
  const chips = div('row grow');
  const live = h('span', { class: 'soft small', id: 'live' });
  const download = h('a', { class: 'button', download: true }, 'CSV');
  /** @type {View} */
  const view = { tabs: new Map(), expanded: new Set() };
  const filters = () => Object.fromEntries([...params].filter(([name]) => !pageParams.includes(name)));
  /** @param {string} name @param {string} value */
  const set = async (name, value) => {
    if (value) params.set(name, value);
    else params.delete(name);
    history.pushState(null, '', `${location.hash.split('?')[0]}?${params}`);
    await load();
    if (document.activeElement !== document.body) return;
    const next = chips.querySelector('button') ?? range;
    next.focus({ preventScroll: true });
  };
  const range = select('range', ranges, params.get('range') ?? '30d', {
    'aria-label': 'Range',
    onchange: (event) => set('range', event.target.value),
  });
  /**
   * @param {string} name
   * @param {string} label
   * @param {string} usual
   */
  const dateInput = (name, label, usual) => {
    const control = input(name, params.get(name) ?? usual, { type: 'date', 'aria-label': label });
    control.addEventListener('change', () => {
      if (control.value > '1970') set(name, control.value); // An earlier year is still being typed.
    });
    return control;
  };
  const dates = div('row', dateInput('from', 'First day', localDate(6)), dateInput('to', 'Last day', localDate(0)));

  const load = loader(body, signal, async () => {
    const common = { ...scope, ...filters(), tz: zone };
    const period = rangeOf(params);
    const filtered = Object.keys(filters()).length > 0;
    dates.hidden = params.get('range') !== 'dates';
    download.href = url(`${base}/stats.csv`, { ...common, ...period });
    fill(
      chips,
      ...Object.entries(filters()).map(([name, value]) =>
        button(`${dimensionLabel(name)}: ${valueLabel(name, value)} ×`, () => set(name, ''), {
          class: 'chip',
          title: 'Remove the filter',
        }),
      ),
      live,
    );
    /** @type {Stats} */
    const stats = await get(url(`${base}/stats`, { ...common, ...period }), signal);
    const earlier = periodBefore(stats, !period.window);
    /** @type {?Stats} */
    let before = await get(url(`${base}/stats`, { ...common, ...earlier, totals_only: true }), signal).catch(
      () => null,
    );
    if (before && Date.parse(before.from) > Date.parse(earlier.from) + staleAfter) before = null; // Its detail has expired.
    const estimated = filtered && stats.sampled;
    // Under a filter, that dimension's only row is the total, with its interval.
    const interval = estimated ? stats.breakdowns[Object.keys(filters())[0]]?.[0] : undefined;
    const whyEmpty = stats.bot_clicks
      ? 'Only bots so far, such as link previews and curl. Open the link in a browser to count as a person.'
      : 'No clicks in this range. Share a link, or look further back.';
    return [
      ...caveats(stats, me.regions),
      filtered &&
        period.from &&
        localDate(0, new Date(stats.from)) > period.from &&
        p('note', `Filters reach back only to ${when(stats.from)}.`),
      div(
        'card stack tight',
        h(
          'dl',
          { class: 'figures' },
          figure('Clicks', stats.clicks, before?.clicks, interval),
          figure('Unique visitors', stats.unique_visitors, before?.unique_visitors),
          figure('Bots', filtered ? null : stats.bot_clicks, before?.bot_clicks),
          stats.imported_clicks > 0 && figure('Before the import', stats.imported_clicks),
        ),
        chart(stats, before),
        hint(
          `Times are in ${zone}.`,
          before && ' The dashed line and the changes refer to the period before.',
          stats.sampled && ' Detail was sampled under load: ~ marks an estimate, beside its 95% interval.',
        ),
      ),
      ...(stats.clicks ? breakdowns(stats, view, set, estimated) : [div('card', p('empty', whyEmpty))]),
    ];
  });
  load();

  let seen = 0;
  let reloadsDue = 0;
  let quietSince = Date.now();
  body.addEventListener('pointermove', () => {
    quietSince = Date.now();
  });
  /** @param {number} people @param {number} bots */
  const counted = (people, bots) => {
    seen += people;
    live.textContent = `Live: ${count(seen)} while you watch`;
    if (people + bots) reloadsDue = 2; // Twice, since the stats can be a moment behind the stream.
    // Do not redraw what the reader is pointing at or has focused.
    const pause = refreshEvery * (seen > 100 ? 5 : 1);
    const inUse = Date.now() - quietSince <= pause || body.querySelector(':focus-visible');
    if (!reloadsDue || inUse || body.ariaBusy) return;
    reloadsDue--;
    quietSince = Date.now();
    load();
  };
  const interrupted = () => {
    reloadsDue = 2;
    live.textContent = 'Reconnecting…';
  };
  // The stream cannot filter by tag.
  if (!scope.tag) watch(url(`${base}/live`, scope), signal, counted, interrupted);
  return div('stack', div('row', chips, dates, range, download), body);
}
