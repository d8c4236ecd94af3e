// One webhook: its state, its latest deliveries, and all that can be done to it.
import { change, get } from './api.js';
import { button, card, div, h, heading, loader, p, reload, showError, table, toast } from './dom.js';
import { field, hint, timeInput } from './form.js';
import { count, pageOf, shortName, when } from './format.js';
import { ask } from './modal.js';
import { webhookForm } from './webhookform.js';
import {
  hostOf,
  nameOf,
  ownerOf,
  resumeButton,
  secretNotices,
  toTheSecond,
  webhookState,
  webhookURL,
} from './webhookparts.js';
import { reword } from './wording.js';

/** @import { Delivery, DeliveryList, NewWebhook, Webhook } from '../openapi.js' */
/** @import { Context } from './app.js' */

/** @param {Context} context @param {string} id */
export async function webhookPage(context, id) {
  const { me, signal, state } = context;
  /** @type {Webhook} */
  const webhook = await get(webhookURL(id), signal);
  const secrets = secretNotices(state);
  const deliveries = await deliveryList(context, webhook);

  const test = async () => {
    toast('Sending a test event…');
    /** @type {Delivery} */
    const delivery = await change('POST', webhookURL(id, '/test'));
    if (delivery.delivered) toast(`The receiver took the test event, in ${count(delivery.took_ms)} ms.`);
    else showError(`The test event failed: ${delivery.error}.`);
  };
  const pause = async () => {
    await change('PATCH', webhookURL(id), { paused: true });
    toast('Paused. Its events are held back.');
    reload();
  };
  const rotate = async () => {
    const question = 'Give it a new secret? The present one also signs its requests for a day.';
    if (!confirm(question)) return;
    secrets.add(await change('POST', webhookURL(id, '/rotate')));
    reload();
  };
  const remove = async () => {
    if (!confirm(`Delete the webhook “${nameOf(webhook)}”? Its undelivered events are never sent.`)) return;
    await change('DELETE', webhookURL(id));
    secrets.drop(id);
    toast('Deleted.');
    location.hash = '#/webhooks';
  };
  /** @param {NewWebhook} values */
  const save = async (values) => {
    await change('PATCH', webhookURL(id), changedIn(values, webhook));
    toast('Saved.');
    reload();
  };
  return [
    h('a', { href: '#/webhooks' }, 'All webhooks'),
    heading(nameOf(webhook)),
    secrets.box,
    div(
      'card stack tight',
      webhookState(webhook),
      ...facts(webhook),
      div(
        'row buttons',
        webhook.paused ? resumeButton(webhook, reload) : button('Pause', pause),
        button('Send a test event', test),
        button('Replay…', () => askToReplay(context, webhook)),
        button('Rotate the secret', rotate),
        button('Delete', remove, { class: 'danger' }),
      ),
    ),
    // It is closed at first, since the URL can be a secret.
    h('details', { class: 'card' }, h('summary', {}, 'Edit its URL, name and events'), webhookForm(me, webhook, save)),
    card('Recent deliveries', deliveries, div('row', button('Refresh', reload))),
  ];
}

/**
 * Leaves out what is as it was, so that saving does not undo a colleague's change to it.
 * @param {Record<string, unknown>} values
 * @param {Record<string, unknown>} webhook
 */
const changedIn = (values, webhook) =>
  Object.fromEntries(Object.entries(values).filter(([name, value]) => String(value) !== String(webhook[name])));

/** @param {Webhook} webhook */
function facts(webhook) {
  const what = webhook.types.join(', ') || 'all events';
  const how = webhook.format === 'slack' ? ', as chat messages' : '';
  const until = webhook.former_secret_until;
  return [
    p('', `Sends ${what} of ${ownerOf(webhook)} to ${hostOf(webhook)}${how}.`),
    hint(
      `Made ${when(webhook.created_at)}, and sent from region ${webhook.region}. Last changed by `,
      h('bdi', {}, webhook.keeper_name),
      '. It is paused if they lose their access.',
    ),
    until && hint(`Until ${when(until)}, its requests are also signed with the secret before this one.`),
  ];
}

/** @param {Context} context @param {Webhook} webhook */
async function deliveryList(context, webhook) {
  /** @param {Delivery} delivery */
  const row = (delivery) => [
    toTheSecond(delivery.at),
    div('', delivery.type, hint(h('code', {}, delivery.event_id))),
    delivery.link && h('a', { href: pageOf(delivery.link) }, shortName(delivery.link)),
    delivery.delivered
      ? div('', 'Delivered', hint(`${delivery.status} in ${count(delivery.took_ms)} ms`))
      : p('error', reword(delivery.error ?? '')),
    button('Replay from here…', () => askToReplay(context, webhook, delivery.timestamp), { class: 'small' }),
  ];
  const list = div('stack tight');
  const load = loader(list, context.signal, async () => {
    /** @type {DeliveryList} */
    const { deliveries } = await get(webhookURL(webhook.id, '/deliveries'), context.signal);
    const columns = ['When', 'Event', 'Link', 'Outcome', ''];
    return [table('Recent deliveries', columns, deliveries.map(row), 'There are no recent deliveries.')];
  });
  await load();
  return list;
}

/** @param {Context} context @param {Webhook} webhook @param {string} [from] */
function askToReplay({ signal }, webhook, from) {
  const since = timeInput('since', from);
  since.control.required = true;
  const submit = async () => {
    await change('POST', webhookURL(webhook.id, '/replay'), { since: since.read() });
    toast(webhook.paused ? 'The replay is ready.' : 'The replay has begun.');
    reload();
  };
  ask(
    { title: 'Replay events', action: 'Replay', signal, submit },
    p(
      '',
      'Every event from this time on is sent again, under its own id. Undelivered ones from before it are skipped.',
    ),
    webhook.paused && p('note', 'The webhook is paused, so the replay begins when you resume it.'),
    field('From', since.control),
  );
}
