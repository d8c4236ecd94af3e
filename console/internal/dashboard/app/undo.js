// The page that takes back what a key or a person did. It always shows a preview first.
import { Problem, send, url } from './api.js';
import { button, card, div, fill, h, heading, loader, p, reload, table } from './dom.js';
import { field, form, hint, input, submitButton, timeInput } from './form.js';
import { count, labelFrom, pageOf, plural, shortName, when } from './format.js';
import { revokeKey } from './keys.js';
import { labelOf } from './wording.js';

/** @import { MadeKey, Undo, UndoResult, UndoneLink } from '../openapi.js' */
/** @import { Context } from './app.js' */

const shownLinks = 200;

/** Each outcome in a preview and in a result. Those that need the reader's attention come first. */
const outcomes = {
  failed: ['cannot be read', 'failed'],
  unreachable: ['out of reach', 'out of reach'],
  left: ['to leave', 'left'],
  moved: ['with another owner', 'with another owner'],
  deleted: ['to delete', 'deleted'],
  restored: ['to restore', 'restored'],
  unchanged: ['already as before', 'already as before'],
};
const order = /** @type {UndoneLink['outcome'][]} */ (Object.keys(outcomes));

/** @param {UndoneLink['outcome']} outcome @param {UndoResult} result */
const worded = (outcome, result) => outcomes[outcome][result.dry_run ? 0 : 1];

/** @param {Context} context */
export async function page(context) {
  const { me, params, signal } = context;
  if (!['write', 'admin'].includes(me.scope)) {
    return [heading('Undo changes'), p('soft', 'Only managers, and keys with the write scope, can undo.')];
  }
  const request = {
    actor: params.get('actor') ?? '',
    since: params.get('since') ?? '',
    owner: params.get('owner') ?? '',
  };
  const box = h('div', { class: 'stack', 'aria-live': 'polite' });
  const apply = async () => {
    fill(box, p('empty', 'Undoing… If this is interrupted, it is safe to run again.'));
    // No signal: the undo goes on while the reader looks at another page.
    await loader(box, signal, async () => report(context, request, await run(request), apply))();
  };
  const preview = async () => report(context, request, await run({ ...request, dry_run: true }, signal), apply);
  if (request.actor && request.since) loader(box, signal, preview)();
  return [
    heading('Undo changes'),
    p('soft', 'Take back what one key or person did to links. If a key has leaked, revoke it first.'),
    choiceCard(request),
    box,
  ];
}

/**
 * @param {Undo} request
 * @param {AbortSignal} [signal]
 * @returns {Promise<UndoResult>}
 */
async function run(request, signal) {
  const response = await send('/v1/undo', { method: 'POST', body: JSON.stringify(request), signal });
  return response.json().catch(() => {
    throw new Problem(0, 'The answer was cut off. It is safe to try again.');
  });
}

/** @param {Undo} request */
function choiceCard(request) {
  const actor = input('actor', request.actor, { required: true });
  const since = timeInput('since', request.since);
  since.control.required = true;
  const preview = async () => {
    const address = url('#/undo', { actor: actor.value.trim(), since: since.read(), owner: request.owner });
    if (address === location.hash) reload();
    else location.hash = address;
  };
  return div(
    'card stack tight',
    form(
      'row ends',
      preview,
      field('Id of a key or person', actor),
      field('From', since.control),
      submitButton('Preview'),
    ),
    hint(
      request.owner && `Only the links of ${request.owner}. `,
      'The ',
      h('a', { href: url('#/audit', { actor: request.actor }) }, 'audit trail'),
      ' shows the id of each change’s author.',
    ),
  );
}

/** @param {Context} context @param {Undo} request @param {UndoResult} result @param {() => Promise<void>} apply */
function report(context, request, result, apply) {
  const { counts, links, keys } = result;
  const sums = order.filter((name) => counts[name]).map((name) => `${count(counts[name])} ${worded(name, result)}`);
  const changes = (counts.restored ?? 0) + (counts.deleted ?? 0);
  const ask = async () => {
    const agreed = confirm(`Undo the changes to ${plural(changes, 'link')} since ${when(request.since)}?`);
    if (agreed) await apply();
  };
  const unfinished = Boolean(counts.failed || counts.unreachable || result.missing_regions.length);
  const sorted = order.flatMap((outcome) => links.filter((link) => link.outcome === outcome));
  const rows = sorted.slice(0, shownLinks).map((link) => linkRow(link, result));
  const trail = url('#/audit', { actor: request.actor, since: request.since });
  return [
    ...result.missing_regions.map((name) =>
      p('note', `Region ${name} is out of reach. More links may have been changed there: undo again once it is back.`),
    ),
    keys.length > 0 &&
      card(
        'Keys made in that time',
        hint('An undo leaves them alone. Revoke any that you do not know, and undo its changes too.'),
        table(
          'Keys made in that time',
          ['Name', 'Scope', 'Changes', ''],
          keys.slice(0, shownLinks).map((key) => keyRow(context, key, request)),
        ),
      ),
    result.other_changes > 0 &&
      p(
        'note',
        `An undo leaves ${plural(result.other_changes, 'change')} to other things, such as members or shares. `,
        h('a', { href: trail }, 'See the audit trail.'),
      ),
    card(
      result.dry_run ? 'Preview' : 'Result',
      div(
        'row',
        p('grow', sums.join(' · ') || 'No link was changed by them in that time.'),
        result.dry_run && changes > 0 && button(`Undo ${plural(changes, 'link')}`, ask, { class: 'primary' }),
        !result.dry_run && unfinished && button('Run again', apply),
      ),
      rows.length > 0 && table('Links', ['Link', 'Outcome', 'Detail'], rows),
      links.length > shownLinks &&
        hint(
          `And ${count(links.length - shownLinks)} more. `,
          h('code', {}, 'waypost undo --json'),
          ' lists them all.',
        ),
    ),
  ];
}

/** @param {UndoneLink} link @param {UndoResult} result */
function linkRow(link, result) {
  const fields = link.fields ?? [];
  const labels = fields.map((name) => (name === 'deleted' ? 'Undeleted' : labelOf(name)));
  const destination = fields.includes('long_url') ? `. Leads to ${link.long_url}` : '';
  const restored = link.outcome === 'restored' && `Version ${link.version}: ${labels.join(', ')}${destination}`;
  return [
    link.outcome === 'moved' ? shortName(link) : h('a', { href: pageOf(link) }, shortName(link)),
    h('span', { class: link.detail ? 'badge' : 'chip' }, labelFrom(worded(link.outcome, result))),
    link.detail ?? restored,
  ];
}

/** @param {Context} context @param {MadeKey} key @param {Undo} request */
function keyRow(context, key, request) {
  const state = h('span', {}, 'No longer works');
  /** @returns {Promise<void>} */
  const revoke = () => revokeKey(context, key, () => action.replaceWith(state));
  const action = button('Revoke', revoke, { class: 'danger', 'aria-label': `Revoke ${key.name}` });
  const undoPage = url('#/undo', { actor: key.id, since: request.since, owner: request.owner });
  return [key.name, key.scope, h('a', { href: undoPage }, 'Preview an undo'), key.works ? action : state];
}
