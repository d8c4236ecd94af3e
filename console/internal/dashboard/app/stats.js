import { get, send, url } from './api.js';
import { breakdowns, dimensionLabel, valueLabel } from './breakdowns.js';
import { caveats, sharedCaveats, staleAfter } from './caveats.js';
import { chart, chartKeys } from './chart.js';
import { conversionsCard, howToReport } from './conversions.js';
import { button, div, fill, h, heading, loader, p } from './dom.js';
import { experimentCards } from './experiments.js';
import { figures } from './figures.js';
import { hint, select } from './form.js';
import { count, when } from './format.js';
import { periodBefore, rangeOf, zoneOf } from './range.js';
import { dateLabels, pushAddress, rangePicker, zoneNote } from './rangepicker.js';
import { statsTabs } from './statstabs.js';
import { messageOf, reword } from './wording.js';

/** @import { DomainList, Me, Stats } from '../openapi.js' */
/** @import { Context } from './app.js' */
/** @import { View } from './breakdowns.js' */

// Every other parameter in the page's address filters by a dimension.
const pageParams = ['code', 'domain', 'tag', 'owner', 'range', 'from', 'to', 'tz', 'goal'];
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
        location.hash = url('#/stats', { ...Object.fromEntries(context.params), domain: event.target.value });
      },
    });
  return [
    statsTabs(context.me, '/stats'),
    div('row', div('grow', heading(scope.tag ? `Links tagged ${scope.tag}` : 'All links')), picker),
    statsPanel(context, '/v1', scope),
    scope.tag && (await import('./qr.js')).tagCodesCard(scope, context.signal),
    scope.tag && (await tagSharing(context, scope)),
  ];
}

/** @param {Context} context @param {Record<string, string>} scope */
async function tagSharing(context, { tag, owner }) {
  const { sharingCard } = await import('./shares.js');
  return sharingCard(context, `/v1/tags/${encodeURIComponent(tag)}/shares`, { owner });
}

/** A link cannot send a share's token, so the file is fetched first. @param {string} address */
async function saveShared(address) {
  const response = await send(address);
  const href = URL.createObjectURL(await response.blob());
  h('a', { href, download: 'stats.csv' }).click();
  URL.revokeObjectURL(href);
}

/** @param {Stats} stats @param {boolean} filtered */
function whyEmpty(stats, filtered) {
  if (filtered) return 'No clicks in this range match the filter.';
  if (!stats.bot_clicks) return 'No clicks in this range. Share a link, or look further back.';
  return 'Only bots so far, such as link previews and curl. Open the link in a browser to count as a person.';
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
 * @param {{me?: Me, params: URLSearchParams, signal: AbortSignal}} context A share's reader has no `me`.
 * @param {string} base The route before /stats.
 * @param {Record<string, string>} scope
 * @param {boolean} [tracked] Whether the link tracks conversions, if the stats are of one.
 */
export function statsPanel({ me, params, signal }, base, scope, tracked) {
  const body = div('stack');
  const chips = div('row grow');
  const live = h('span', { class: 'soft small', id: 'live' });
  const download = h('a', { class: 'button', download: true }, 'CSV');
  /** @type {View} */
  const view = { tabs: new Map(), expanded: new Set(), shared: !me };
  const filters = () => Object.fromEntries([...params].filter(([name]) => !pageParams.includes(name)));
  /** @param {string} name @param {string} value */
  const set = async (name, value) => {
    if (value) params.set(name, value);
    else params.delete(name);
    pushAddress(params);
    await load();
    if (document.activeElement !== document.body) return;
    const next = chips.querySelector('button') ?? range;
    next.focus({ preventScroll: true });
  };
  const { dates, range } = rangePicker(params, set);

  const load = loader(body, signal, async () => {
    const tz = zoneOf(params);
    const common = { ...scope, ...filters(), tz };
    const period = rangeOf(params);
    const filtered = Object.keys(filters()).length > 0;
    const query = { ...common, ...period, goal: params.get('goal') };
    download.href = url(`${base}/stats.csv`, query);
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
    const stats = await get(url(`${base}/stats`, query), signal).catch((error) => {
      throw new Error(messageOf(error, dateLabels));
    });
    const earlier = periodBefore(stats, !period.window);
    /** @type {?Stats} */
    let before = await get(url(`${base}/stats`, { ...common, ...earlier, totals_only: true }), signal).catch(
      () => null,
    );
    if (before && Date.parse(before.from) > Date.parse(earlier.from) + staleAfter) before = null; // Its detail has expired.
    return [
      ...(me ? caveats(stats, me.regions) : sharedCaveats(stats)),
      zoneNote(tz, set),
      filtered &&
        period.from &&
        stats.from.slice(0, 10) > period.from &&
        p('note', `Filters reach back only to ${when(stats.from)}.`),
      div(
        'card stack tight',
        figures(stats, before, filters()),
        chart(stats, before),
        chartKeys(stats, before),
        hint(
          `Times are in ${tz}.`,
          filtered && ' Under a filter, only the clicks of people are known.',
          before && ' Changes are against the period before.',
          stats.sampled && ' Detail was sampled under load: ~ marks an estimate, beside its 95% interval.',
        ),
        tracked !== false && stats.conversions_note && hint(reword(stats.conversions_note)),
      ),
      ...experimentCards(stats, set),
      conversionsCard(stats),
      ...(stats.clicks
        ? breakdowns(stats, view, filters(), set)
        : [div('card', p('empty', me ? whyEmpty(stats, filtered) : 'No clicks by people in this range.'))]),
      me && !filtered && stats.clicks > 0 && stats.conversions?.length === 0 && howToReport(view, tracked),
    ];
  });
  load();
  const csv = me ? download : button('CSV', () => saveShared(download.href));
  const panel = div('stack', div('row toolbar', chips, dates, range, csv), body);
  if (!me) return panel;

  let seen = 0;
  let reloadsDue = 0;
  let quietSince = Date.now();
  body.addEventListener('pointermove', () => {
    quietSince = Date.now();
  });
  /** @param {number} people @param {number} bots */
  const counted = (people, bots) => {
    seen += people;
    live.classList.add('on');
    // The stream has no dimensions.
    const scopeNote = Object.keys(filters()).length ? ', not filtered' : '';
    live.textContent = `Live: ${count(seen)} while you watch${scopeNote}`;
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
    live.classList.remove('on');
    live.textContent = 'Reconnecting…';
  };
  if (scope.tag) live.textContent = 'A tag has no live count';
  else watch(url(`${base}/live`, scope), signal, counted, interrupted);
  return panel;
}
