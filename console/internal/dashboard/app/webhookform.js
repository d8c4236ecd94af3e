// The form that adds or edits a webhook.
import { div, h } from './dom.js';
import { checkbox, field, form, hint, input, select, submitButton } from './form.js';

/** @import { Me, NewWebhook, Webhook } from '../openapi.js' */

const eventTypes = [
  'link.created',
  'link.updated',
  'link.deleted',
  'link.restored',
  'link.transferred',
  'link.erased',
  'code.added',
  'code.removed',
  'link.blocked',
  'link.unblocked',
  'clicks.counted',
  'link.spike',
  'conversion.created',
];

const formats = [
  ['standard', 'Standard: JSON'],
  ['slack', 'Slack: chat message'],
];

/**
 * @param {Me} me
 * @param {?Webhook} webhook Null for a new one.
 * @param {(values: NewWebhook) => Promise<unknown>} save
 */
export function webhookForm(me, webhook, save) {
  const address = input('url', webhook?.url, { required: true, inputmode: 'url', spellcheck: 'false' });
  const name = input('name', webhook?.name);
  const format = select('format', formats, webhook?.format ?? 'standard');
  const choosesOwner = !webhook && me.scope === 'admin';
  const owner = input('owner', me.owner);
  const everyOwner = checkbox('every_owner', false);
  const chosen = webhook?.types ?? [];
  const boxes = [...new Set([...eventTypes, ...chosen])].map((type) => ({
    type,
    box: checkbox('types', chosen.includes(type)),
  }));
  const submit = () =>
    save({
      url: address.value.trim(),
      name: name.value.trim(),
      format: /** @type {NewWebhook['format']} */ (format.value),
      types: boxes.filter(({ box }) => box.checked).map(({ type }) => type),
      ...(choosesOwner && { owner: owner.value.trim(), every_owner: everyOwner.checked }),
    });
  return form(
    'stack',
    submit,
    field('URL', address, 'It gets a POST for each event.'),
    div('grid', field('Name', name), field('Format', format), choosesOwner && field('Owner', owner)),
    choosesOwner && field('Send the events of every owner', everyOwner),
    h(
      'fieldset',
      { class: 'stack tight' },
      h('legend', {}, 'Events'),
      hint('With none ticked it gets them all, or in Slack’s format only link.spike.'),
      div('grid', ...boxes.map(({ type, box }) => field(type, box))),
    ),
    div('row', submitButton(webhook ? 'Save' : 'Add webhook')),
  );
}
