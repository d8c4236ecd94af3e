import { Problem, get, send, url } from './api.js';
import { hasDefaultDomain } from './defaultdomain.js';
import { button, card, div, fill, h, heading, p, table } from './dom.js';
import { checkbox, field, form, hint, input, select } from './form.js';
import { count, plural } from './format.js';
import { labelOf, reword } from './wording.js';

/** @import { DomainList } from '../openapi.js' */
/** @import { Query } from './api.js' */
/** @import { Context } from './app.js' */
/** @import { Child } from './dom.js' */

// OpenAPI describes an import's answer only as JSON Lines, so the types of its lines are written here.
/** @typedef {{code?: string, outcome: string, short_url?: string, state?: string, cause?: string}} Code */
/** @typedef {Code & {line: number, long_url?: string, extra_codes?: Code[]}} Row */
/**
 * @typedef {{layout: string, columns: Record<string, string>, domains: Record<string, string>, notes: string[],
 *   warnings?: string[], dry_run: boolean, rows: number, created: number, updated: number, unchanged: number,
 *   left_out: number, extra_codes_left_out?: number, stopped?: string}} Summary
 */
/** @typedef {{summary: Summary, taken: Row[], leftOut: Row[]}} Report A row can be in both lists, for an extra code. */

const shownRows = 100;
const keptRows = 100_000;

/**
 * The labels of the options, by their parameters.
 * @type {Record<string, string>}
 */
const labels = {
  domain: 'Domain',
  date_order: 'Dates such as 03/04/2026',
  columns: 'Columns',
  sheet: 'Sheet',
  encoding: 'Encoding',
  tz: 'Time zone',
  update: 'Update existing links',
  merge: 'Merge several hosts',
};

/** @type {Record<string, string>} */
const dateOrders = { '': 'Only if the file tells', dmy: 'Day first', mdy: 'Month first' };

/** @type {Record<string, string>} */
const plannedOutcomes = { created: 'To create', updated: 'To update', unchanged: 'There already' };

/** @type {Record<string, string>} */
const outcomes = { created: 'Created', updated: 'Updated', unchanged: 'There already' };

// Quoted text is the file's own. It is matched first, so that nothing inside it passes as a parameter.
const parameters = /"(?:[^"\\]|\\.)*"|(?<=^|[ (])(\w+)=(\S*?)(?=[.,;:)]*(?: |$))|\bthe (\w+) parameter/g;

/**
 * Words the API's advice, such as "with update=true", as this page's options.
 * @param {string} text
 */
function withOptions(text) {
  return text.replace(parameters, (whole, name, value, spelledOut) => {
    if (Object.hasOwn(labels, spelledOut ?? '')) return `the option “${labels[spelledOut]}”`;
    if (!Object.hasOwn(labels, name ?? '')) return whole;
    if (value === 'true') return `the option “${labels[name]}”`;
    if (name === 'date_order') return `the option “${dateOrders[value] ?? labels[name]}”`;
    return `"${value}" in the option “${labels[name]}”`;
  });
}

/** @param {string} [text] A cause, note or warning. */
const worded = (text = '') => reword(withOptions(text));

/**
 * A browser refuses to read a file that has changed since it was chosen, and fetch reports that as a network error.
 * @param {File} file
 */
async function checkUnchanged(file) {
  try {
    await file.slice(0, 1).arrayBuffer();
  } catch (cause) {
    throw new Error('The file has changed or moved since you chose it. Choose it again, for a new preview.', { cause });
  }
}

/** @param {Code} code */
const isLeftOut = (code) => code.outcome === 'left_out';

/** @param {Row} a @param {Row} b */
const byLine = (a, b) => a.line - b.line;

/**
 * @param {File} file
 * @param {Query} options
 * @param {HTMLProgressElement} progress
 * @param {AbortSignal} signal
 * @returns {Promise<Report>}
 */
async function upload(file, options, progress, signal) {
  await checkUnchanged(file);
  const response = await send(url('/v1/import', options), { method: 'POST', body: file, signal }).catch(
    async (error) => {
      await checkUnchanged(file); // It can change during the upload too.
      throw error;
    },
  );
  const reader = /** @type {ReadableStream} */ (response.body).pipeThrough(new TextDecoderStream()).getReader();
  /** @type {Row[]} */
  const taken = [];
  /** @type {Row[]} */
  const leftOut = [];
  /** @param {Row} row */
  const keep = (row) => {
    if (!isLeftOut(row) && taken.length < keptRows) taken.push(row);
    const lacksSomething = isLeftOut(row) || row.extra_codes?.some(isLeftOut);
    if (lacksSomething && leftOut.length < keptRows) leftOut.push(row);
  };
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
      if (line.row) keep(line.row);
      summary ??= line.summary;
    }
  }
  if (!summary) throw new Error('The import was cut off. Run it again, which duplicates nothing.');
  return { summary, taken: taken.sort(byLine), leftOut: leftOut.sort(byLine) };
}

/**
 * What a row leaves out, each as its line, its name and the cause.
 * @param {Row} row
 */
function faultsOf(row) {
  if (isLeftOut(row)) return [[row.line, row.code ?? row.long_url ?? '', worded(row.cause)]];
  const extras = (row.extra_codes ?? []).filter(isLeftOut);
  return extras.map((extra) => [row.line, `Only the extra code ${extra.code}`, worded(extra.cause)]);
}

/** @param {string} [state] */
const stateName = (state = '') => state.replace('_', ' ');

/** @param {Row} row */
const extraCodesOf = (row) => (row.extra_codes ?? []).filter((extra) => !isLeftOut(extra));

/** @param {string} name @param {(string | number | undefined)[][]} lines */
function save(name, lines) {
  const text = lines.map(([line, ...cells]) => `line ${line}: ${cells.filter(Boolean).join(': ')}\n`).join('');
  const href = URL.createObjectURL(new Blob([text], { type: 'text/plain' }));
  h('a', { href, download: name }).click();
  URL.revokeObjectURL(href);
}

/** @param {Row[]} rows @param {Record<string, string>} outcomeNames */
function takenTable(rows, outcomeNames) {
  /** @param {string | undefined} state */
  const badge = (state) => h('span', { class: state === 'live' ? 'chip' : 'badge' }, stateName(state));
  /** @param {Row} row */
  const extras = (row) =>
    extraCodesOf(row)
      .map((extra) => (extra.state === row.state ? extra.code : `${extra.code} (${stateName(extra.state)})`))
      .join(', ');
  return table(
    'Links',
    ['Line', 'Outcome', 'Short link', 'Extra codes', 'State', 'Destination'],
    rows.map((row) => [
      row.line,
      outcomeNames[row.outcome],
      row.short_url,
      extras(row),
      badge(row.state),
      row.long_url,
    ]),
  );
}

/** @param {Summary} summary */
function totals(summary) {
  const extraCodes = summary.extra_codes_left_out ?? 0;
  return p(
    '',
    h('b', {}, `${plural(summary.created, 'link')} ${summary.dry_run ? 'to create' : 'created'}`),
    `, ${count(summary.updated)} ${summary.dry_run ? 'to update' : 'updated'}`,
    `, ${count(summary.unchanged)} there already, ${count(summary.left_out)} left out.`,
    extraCodes > 0 && ` Also left out: ${plural(extraCodes, 'extra code')}.`,
  );
}

/**
 * @param {Report} report
 * @param {Child} next
 */
function reportCard({ summary, taken, leftOut }, next) {
  const faults = leftOut.flatMap(faultsOf);
  const outcomeNames = summary.dry_run ? plannedOutcomes : outcomes;
  /** @param {Row} row */
  const savedCells = (row) => {
    const addresses = [row, ...extraCodesOf(row)].map((code) => code.short_url).join(' ');
    return [row.line, outcomeNames[row.outcome], stateName(row.state), addresses, row.long_url];
  };
  return card(
    summary.dry_run ? 'Preview' : 'Imported',
    totals(summary),
    summary.stopped &&
      p('error', `It stopped early. ${worded(summary.stopped)}. Run it again, which duplicates nothing.`),
    ...(summary.warnings ?? []).map((warning) => p('', h('span', { class: 'badge' }, 'Warning'), ' ', worded(warning))),
    ...summary.notes.map((note) => p('', worded(note))),
    hint(
      `Read as ${summary.layout}. `,
      ...Object.entries(summary.columns).map(([name, column]) => `${labelOf(name)} from “${column}”. `),
      ...Object.entries(summary.domains).map(
        ([host, domain]) => `Codes ${host ? `of ${host}` : 'without a host'} land on ${domain}. `,
      ),
    ),
    div(
      'row',
      next,
      faults.length > 0 && button('Save the list of what is left out', () => save('left-out.txt', faults)),
      taken.length > 0 &&
        button(`Save the list of ${plural(taken.length, 'link')}`, () => save('links.txt', taken.map(savedCells))),
    ),
    faults.length > 0 && table('Left out', ['Line', 'Left out', 'Why'], faults.slice(0, shownRows)),
    taken.length > 0 && takenTable(taken.slice(0, shownRows), outcomeNames),
    Math.max(faults.length, taken.length) > shownRows && hint(`A table shows its first ${shownRows} rows.`),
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
    return [heading('Import'), p('soft', 'Importing needs an editor, or a key that may change links.'), exporting];
  /** @type {DomainList} */
  const { domains } = await get('/v1/domains', signal);
  const hosts = domains.map(({ host }) => [host]);
  const picker = h('input', { type: 'file', 'aria-label': 'File to import' });
  /** @type {[HTMLInputElement | HTMLSelectElement, string?][]} */
  const options = [
    [
      select('domain', hasDefaultDomain(me, domains) ? [['', 'The default'], ...hosts] : hosts, ''),
      'For codes whose host is not registered.',
    ],
    [select('date_order', Object.entries(dateOrders), '')],
    [input('columns'), 'long_url=Target,code=2'],
    [input('sheet')],
    [input('encoding'), 'windows-1251'],
    [input('tz'), 'Of times without one; UTC.'],
    [checkbox('update', false)],
    [checkbox('merge', false)],
  ];
  const result = h('div', { 'aria-live': 'polite' });
  const controls = h('fieldset', { class: 'stack' });
  /** @type {Query} */
  const previewing = { dry_run: true };
  let nextStep = previewing;
  let running = new AbortController();

  /** @param {Summary} summary */
  const importButton = (summary) => {
    const total = summary.created + summary.updated;
    const warned = Boolean(summary.warnings?.length);
    const start = () => {
      nextStep = { all_rows: true, accept_warnings: warned };
      element.requestSubmit();
    };
    const label = `Import ${plural(total, 'link')}`;
    return total > 0 && button(warned ? `${label} despite the warnings` : label, start, { class: 'primary' });
  };

  const run = async () => {
    const file = picker.files?.[0];
    const step = nextStep;
    const preview = step === previewing;
    const progress = h('progress', { 'aria-label': 'Progress' });
    nextStep = previewing;
    running.abort();
    fill(result);
    if (!file) return;
    const query = Object.fromEntries(options.map(([control]) => [control.name, valueOf(control)]));
    fill(result, card(preview ? 'Checking…' : 'Importing…', progress, hint('Leaving this page stops it.')));
    controls.disabled = !preview;
    const attempt = new AbortController();
    running = attempt;
    signal.addEventListener('abort', () => attempt.abort());
    try {
      const report = await upload(file, { ...query, ...step }, progress, attempt.signal);
      const next = preview
        ? importButton(report.summary)
        : h('a', { class: 'button primary', href: '#/' }, 'See your links');
      fill(result, reportCard(report, next));
      if (!preview) result.querySelector('a')?.focus();
    } catch (error) {
      if (attempt.signal.aborted) return;
      fill(result);
      if (error instanceof Problem) error.message = withOptions(error.message);
      throw error;
    } finally {
      controls.disabled = false;
    }
  };
  // Choosing the same file again, after editing it, is no change to the browser unless the choice was cleared.
  picker.addEventListener('click', () => {
    picker.value = '';
    element.requestSubmit();
  });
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
    hint('The command line can also pull from a running Shlink or YOURLS, with rules, limits and past visits.'),
    picker,
  );
  fill(
    controls,
    drop,
    h(
      'details',
      {},
      h('summary', {}, 'Options'),
      div('grid', ...options.map(([control, example]) => field(labels[control.name], control, example))),
    ),
  );
  controls.classList.add('card');
  const element = form('stack', run, controls);
  element.dataset.restarts = 'true'; // A change of options replaces the preview that is under way.
  element.addEventListener('change', () => element.requestSubmit());
  return [heading('Import'), element, result, exporting];
}
