// Hands one link, a tag's links or all of an owner's over to another owner. It previews before it moves anything.
import { change, get, linkURL } from './api.js';
import { button, card, div, fill, h, heading, p, reveal, table } from './dom.js';
import { field, form, hint, input, submitButton } from './form.js';
import { plural, shortName } from './format.js';
import { managedOwners } from './rights.js';
import { messageOf } from './wording.js';

/** @import { HandedOver, HandoverPage, Link, Me, OwnerList } from '../openapi.js' */
/** @import { Context } from './app.js' */

/**
 * @typedef {object} Outcome
 * @property {number} moved
 * @property {number} failed
 * @property {HandedOver[]} shown The first few, with the failures before the others.
 */

const shownLinks = 50;

/**
 * The owners to suggest. The server decides who may.
 * @param {Me} me
 * @param {AbortSignal} signal
 */
async function ownersOf(me, signal) {
  if (me.scope !== 'admin') return managedOwners(me);
  /** @type {OwnerList} */
  const { owners } = await get('/v1/owners', signal);
  return owners.filter(({ erased }) => !erased).map(({ name }) => name);
}

/**
 * @param {{code: string, domain: string}} link
 * @param {string} owner
 * @param {boolean} dryRun
 * @returns {Promise<Outcome>}
 */
async function moveOne(link, owner, dryRun) {
  /** @type {Link} */
  const moved = await change('POST', linkURL(link, '/transfer'), { owner, dry_run: dryRun });
  return { moved: 1, failed: 0, shown: [moved] };
}

/**
 * Calls until every link has been tried, or the page is left.
 * @param {{from: string, owner: string, tag?: string, dry_run: boolean}} request
 * @param {AbortSignal} signal
 * @param {(tried: number) => void} onProgress
 */
async function moveMany(request, signal, onProgress) {
  /** @type {Outcome} */
  const outcome = { moved: 0, failed: 0, shown: [] };
  /** @type {?string} */
  let cursor = '';
  while (cursor !== null && !signal.aborted) {
    /** @type {HandoverPage} */
    const done = await change('POST', '/v1/bulk/transfer', { ...request, cursor });
    const links = [...outcome.shown, ...done.links];
    outcome.shown = [...links.filter(({ problem }) => problem), ...links.filter(({ problem }) => !problem)];
    outcome.shown.splice(shownLinks);
    outcome.moved += done.moved;
    outcome.failed += done.failed;
    onProgress(outcome.moved + outcome.failed);
    cursor = done.next_cursor;
  }
  return outcome;
}

/** @param {Outcome} outcome @param {string} owner @param {boolean} dryRun */
function report({ moved, failed, shown }, owner, dryRun) {
  const [moves, stays] = dryRun ? ['would move', 'cannot move'] : ['moved', 'did not move'];
  const rows = shown.map((link) => [shortName(link), link.problem ? messageOf(link.problem) : `To ${owner}`]);
  return [
    p('', h('b', {}, `${plural(moved, 'link')} ${moves} to ${owner}.`)),
    failed > 0 && p('note', `${plural(failed, 'link')} ${stays}. Trying again is safe.`),
    table('Links', ['Link', 'Outcome'], rows),
    moved + failed > shown.length && hint(`And ${plural(moved + failed - shown.length, 'other link')}.`),
  ];
}

/** @param {Context} context */
export async function page({ me, params, signal, state }) {
  const link = { code: params.get('code') ?? '', domain: params.get('domain') ?? '' };
  const owners = await ownersOf(me, signal);
  const from = input('from', params.get('from') ?? me.owner, { list: 'owners', required: true });
  const tag = input('tag', params.get('tag'));
  const to = input('owner', '', { list: 'owners', required: true });
  const result = h('div', { class: 'stack tight', role: 'status', tabindex: -1 });
  let moving = false;
  state.wouldLoseWork = () => moving;

  const chosen = () => ({ from: from.value.trim(), owner: to.value.trim(), tag: tag.value.trim() || undefined });
  /** @param {ReturnType<chosen>} choice @param {boolean} dryRun */
  const run = (choice, dryRun) => {
    if (link.code) return moveOne(link, choice.owner, dryRun);
    const showProgress = (/** @type {number} */ tried) => fill(result, p('soft', `${plural(tried, 'link')} so far…`));
    return moveMany({ ...choice, dry_run: dryRun }, signal, showProgress);
  };
  /** @param {ReturnType<chosen>} choice */
  const move = async (choice) => {
    moving = true;
    try {
      fill(result, ...report(await run(choice, false), choice.owner, false));
    } finally {
      moving = false;
    }
    reveal(result);
  };
  const preview = async () => {
    if (moving) return;
    fill(result);
    const choice = chosen();
    const outcome = await run(choice, true);
    const label = `Hand ${plural(outcome.moved, 'link')} over to ${choice.owner}`;
    const [summary, ...rest] = report(outcome, choice.owner, true);
    const confirm = button(label, () => move(choice), { class: 'primary' });
    fill(result, summary, outcome.moved > 0 && div('row', confirm), ...rest);
    reveal(result);
  };
  const choices = form(
    'stack tight',
    preview,
    !link.code && field('From', from),
    !link.code && field('Tag', tag, 'Leave it empty for every link. Deleted links move too.'),
    field('New owner', to),
    h('datalist', { id: 'owners' }, ...owners.map((value) => h('option', { value }))),
    div('row', submitButton('Preview')),
  );
  // A preview holds only for what was in the form.
  choices.addEventListener('input', () => moving || fill(result));
  return [
    heading(link.code ? `Hand over ${shortName(link)}` : 'Hand over links'),
    card(
      'To another owner',
      hint(
        'Codes, history and stats move with a link, and its visitors notice nothing. The old owner loses sight of it.',
      ),
      choices,
      result,
    ),
  ];
}
