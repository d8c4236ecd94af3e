// QR codes in a chosen style: one link's, or a tag's as a ZIP file.
import { linkURL, send, url } from './api.js';
import { card, div, fill, h, messageOf, p } from './dom.js';
import { field, form, hint, input, select } from './form.js';

/** @import { Link } from '../openapi.js' */

const downloadSize = 1024;
const formats = ['png', 'svg'];
const levels = [
  ['L', 'Low, 7%'],
  ['M', 'Medium, 15%'],
  ['Q', 'Quartile, 25%'],
  ['H', 'High, 30%'],
];

/** The fields of a style, and a function that reads them as a query. */
function styleFields() {
  const color = input('color', '#000000', { type: 'color' });
  const background = input('background', '#ffffff', { type: 'color' });
  const margin = input('margin', 4, { type: 'number', min: 0, max: 32 });
  const level = select('level', levels, 'M');
  const fields = div(
    'qr-style',
    field('Colour', color),
    field('Background', background),
    field('Margin, in squares', margin),
    field('Error correction', level),
  );
  const read = () => ({ color: color.value, background: background.value, margin: margin.value, level: level.value });
  return { fields, read };
}

/** Why the codes in an answer may not scan, if there is a reason. @param {Response} response */
function warningOf(response) {
  const warning = response.headers.get('X-Waypost-Warning');
  return warning && p('note', warning);
}

/** A link's code, which follows the chosen style, and its downloads. @param {Link} link */
export function qrCode(link) {
  const style = styleFields();
  const image = h('img', { class: 'qr', alt: `QR code of ${link.short_url}`, width: 136, height: 136 });
  const downloads = formats.map((format) =>
    h('a', { class: 'button', download: `${link.code}.${format}` }, format.toUpperCase()),
  );
  const verdict = h('div', { 'aria-live': 'polite' });
  /** @param {string} format */
  const addressOf = (format) => linkURL(link, '/qr', { format, size: downloadSize, ...style.read() });
  const draw = () => {
    image.src = addressOf('svg');
    for (const [i, format] of formats.entries()) downloads[i].href = addressOf(format);
  };
  // An image does not tell its headers, so the warning takes a request of its own.
  const restyle = async () => {
    const address = addressOf('png');
    const isLatest = () => address === addressOf('png');
    try {
      const response = await send(address);
      if (!isLatest()) return;
      fill(verdict, warningOf(response));
      draw();
    } catch (error) {
      if (isLatest()) fill(verdict, p('error', messageOf(error)));
    }
  };
  style.fields.addEventListener('change', restyle);
  draw();
  return div(
    'stack tight',
    div('row', image, div('stack tight', div('row', ...downloads), hint('Scans are counted apart.'))),
    h('details', {}, h('summary', {}, 'Colours, margin and error correction'), style.fields),
    verdict,
  );
}

/**
 * Downloads the codes of a tag's links.
 * @param {Record<string, string>} scope The tag, and any domain and owner.
 * @param {AbortSignal} signal
 */
export function tagCodesCard({ tag, domain, owner }, signal) {
  const style = styleFields();
  const options = formats.map((name) => [name, name.toUpperCase()]);
  const format = select('format', options, 'png');
  const verdict = h('div', { 'aria-live': 'polite' });
  // A plain link would hide a refusal and the warning, so the file is fetched first.
  const download = async () => {
    const query = { domain, owner, format: format.value, size: downloadSize, ...style.read() };
    fill(verdict, hint('Drawing the codes…'));
    try {
      const response = await send(url(`/v1/tags/${encodeURIComponent(tag)}/qr`, query), { signal });
      const href = URL.createObjectURL(await response.blob());
      h('a', { href, download: `${tag}.zip` }).click();
      URL.revokeObjectURL(href);
      fill(verdict, warningOf(response));
    } catch (error) {
      fill(verdict);
      throw error;
    }
  };
  const action = div('row ends', field('Format', format), h('button', {}, 'Download ZIP'));
  return card(
    'QR codes',
    hint('One picture for each link with this tag, up to 1,000.'),
    form('stack tight', download, style.fields, action),
    verdict,
  );
}
