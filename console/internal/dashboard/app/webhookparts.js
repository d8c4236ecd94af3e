// What the list of webhooks and a webhook's own page share.
import { change } from './api.js';
import { button, copyButton, div, h, p, toast } from './dom.js';
import { hint } from './form.js';
import { when } from './format.js';
import { reword } from './wording.js';

/** @import { Webhook, WebhookWithSecret } from '../openapi.js' */
/** @import { Context } from './app.js' */

/** @param {string} id @param {string} [route] */
export const webhookURL = (id, route = '') => `/v1/webhooks/${encodeURIComponent(id)}${route}`;

/** The rest of a URL can be a secret. @param {Webhook} webhook */
export const hostOf = ({ url }) => URL.parse(url)?.host ?? 'An unreadable URL';

/** @param {Webhook} webhook */
export const nameOf = (webhook) => webhook.name || hostOf(webhook);

/** @param {Webhook} webhook */
export const ownerOf = (webhook) => (webhook.every_owner ? 'every owner' : webhook.owner);

/** @param {string} time */
export const toTheSecond = (time) =>
  new Date(time).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'medium' });

/** @param {Webhook} webhook */
export function webhookState({ state, reason, failing_since: since, next_attempt_at: next }) {
  return div(
    '',
    p('', h('span', { class: state === 'active' ? 'chip' : 'badge' }, state), since && ` since ${when(since)}`),
    reason && hint(`${reword(reason)}.`),
    next && hint(`Next attempt: ${toTheSecond(next)}.`),
  );
}

/**
 * It shows the whole URL first, since whoever set it may have lost their access for a reason.
 * @param {Webhook} webhook
 * @param {() => unknown} resumed
 */
export function resumeButton(webhook, resumed) {
  const resume = async () => {
    if (!confirm(`Send the events that were held back, and all later ones, to ${webhook.url}?`)) return;
    /** @type {Webhook} */
    const now = await change('PATCH', webhookURL(webhook.id), { paused: false });
    toast(now.paused ? 'It is still paused.' : 'Resumed.');
    await resumed();
  };
  return button('Resume', resume, { class: 'primary', 'aria-label': `Resume ${nameOf(webhook)}` });
}

/**
 * The server shows a secret only once, so it stays until it is dismissed, or replaced by the webhook's next.
 * @param {Context['state']} state
 */
export function secretNotices(state) {
  state.secrets ??= h('div', { class: 'stack tight', 'aria-live': 'polite' });
  /** @type {HTMLElement} */
  const box = state.secrets;
  state.wouldLoseWork = () => box.hasChildNodes();
  /** @param {string} id */
  const drop = (id) => box.querySelector(`[data-webhook="${CSS.escape(id)}"]`)?.remove();
  /** @param {WebhookWithSecret} webhook */
  const add = (webhook) => {
    drop(webhook.id);
    const advice = `The secret of “${nameOf(webhook)}”, which verifies its requests. Save it now: it is not shown again.`;
    const notice = h(
      'div',
      { class: 'row made', 'data-webhook': webhook.id },
      p('grow', h('code', {}, webhook.secret), h('br'), advice),
      copyButton(webhook.secret, { class: 'primary' }),
      button('Dismiss', () => drop(webhook.id)),
    );
    box.append(notice);
    notice.scrollIntoView({ block: 'nearest' });
  };
  return { box, add, drop };
}
