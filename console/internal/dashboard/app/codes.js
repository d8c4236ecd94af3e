// A link's QR code and extra codes.
import { change, ifMatch, linkURL } from './api.js';
import { button, card, copyButton, div, h, reload, toast } from './dom.js';
import { field, form, input } from './form.js';
import { pageOf, shortName } from './format.js';
import { qrCode } from './qr.js';

/** @import { Code, CodeList, Link } from '../openapi.js' */

/**
 * @param {Link} link
 * @param {CodeList} list
 * @param {boolean} canWrite
 */
export function codesCard(link, { codes, removed }, canWrite) {
  const alias = input('alias', '', { required: true });
  const add = async () => {
    await change('POST', linkURL(link, '/codes'), { alias: alias.value });
    reload();
  };
  /** @param {Code} code */
  const remove = async (code) => {
    await change('DELETE', linkURL(code));
    toast(`Removed ${shortName(code)}. You can bring it back.`);
    // The page may have been opened by that code, which no longer leads to the link.
    history.replaceState(history.state, '', pageOf(link));
    reload();
  };
  /** @param {CodeList['removed'][number]} code */
  const bringBack = async (code) => {
    await change('POST', linkURL(code, '/restore'), { version: code.version }, ifMatch(code)).finally(reload);
    toast(`${shortName(code)} works again.`);
  };
  const extraRows = codes
    .slice(1)
    .map((code) =>
      div(
        'row code',
        h('p', { class: 'grow' }, shortName(code)),
        copyButton(code.short_url, { 'aria-label': `Copy ${code.code}` }),
        canWrite && button('Remove', () => remove(code), { class: 'danger', 'aria-label': `Remove ${code.code}` }),
      ),
    );
  const removedRows = removed.map((code) =>
    div(
      'row code',
      h('p', { class: 'grow soft' }, shortName(code), ' ', h('span', { class: 'badge' }, 'removed')),
      canWrite && button('Bring back', () => bringBack(code), { 'aria-label': `Bring back ${code.code}` }),
    ),
  );
  return card(
    'QR code and extra codes',
    qrCode(link),
    ...extraRows,
    ...removedRows,
    canWrite && form('row ends', add, field('Another code for this link', alias), h('button', {}, 'Add')),
  );
}
