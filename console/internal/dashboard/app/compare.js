// The page that draws a few links or tags in one chart.
import { get, linkURL, url } from './api.js';
import { caveats } from './caveats.js';
import { comparisonChart, lineKey } from './chart.js';
import { linkNamed, linkSubject, maxCompared, subjectsOf } from './compared.js';
import { conversionCount } from './conversions.js';
import { button, div, h, heading, loader, p, table } from './dom.js';
import { hint, input } from './form.js';
import { count, pageOf, rate } from './format.js';
import { rangeOf, zoneOf } from './range.js';
import { dateLabels, pushAddress, rangePicker, zoneNote } from './rangepicker.js';
import { statsTabs } from './statstabs.js';
import { messageOf } from './wording.js';

/** @import { LinkPage, Stats } from '../openapi.js' */
/** @import { Query } from './api.js' */
/** @import { Context } from './app.js' */
/** @import { Subject } from './compared.js' */
/** @typedef {{subject: Subject, stats?: Stats, failure?: string}} Outcome */

const offeredLinks = 6;
const offeredTags = 4;

/** @param {Subject} subject */
const labelOf = ({ kind, name }) => (kind === 'tag' ? `Tag: ${name}` : name);

/** @param {Context} context */
export async function page({ me, params, signal }) {
  const body = div('stack');
  /** @param {string} name @param {string} value */
  const set = (name, value) => {
    params.set(name, value);
    pushAddress(params);
    return load();
  };
  const subjectsChanged = async () => {
    pushAddress(params);
    await Promise.all([load(), picker.refresh()]);
    if (document.activeElement === document.body) picker.element.focus({ preventScroll: true });
  };
  /** @param {Subject} subject */
  const add = ({ kind, name }) => {
    if (!params.has(kind, name)) params.append(kind, name);
    return subjectsChanged();
  };
  /** @param {Subject} subject */
  const remove = ({ kind, name }) => {
    params.delete(kind, name);
    return subjectsChanged();
  };
  const picker = subjectPicker(params, signal, add);

  const load = loader(body, signal, async () => {
    const subjects = subjectsOf(params);
    if (!subjects.length) return [div('card', p('empty', `Add up to ${maxCompared} links or tags to compare.`))];
    const tz = zoneOf(params);
    const query = { ...rangeOf(params), tz, totals_only: true };
    const outcomes = await Promise.all(subjects.slice(0, maxCompared).map((each) => fetchStats(each, query, signal)));
    const lines = outcomes.map(({ subject, stats }) => ({ name: labelOf(subject), series: stats?.series }));
    const answered = outcomes.find(({ stats }) => stats)?.stats;
    return [
      ...(answered ? caveats(answered, me.regions) : []),
      zoneNote(tz, set),
      subjects.length > maxCompared && p('note', `Only the first ${maxCompared} of ${subjects.length} are shown.`),
      div(
        'card stack tight',
        answered && comparisonChart(answered, lines),
        legend(outcomes, remove),
        hint(`Times are in ${tz}. To share this comparison, copy the page's address.`),
      ),
    ];
  });
  load();
  const { dates, range } = rangePicker(params, set);
  return [statsTabs(me, '/compare'), div('row', div('grow', heading('Compare')), dates, range), picker.element, body];
}

/**
 * A link that is gone, or is someone else's, must not take the other lines with it.
 * @param {Subject} subject
 * @param {Query} query
 * @param {AbortSignal} signal
 * @returns {Promise<Outcome>}
 */
async function fetchStats(subject, query, signal) {
  const { kind, name } = subject;
  const address =
    kind === 'tag' ? url('/v1/stats', { ...query, tag: name }) : linkURL(linkNamed(name), '/stats', query);
  try {
    return { subject, stats: await get(address, signal) };
  } catch (error) {
    return { subject, failure: messageOf(error, dateLabels) };
  }
}

/** @param {Stats} stats */
function conversionsOf({ conversions, clicks }) {
  const total = conversionCount(conversions);
  return total && clicks ? `${count(total)} (${rate(total / clicks)})` : '–';
}

/** @param {Outcome[]} outcomes @param {(subject: Subject) => unknown} remove */
function legend(outcomes, remove) {
  const converts = outcomes.some(({ stats }) => stats?.conversions?.length);
  const columns = ['Link or tag', 'Clicks', 'Visitors', ...(converts ? ['Conversions'] : []), ''];
  const rows = outcomes.map(({ subject, stats, failure }, i) => {
    const label = labelOf(subject);
    const href = subject.kind === 'tag' ? url('#/stats', { tag: subject.name }) : pageOf(linkNamed(subject.name));
    return [
      div('', lineKey(i), h('a', { class: 'short', href }, label), failure && p('error small', failure)),
      stats && count(stats.clicks),
      stats && count(stats.unique_visitors ?? 0),
      ...(converts ? [stats && conversionsOf(stats)] : []),
      button('×', () => remove(subject), { class: 'chip', 'aria-label': `Remove ${label}` }),
    ];
  });
  return div('numbers', table('Totals', columns, rows));
}

/**
 * A search field that offers the most clicked links that match, and their tags.
 * @param {URLSearchParams} params
 * @param {AbortSignal} signal
 * @param {(subject: Subject) => unknown} add
 */
function subjectPicker(params, signal, add) {
  const offers = div('row offers');
  let searchTimer = 0;
  const search = input('q', '', {
    type: 'search',
    placeholder: 'Find a link or tag to add',
    'aria-label': 'Find a link or tag to add',
    oninput: () => {
      clearTimeout(searchTimer);
      searchTimer = setTimeout(refresh, 200);
    },
  });
  const refresh = loader(offers, signal, async () => {
    search.hidden = subjectsOf(params).length >= maxCompared;
    if (search.hidden) return [hint(`A chart holds ${maxCompared} lines. Remove one to add another.`)];
    const text = search.value.trim();
    /** @type {LinkPage} */
    const { links } = await get(
      url('/v1/links', { q: text, domain: '*', sort: 'clicks', limit: offeredLinks }),
      signal,
    );
    const tags = [...new Set(links.flatMap((link) => link.tags))].filter((tag) =>
      tag.toLowerCase().includes(text.toLowerCase()),
    );
    /** @type {Subject[]} */
    const tagSubjects = tags.slice(0, offeredTags).map((name) => ({ kind: 'tag', name }));
    const found = [...links.map(linkSubject), ...tagSubjects].filter(({ kind, name }) => !params.has(kind, name));
    if (!found.length) return [hint('Nothing more matches.')];
    return found.map((subject) =>
      button(`+ ${labelOf(subject)}`, () => add(subject), { class: 'chip', 'aria-label': `Add ${labelOf(subject)}` }),
    );
  });
  refresh();
  return { element: h('div', { class: 'stack tight', tabindex: -1 }, search, offers), refresh };
}
