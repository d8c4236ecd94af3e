// Handles an edit of a link that someone else has changed since its editor was opened.
import { get, historyOf, linkURL } from './api.js';
import { actorName, changeLines, eventName } from './changes.js';
import { button, div, h, p } from './dom.js';
import { plural, when } from './format.js';
import { same, valuesOf } from './linkform.js';
import { labelOf } from './wording.js';

/** @import { Event as Change, Link } from '../openapi.js' */
/** @import { Values } from './linkform.js' */

/**
 * @typedef {object} Meanwhile What others have done to a link.
 * @property {Link} opened The link as the editor opened it.
 * @property {Link} latest
 * @property {Change[]} events The changes between the two.
 */

/**
 * @typedef {object} Choice The answer to a warning. It holds only for the fields that the warning named.
 * @property {string[]} fields
 * @property {boolean} replace
 */

const shownEvents = 5;

/** @param {Link} opened @returns {Promise<Meanwhile>} */
export async function changesSince(opened) {
  /** @type {Link} */
  const latest = await get(linkURL(opened));
  const history = await historyOf(opened, latest.version - opened.version);
  const events = history.filter(({ version }) => version > opened.version && version <= latest.version);
  return { opened, latest, events };
}

/**
 * The fields in which saving the edits would replace the others' work. Tags are merged, so they never clash.
 * @param {Values} edits
 * @param {Meanwhile} meanwhile
 */
export function clashes(edits, { opened, latest, events }) {
  if (latest === opened) return [];
  const before = valuesOf(opened);
  const theirs = valuesOf(latest);
  return Object.keys(edits).filter((name) => {
    if (name === 'tags') return false;
    if (name !== 'password') return !same(theirs[name], before[name]) && !same(theirs[name], edits[name]);
    const bothRemoved = edits.password === null && !latest.has_password;
    return !bothRemoved && events.some(({ changes }) => changes.some(({ field }) => field === 'password'));
  });
}

/**
 * Adds to the latest tags those that were added here, and takes away those that were removed here.
 * @param {string[]} typed
 * @param {Meanwhile} meanwhile
 */
export function mergeTags(typed, { opened, latest }) {
  const mine = typed.filter((tag) => latest.tags.includes(tag) || !opened.tags.includes(tag));
  const theirs = latest.tags.filter((tag) => !opened.tags.includes(tag) && !typed.includes(tag));
  return [...mine, ...theirs];
}

/** @param {Change} event */
function eventLines(event) {
  const lines = changeLines(event.changes).map((line) => p('small', line));
  const origin = ` · ${when(event.at)} · ${actorName(event.by)}`;
  return div('', p('small', h('b', {}, eventName(event)), origin), ...lines);
}

/** @param {MouseEvent} event */
function ignoreSecondClick(event) {
  if (event.detail > 1) event.stopImmediatePropagation();
}

/**
 * @param {Change[]} events
 * @param {string[]} fields Those that clash.
 * @param {(choice: Choice) => void} choose
 */
export function conflictWarning(events, fields, choose) {
  /** @param {string} label @param {boolean} replace */
  const option = (label, replace) => {
    const element = button(label, () => choose({ fields, replace }));
    // The warning can appear under the pointer, between the two clicks of a double click on Save.
    element.addEventListener('click', ignoreSecondClick, { capture: true });
    return element;
  };
  const outcome = fields.length
    ? p('', h('b', {}, `You both changed: ${fields.map(labelOf).join(', ')}.`), ' All other changes are kept.')
    : p('', 'Your changes replace none of theirs.');
  const options = fields.length
    ? [option('Keep theirs, and save the rest', false), option('Replace theirs with mine', true)]
    : [option('Save mine as well', false)];
  return h(
    'div',
    { class: 'note stack tight', role: 'alert', tabindex: -1 },
    p('', h('b', {}, 'Someone changed this link meanwhile.'), ' Nothing of yours is saved yet.'),
    outcome,
    div('row', ...options),
    events.length > shownEvents && p('small', `After ${plural(events.length - shownEvents, 'earlier change')}:`),
    ...events.slice(-shownEvents).map(eventLines),
  );
}
