import { change, get, linkURL } from './api.js';
import { button, card, div, h, heading, loader, table } from './dom.js';
import { hint } from './form.js';
import { count, pageOf, percent, plural, shortName, when } from './format.js';
import { recentCards } from './recent.js';
import { storesCard } from './stores.js';

/** @import { BlockList, BlockRecord, ErasureList, Erasure, LogStatus, Process, Scanner, Slowed, Status } from '../openapi.js' */
/** @import { Context } from './app.js' */
/** @typedef {Pick<BlockRecord, 'link' | 'owner'>} Subject A link or an owner. */

const refreshEvery = 2000;
const freshSeconds = 5;

/** @param {string} text @param {boolean} good */
const state = (text, good) => h('span', { class: good ? 'chip' : 'badge' }, text);

/** @param {number | null | undefined} value @param {(value: number) => string} format */
const orDash = (value, format) => (value === null || value === undefined ? '–' : format(value));

/** @param {Subject} subject */
const nameOf = ({ link, owner }) => (link ? h('a', { href: pageOf(link) }, shortName(link)) : `Owner ${owner}`);

/** @param {string} region @param {Process[]} processes */
function regionRow(region, processes) {
  const answering = processes.filter((process) => !process.silent);
  const own = answering.filter((process) => process.region === region);
  const ages = answering.flatMap((process) =>
    process.behind_seconds ? [process.behind_seconds[region] ?? Infinity] : [],
  );
  const age = Math.max(...ages, 0);
  const fresh = age <= freshSeconds;
  const condition = own.length ? state(fresh ? 'fresh' : 'behind', fresh) : state('no answer', false);
  return [region, condition, age === Infinity ? 'never reached' : `${age.toFixed(1)} s`, own.length];
}

/** @param {Process[]} processes */
function edgesCard(processes) {
  const rows = processes.flatMap(({ name, region, silent, edge }) => {
    if (!edge) return [];
    const mode = silent ? state('no answer', false) : state(edge.mode, edge.mode === 'NORMAL');
    return [
      [name, region, mode, orDash(edge.requests_per_second, count), orDash(edge.cache_hit_share, percent), edge.reason],
    ];
  });
  const columns = ['Edge', 'Region', 'Mode', 'Requests a second', 'Cache hits', 'Reason'];
  return card('Edges', table('Edges', columns, rows, 'No edge has answered, so nothing serves visitors.'));
}

/** @param {Process} process */
function processRow(process) {
  const trouble = process.silent ? 'no answer' : process.unready;
  return [
    process.name,
    process.region,
    state(trouble ?? 'ready', !trouble),
    orDash(process.projector_lag_events, (n) => plural(n, 'event')),
    orDash(process.analytics_lag_batches, (n) => `${count(n)} ${n === 1 ? 'batch' : 'batches'}`),
    process.roles.join(', '),
  ];
}

/** @param {number} bytes */
const mebibytes = (bytes) => `${(bytes / 2 ** 20).toLocaleString(undefined, { maximumFractionDigits: 1 })} MiB`;

/** @param {LogStatus} log */
function logRow(log) {
  const problems = log.problems.map((problem) => state(problem, false));
  const unread = log.readers?.length ? Math.max(...log.readers.map((reader) => reader.unread_share)) : null;
  return [
    log.origin === log.region ? log.name : `${log.name} of ${log.origin}`,
    log.region,
    problems.length ? div('row', ...problems) : state('ok', true),
    `${log.current_replicas} of ${log.wanted_replicas}`,
    log.max_bytes ? `${mebibytes(log.bytes)} of ${mebibytes(log.max_bytes)}` : mebibytes(log.bytes),
    orDash(unread, percent),
  ];
}

/** @param {LogStatus[]} logs */
function logsCard(logs) {
  const worthShowing = logs.filter((log) => !log.name.startsWith('KV_') || log.problems.length > 0);
  const columns = ['Log', 'Region', 'State', 'Current replicas', 'Size', 'Unread'];
  return card('Logs', table('Logs', columns, worthShowing.map(logRow), 'No process has reported on the logs yet.'));
}

/** @param {Slowed[]} slowed */
function slowedCard(slowed) {
  const rows = slowed.map((row) => [row.owner, row.reason, count(row.delayed), count(row.refused), when(row.last_at)]);
  const columns = ['Owner', 'Held back by', 'Delayed', 'Refused', 'Last'];
  return card(
    'Slowed owners',
    table('Slowed owners', columns, rows, 'No limit has held anyone back in the last 10 minutes.'),
  );
}

/** @param {number} seconds */
function backlogAge(seconds) {
  if (seconds === 0) return 'none';
  if (seconds < 120) return `${Math.ceil(seconds)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${count(Math.round(seconds / 3600))} h`;
}

/** @param {Scanner[]} scanners */
function scannersCard(scanners) {
  const rows = scanners.map((scanner) => [
    scanner.service,
    scanner.region,
    state(scanner.down ? 'down' : 'ok', !scanner.down),
    backlogAge(scanner.backlog_seconds),
    count(scanner.retrying),
    count(scanner.clicked_waiting),
    scanner.earlier_links_at ? h('span', {}, 'at ', when(scanner.earlier_links_at)) : 'done',
    scanner.last_error_at ? h('span', {}, when(scanner.last_error_at), `: ${scanner.last_error}`) : '–',
  ]);
  const columns = [
    'Service',
    'Region',
    'State',
    'Oldest unchecked change',
    'Retrying',
    'Clicked links waiting',
    'Earlier links',
    'Last error',
  ];
  return card('Scanning', table('Scanning', columns, rows));
}

/** @param {Erasure} erasure */
function erasureRow(erasure) {
  const regions = Object.entries(erasure.regions).map(([region, { stats }]) =>
    state(`${region} ${stats ? 'confirmed' : 'waiting'}`, Boolean(stats)),
  );
  return [erasure.person ? `Person ${erasure.person}` : nameOf(erasure), when(erasure.at), div('row', ...regions)];
}

/**
 * A redraw would take the keyboard's focus, or a click that has begun.
 * @param {HTMLElement} box
 */
const mayRefresh = (box) => !document.hidden && !box.ariaBusy && !box.matches(':has(:focus-visible, :active)');

/** @param {Context} context */
export async function page({ me, signal }) {
  const recent = div('stack');
  const running = div('stack');
  const stores = div('stack');
  const records = div('stack');
  const loadRecent = loader(recent, signal, () => recentCards(signal));
  /** @type {() => Promise<unknown>} */
  const loadStores = loader(stores, signal, async () => [await storesCard(signal, loadStores)]);
  const loadRunning = loader(running, signal, async () => {
    /** @type {Status} */
    const { processes, hot_links: hotLinks, logs, slowed, scanners } = await get('/v1/status', signal);
    const regions = me.regions.map((region) => regionRow(region, processes));
    const hot = hotLinks.map((link) => [nameOf({ link }), count(link.clicks_per_second)]);
    const processColumns = ['Process', 'Region', 'State', 'Projector lag', 'Analytics lag', 'Roles'];
    const noneHot = 'No link is hot. One is pinned at every edge once it passes --hot-rate.';
    return [
      card('Regions', table('Regions', ['Region', 'State', 'Oldest copy of its links', 'Processes'], regions)),
      edgesCard(processes),
      slowedCard(slowed),
      scanners && scannersCard(scanners),
      card('Processes', table('Processes', processColumns, processes.map(processRow))),
      logsCard(logs),
      card('Hot links', table('Hot links', ['Link', 'Clicks a second at the busiest edge'], hot, noneHot)),
    ];
  });
  /** @param {Subject} subject */
  const lift = async ({ link, owner }) => {
    await change('DELETE', link ? linkURL(link, '/block') : `/v1/owners/${encodeURIComponent(owner ?? '')}/suspend`);
    await loadRecords();
  };
  const loadRecords = loader(records, signal, async () => {
    /** @type {[BlockList, ErasureList]} */
    const [{ blocks, total }, { erasures }] = await Promise.all([
      get('/v1/blocks', signal),
      get('/v1/erasures', signal),
    ]);
    const rows = blocks.map((block) => [
      nameOf(block),
      when(block.at),
      block.reason,
      button('Lift', () => lift(block)),
    ]);
    const noneBlocked = 'No link is blocked and no owner suspended. A link can be blocked on its page.';
    return [
      card(
        'Blocked',
        table('Blocked', ['What', 'Since', 'Reason', ''], rows, noneBlocked),
        total > blocks.length && hint(`The latest of ${count(total)}; “waypost blocks” lists them all.`),
      ),
      erasures.length > 0 &&
        card('Erasures', table('Erasures', ['What', 'Asked', 'Regions'], erasures.map(erasureRow))),
    ];
  });
  await Promise.all([loadRecent(), loadRunning(), loadStores(), loadRecords()]);
  const timer = setInterval(() => {
    if (mayRefresh(recent)) loadRecent();
    if (mayRefresh(running)) loadRunning();
    if (mayRefresh(stores)) loadStores();
    if (mayRefresh(records)) loadRecords();
  }, refreshEvery);
  if (signal.aborted) clearInterval(timer);
  signal.addEventListener('abort', () => clearInterval(timer));
  return [heading('Operations'), recent, running, stores, records];
}
