// Writes ../app/world.json: each country's outline as an SVG path, by its two-letter code.
// In this folder, run: npm install && node generate.js
import { writeFileSync } from 'node:fs';
import { geoNaturalEarth1, geoPath } from 'd3-geo';
import iso from 'i18n-iso-countries';
import { feature } from 'topojson-client';
import atlas from 'world-atlas/countries-110m.json' with { type: 'json' };

const width = 1200;

// Natural Earth gives these no ISO number. They get the code that clicks from there carry.
const codesByName = { Kosovo: 'XK', 'N. Cyprus': 'CY', Somaliland: 'SO' };

const world = feature(atlas, atlas.objects.countries);
world.features = world.features.filter(({ properties }) => properties.name !== 'Antarctica');
// The rotation keeps the eastern tip of Russia in one piece with the rest.
const projection = geoNaturalEarth1().rotate([-11, 0]).fitWidth(width, world);

/**
 * A country's path, in whole steps from each point to the next, which take the fewest bytes.
 * @param {object} country A GeoJSON feature.
 */
function outlineOf(country) {
  let path = '';
  let pen = [0, 0];
  const context = {
    moveTo(...point) {
      pen = point.map(Math.round);
      path += `M${pen.join(' ')}l`;
    },
    lineTo(...point) {
      const next = point.map(Math.round);
      const step = [next[0] - pen[0], next[1] - pen[1]];
      if (step.some(Boolean)) path += ` ${step.join(' ')}`;
      pen = next;
    },
    closePath() {
      path += 'z';
    },
  };
  geoPath(projection, context)(country);
  return path.replaceAll('lz', 'z').replaceAll('l ', 'l').replaceAll(' -', '-');
}

const outlines = {};
for (const country of world.features) {
  const code = codesByName[country.properties.name] ?? iso.numericToAlpha2(country.id);
  if (!code) throw new Error(`${country.properties.name} has no code`);
  outlines[code] = (outlines[code] ?? '') + outlineOf(country);
}
const [, [, bottom]] = geoPath(projection).bounds(world);
const file = new URL('../app/world.json', import.meta.url);
writeFileSync(file, `${JSON.stringify({ width, height: Math.ceil(bottom), outlines }, null, 1)}\n`);
