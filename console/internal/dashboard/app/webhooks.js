// The list of webhooks, and the form for another.
import { change, get, url } from './api.js';
import { card, div, h, heading, loader, p, table } from './dom.js';
import { hint } from './form.js';
import { count, plural } from './format.js';
import { canManage } from './rights.js';
import { webhookPage } from './webhook.js';
import { webhookForm } from './webhookform.js';
import { hostOf, nameOf, ownerOf, resumeButton, secretNotices, webhookState } from './webhookparts.js';

/** @import { Webhook, WebhookList } from '../openapi.js' */
/** @import { Context } from './app.js' */

const pageSize = 100;

/** @param {Context} context */
export async function page(context) {
  const { me, params, signal, state } = context;
  if (!canManage(me)) {
    return [heading('Webhooks'), p('soft', 'Only managers, and keys with the write scope, see webhooks.')];
  }
  const id = params.get('id');
  if (id) return webhookPage(context, id);
  const offset = Number(params.get('offset')) || 0;
  const admin = me.scope === 'admin';
  const list = div('stack tight');
  /** @param {Webhook} webhook */
  const row = (webhook) => [
    div(
      '',
      h('a', { href: url('#/webhooks', { id: webhook.id }) }, h('bdi', {}, nameOf(webhook))),
      webhook.name && hint(hostOf(webhook)),
    ),
    ...(admin ? [ownerOf(webhook)] : []),
    typesOf(webhook),
    webhookState(webhook),
    webhook.paused && resumeButton(webhook, load),
  ];
  const load = loader(list, signal, async () => {
    /** @type {WebhookList} */
    const { webhooks, total } = await get(url('/v1/webhooks', { offset, limit: pageSize }), signal);
    const columns = ['Webhook', ...(admin ? ['Owner'] : []), 'Events', 'State', ''];
    return [
      table('Webhooks', columns, webhooks.map(row), 'There are no webhooks.'),
      (total > pageSize || offset > 0) && pager(offset, total),
    ];
  });
  await load();
  const secrets = secretNotices(state);
  const adding = webhookForm(me, null, async (values) => {
    const made = await change('POST', '/v1/webhooks', values);
    adding.reset();
    secrets.add(made);
    await load();
  });
  return [
    heading('Webhooks'),
    p('soft', 'A webhook sends your links’ changes, clicks and spikes to another tool as they happen.'),
    secrets.box,
    div('card', list),
    card('Add a webhook', adding),
  ];
}

/** @param {Webhook} webhook */
function typesOf({ types, format }) {
  const named = types.length > 2 ? plural(types.length, 'type') : types.join(', ');
  return (named || 'All') + (format === 'slack' ? ', as chat messages' : '');
}

/** @param {number} offset @param {number} total */
function pager(offset, total) {
  /** @param {string} label @param {number} to */
  const turn = (label, to) => h('a', { class: 'button', href: url('#/webhooks', { offset: to }) }, label);
  return div(
    'row',
    p('soft small grow', `${count(total)} in all, the latest first.`),
    offset > 0 && turn('Later', Math.max(0, offset - pageSize)),
    offset + pageSize < total && turn('Earlier', offset + pageSize),
  );
}
