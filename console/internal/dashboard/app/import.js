import { get, send, url } from './api.js';
import { button, card, div, fill, h, heading, p, table } from './dom.js';
import { checkbox, field, form, hint, input, select } from './form.js';
import { count, plural } from './format.js';

/** @import { DomainList } from '../openapi.js' */
/** @import { Query } from './api.js' */
/** @import { Context } from './app.js' */
/** @import { Child } from './dom.js' */

// OpenAPI describes an import's answer only as JSON Lines, so the types of its lines are written here.
/**
 * @typedef {{line: number, outcome: string, code?: string, short_url?: string, long_url?: string, cause?: string}} Row
 */
/**
 * @typedef {{layout: string, columns: Record<string, string>, domains: Record<string, string>, notes: string[],
 *   dry_run: boolean, created: number, updated: number, unchanged: number, left_out: number,
 *   stopped?: string}} Summary
 */

const shownRows = 100;
const keptRows = 100_000;

/**
 * @param {File} file
 * @param {Query} options
 * @param {HTMLProgressElement} progress
 * @param {AbortSignal} signal
 */
async function upload(file, options, progress, signal) {
  const response = await send(url('/v1/import', options), { method: 'POST', body: file, signal });
  const reader = /** @type {ReadableStream} */ (response.body).pipeThrough(new TextDecoderStream()).getReader();
  /** @type {Row[]} */
  const rows = [];
  /** @type {Summary | undefined} */
  let summary;
  let rest = '';
  while (true) {
    const piece = await reader.read();
    if (piece.done) break;
    const lines = (rest + piece.value).split('\n');
    rest = lines.pop() ?? '';
    for (const line of lines.map((text) => JSON.parse(text))) {
      if (line.progress) Object.assign(progress, { max: line.progress.total, value: line.progress.done });
      if (line.row && line.row.outcome !== 'unchanged' && rows.length < keptRows) rows.push(line.row);
      summary ??= line.summary;
    }
  }
  if (!summary) throw new Error('The import was cut off. Run it again, which duplicates nothing.');
  return { summary, rows: rows.sort((a, b) => a.line - b.line) };
}

/** @param {Row[]} rows */
function saveReport(rows) {
  const text = rows.map((row) => `line ${row.line}: ${row.code ?? row.long_url ?? ''}: ${row.cause}\n`).join('');
  const href = URL.createObjectURL(new Blob([text], { type: 'text/plain' }));
  h('a', { href, download: 'left-out.txt' }).click();
  URL.revokeObjectURL(href);
}

/**
 * @param {Summary} summary
 * @param {Row[]} rows
 * @param {Child} next
 */
function report(summary, rows, next) {
  const leftOut = rows.filter((row) => row.outcome === 'left_out');
  const taken = rows.filter((row) => row.outcome !== 'left_out');
  return card(
    summary.dry_run ? 'Preview' : 'Imported',
    p(
      '',
      h('b', {}, `${plural(summary.created, 'link')} ${summary.dry_run ? 'to create' : 'created'}`),
      `, ${count(summary.updated)} ${summary.dry_run ? 'to update' : 'updated'}`,
      `, ${count(summary.unchanged)} there already, ${count(summary.left_out)} left out.`,
    ),
    summary.stopped && p('error', `It stopped early: ${summary.stopped}. Run it again, which duplicates nothing.`),
    hint(
      `Read as ${summary.layout}. `,
      ...Object.entries(summary.columns).map(([name, column]) => `${name} from “${column}”. `),
    ),
    hint(
      ...Object.entries(summary.domains).map(
        ([host, domain]) => `Codes ${host ? `of ${host}` : 'without a host'} land on ${domain}. `,
      ),
      summary.notes.join(' '),
    ),
    taken.length > 0 &&
      table(
        'The first rows',
        ['Line', 'Short link', 'Destination'],
        taken.map((row) => [row.line, row.short_url, row.long_url]),
      ),
    leftOut.length > 0 &&
      table(
        'Rows left out',
        ['Line', 'Left out', 'Why'],
        leftOut.slice(0, shownRows).map((row) => [row.line, row.code ?? row.long_url, row.cause]),
      ),
    div(
      'row',
      next,
      leftOut.length > 0 &&
        button(`Save the list of ${plural(leftOut.length, 'row')} left out`, () => saveReport(leftOut)),
    ),
  );
}

/** @param {HTMLInputElement | HTMLSelectElement} control */
const valueOf = (control) =>
  control instanceof HTMLInputElement && control.type === 'checkbox' ? control.checked : control.value;

/** @param {Context} context */
export async function page({ me, signal }) {
  const exporting = card(
    'Export',
    hint('JSON Lines keeps everything, for moving to another Waypost. CSV is for spreadsheets.'),
    div(
      'row',
      h('a', { class: 'button', href: '/v1/export?format=csv', download: true }, 'CSV'),
      me.scope !== 'read' && h('a', { class: 'button', href: '/v1/export', download: true }, 'JSON Lines'),
    ),
  );
  if (me.scope === 'read')
    return [heading('Import'), p('soft', 'Importing needs a key with the write scope.'), exporting];
  /** @type {DomainList} */
  const { domains } = await get('/v1/domains', signal);
  const picker = h('input', { type: 'file', 'aria-label': 'File to import' });
  /** @type {[string, HTMLInputElement | HTMLSelectElement, string?][]} */
  const options = [
    [
      'Domain',
      select(
        'domain',
        domains.map(({ host }) => [host]),
        '',
      ),
      'For codes whose host is not registered.',
    ],
    [
      'Dates such as 03/04/2026',
      select(
        'date_order',
        [
          ['', 'Only if the file tells'],
          ['dmy', 'Day first'],
          ['mdy', 'Month first'],
        ],
        '',
      ),
    ],
    ['Columns', input('columns'), 'long_url=Target,code=2'],
    ['Sheet', input('sheet')],
    ['Encoding', input('encoding'), 'windows-1251'],
    ['Time zone', input('tz'), 'Of times without one; UTC.'],
    ['Update existing links', checkbox('update', false)],
    ['Merge several hosts', checkbox('merge', false)],
  ];
  const result = h('div', { 'aria-live': 'polite' });
  const controls = h('fieldset', { class: 'stack' });
  let dryRun = true;
  let running = new AbortController();
  const run = async () => {
    const file = picker.files?.[0];
    const preview = dryRun;
    const progress = h('progress', { 'aria-label': 'Progress' });
    dryRun = true;
    if (!file) return;
    const query = Object.fromEntries(options.map(([, control]) => [control.name, valueOf(control)]));
    fill(result, card(preview ? 'Checking…' : 'Importing…', progress, hint('Leaving this page stops it.')));
    controls.disabled = !preview;
    running.abort();
    const attempt = new AbortController();
    running = attempt;
    signal.addEventListener('abort', () => attempt.abort());
    try {
      const { summary, rows } = await upload(file, { ...query, dry_run: preview }, progress, attempt.signal);
      const start = () => {
        dryRun = false;
        element.requestSubmit();
      };
      const total = summary.created + summary.updated;
      const next = preview
        ? total > 0 && button(`Import ${plural(total, 'link')}`, start, { class: 'primary' })
        : h('a', { class: 'button primary', href: '#/' }, 'See your links');
      fill(result, report(summary, rows, next));
      if (!preview) result.querySelector('a')?.focus();
    } catch (error) {
      if (attempt.signal.aborted) return;
      fill(result);
      throw error;
    } finally {
      controls.disabled = false;
    }
  };
  /** @type {HTMLElement} */
  const drop = h(
    'div',
    {
      class: 'drop stack tight',
      ondragover: (event) => {
        event.preventDefault();
        drop.classList.add('over');
      },
      ondragleave: () => drop.classList.remove('over'),
      ondrop: (event) => {
        event.preventDefault();
        drop.classList.remove('over');
        if (controls.disabled) return;
        picker.files = event.dataTransfer.files;
        element.requestSubmit();
      },
    },
    h('b', {}, 'Drop a file here'),
    hint(
      'An export of Bitly, Shlink, Dub, YOURLS, Kutt, Rebrandly or Waypost, or any CSV or xlsx with a URL column.',
      ' You see a preview first.',
    ),
    picker,
  );
  fill(
    controls,
    drop,
    h(
      'details',
      {},
      h('summary', {}, 'Options'),
      div('grid', ...options.map(([label, control, example]) => field(label, control, example))),
    ),
  );
  controls.classList.add('card');
  const element = form('stack', run, controls);
  element.dataset.restarts = 'true'; // A change of options replaces the preview that is under way.
  element.addEventListener('change', () => element.requestSubmit());
  return [heading('Import'), element, result, exporting];
}
