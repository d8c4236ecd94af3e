// The page that a share's readers see. Its address is /share#TOKEN, and then ?range=... as in the dashboard.
import { Problem, get, readAsShare } from './api.js';
import { div, fill, heading, loader, p } from './dom.js';
import { hint } from './form.js';
import { shortName, when } from './format.js';
import { statsPanel } from './stats.js';

/** @import { Shared } from '../openapi.js' */

const main = /** @type {HTMLElement} */ (document.getElementById('page'));
let leaving = new AbortController();

const notShared = () =>
  div(
    'card stack narrow',
    heading('These stats are not shared'),
    p('', 'The address has expired, was revoked or is incomplete. Ask whoever sent it for a new one.'),
  );

/** @param {AbortSignal} signal */
async function draw(signal) {
  const [token, ...query] = location.hash.slice(1).split('?');
  if (!/^wpshare_\w+$/.test(token)) return [notShared()];
  readAsShare(token);
  /** @type {?Shared} */
  const shared = await get('/v1/shared', signal).catch((error) => {
    if (error instanceof Problem && error.status === 401) return null;
    throw error;
  });
  if (!shared) return [notShared()];
  return [
    div(
      'stack tight',
      heading(shared.link ? shortName(shared.link) : `Links tagged ${shared.tag}`),
      hint('Shared stats, read only.', shared.expires_at && ` This page works until ${when(shared.expires_at)}.`),
    ),
    statsPanel({ params: new URLSearchParams(query.join('?')), signal }, '/v1/shared', {}),
  ];
}

function show() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const box = div('stack');
  fill(main, box);
  loader(box, signal, () => draw(signal))();
}

addEventListener('hashchange', show);
show();
