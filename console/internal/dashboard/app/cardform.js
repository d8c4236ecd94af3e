// The controls for a link's card, beside a sketch of how chats will show it.
import { button, div, fill, h, p } from './dom.js';
import { field, hint, input } from './form.js';
import { labelOf } from './wording.js';

/** @import { Values } from './linkform.js' */

/** @param {Values} values */
export function cardControls(values) {
  const title = input('card.title', values['card.title']);
  const description = input('card.description', values['card.description']);
  const image = input('card.image_url', values['card.image_url'], { inputmode: 'url' });
  const controls = [title, description, image];
  const sketch = h('div', { role: 'group', 'aria-label': 'How the card will look' });
  let picture = pictureOf(image.value.trim());
  image.addEventListener('input', () => {
    picture = pictureOf(image.value.trim());
  });
  const draw = () => fill(sketch, sketchOf(title.value.trim(), description.value.trim(), picture));
  const fields = div('stack tight', ...controls.map((control) => field(labelOf(control.name), control)));
  fields.addEventListener('input', draw);
  draw();
  return {
    element: div('halves', fields, sketch),
    read: () => Object.fromEntries(controls.map((control) => [control.name, control.value])),
  };
}

/**
 * The picture loads only on a click, since its host learns the address of whoever edits the link.
 * @param {string} address
 */
function pictureOf(address) {
  if (!address) return undefined;
  const frame = h('div', { class: 'picture small', tabindex: -1, 'aria-live': 'polite' });
  const src = /^[a-z]+:\/\//i.test(address) ? address : `https://${address}`;
  if (!/^https:/i.test(src)) return fill(frame, p('', 'Only a picture at an https address can be shown here.'));
  /** @param {string} note @param {string} label */
  const offer = (note, label) => fill(frame, p('', note), button(label, show));
  const onerror = () => offer('The picture could not be loaded.', 'Try again');
  function show() {
    fill(frame, h('img', { referrerpolicy: 'no-referrer', onerror, alt: "The card's picture", src }));
    frame.focus();
  }
  return offer('Your browser will fetch it from its host.', 'Show the picture');
}

/** @param {string} title @param {string} description @param {HTMLElement} [picture] */
function sketchOf(title, description, picture) {
  if (!title && !description && !picture) return hint("Without a card, chats show the destination's own preview.");
  return div(
    'sketch',
    picture,
    p('', h('b', {}, title || 'A card needs a title')),
    description && p('soft small', description),
  );
}
