// Where an owner makes, lists and revokes read-only pages of stats.
import { change, get, url } from './api.js';
import { button, card, copyButton, div, h, loader, p, table, toast } from './dom.js';
import { checkbox, field, form, hint, input, submitButton, timeInput } from './form.js';
import { count, pageOf, shortName, when } from './format.js';

/** @import { CreatedShare, Share, ShareList } from '../openapi.js' */
/** @import { Context } from './app.js' */

const shownShares = 100;

/** @param {Share} share */
function subjectLink({ link, tag, owner }) {
  if (link) return h('a', { href: pageOf(link) }, shortName(link));
  return h('a', { href: url('#/stats', { tag, owner }) }, 'Tag ', h('bdi', {}, tag));
}

/**
 * @param {Context} context
 * @param {string} address The route that lists them.
 * @param {boolean} mixed Whether they show different things.
 */
function shareList({ me, signal }, address, mixed) {
  const list = div('stack tight');
  /** @param {Share} share */
  const revoke = async (share) => {
    const agreed = confirm('Revoke this share? Its address stops working for everyone who has it.');
    if (!agreed) return;
    await change('DELETE', `/v1/shares/${share.id}`);
    toast('Revoked.');
    await load();
  };
  /** @param {Share} share */
  const row = (share) => [
    div(
      '',
      p('', h('bdi', {}, share.name || 'No name'), share.conversions && ', with conversions'),
      share.stopped && p('error small', `Stopped: ${share.stopped}.`),
    ),
    ...(mixed ? [subjectLink(share)] : []),
    `${when(share.created_at)} by ${share.maker_name}`,
    share.expires_at ? when(share.expires_at) : 'Never',
    me.scope !== 'read' &&
      button('Revoke', () => revoke(share), {
        class: 'danger',
        'aria-label': `Revoke the share ${share.name || share.id}`,
      }),
  ];
  const load = loader(list, signal, async () => {
    /** @type {ShareList} */
    const { shares, total } = await get(address, signal);
    const columns = ['Name', ...(mixed ? ['Shows'] : []), 'Made', 'Expires', ''];
    return [
      table('Shares', columns, shares.map(row), 'Nothing is shared.'),
      total > shares.length &&
        hint(`These are the latest of ${count(total)}. For the rest, run `, h('code', {}, 'waypost shares'), '.'),
    ];
  });
  load();
  return { list, load };
}

/** @param {CreatedShare} share */
function addressNotice(share) {
  const notice = div(
    'row made',
    p('grow', h('code', {}, share.url), h('br'), 'Save this address now: it is not shown again.'),
    copyButton(share.url, { class: 'primary', 'aria-label': "Copy the share's address" }),
    button('Dismiss', () => notice.remove()),
  );
  return notice;
}

/**
 * The shares of one link or tag, and a form for another.
 * @param {Context} context
 * @param {string} route
 * @param {Record<string, string>} scope The route's query.
 */
export function sharingCard(context, route, scope) {
  const { list, load } = shareList(context, url(route, { ...scope, limit: shownShares }), false);
  const address = url(route, scope);
  // The element itself outlasts redraws, so an address stays until it is dismissed.
  context.state[address] ??= h('div', { class: 'stack tight', 'aria-live': 'polite' });
  /** @type {HTMLElement} */
  const made = context.state[address];
  const name = input('name', '');
  const expiry = timeInput('expires_at');
  const conversions = checkbox('conversions', false);
  const create = async () => {
    const request = { name: name.value, expires_at: expiry.read(), conversions: conversions.checked };
    const notice = addressNotice(await change('POST', address, request));
    made.append(notice);
    notice.scrollIntoView({ block: 'nearest' });
    name.value = '';
    await load();
  };
  return card(
    'Sharing',
    hint('Anyone with a share’s address can read these stats. They see no destination, and nothing else of yours.'),
    'owner' in scope &&
      hint(`It covers the links of ${scope.owner || context.me.owner} that have this tag, on every domain.`),
    list,
    context.me.scope !== 'read' &&
      form(
        'row ends',
        create,
        field('Who it is for', name),
        field('Shared until', expiry.control),
        field('Show conversions', conversions),
        submitButton('Share stats'),
      ),
    made,
  );
}

/** @param {Context} context */
export function allSharesCard(context) {
  const { list } = shareList(context, url('/v1/shares', { limit: shownShares }), true);
  return card('Shared stats', list, hint('To share a link’s or a tag’s stats, open them.'));
}
