// The controls for a link's card, beside a sketch of how chats will show it.
import { div, fill, h, p } from './dom.js';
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
  const draw = () => fill(sketch, sketchOf(title.value.trim(), description.value.trim(), image.value.trim()));
  const fields = div('stack tight', ...controls.map((control) => field(labelOf(control.name), control)));
  fields.addEventListener('input', draw);
  draw();
  return {
    element: div('halves', fields, sketch),
    read: () => Object.fromEntries(controls.map((control) => [control.name, control.value])),
  };
}

/**
 * The image is named and not loaded: that would tell its host who is editing the link.
 * @param {string} title @param {string} description @param {string} image
 */
function sketchOf(title, description, image) {
  if (!title && !description && !image) return hint("Without a card, chats show the destination's own preview.");
  return div(
    'sketch',
    image && div('picture small', image),
    p('', h('b', {}, title || 'A card needs a title')),
    description && p('soft small', description),
  );
}
