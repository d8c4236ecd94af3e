import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { test } from 'node:test';
import { checkAccess, sitting } from './rig.js';

const { server, page, sees, press } = await sitting();
await server.call('POST', '/v1/shorten', { long_url: 'https://example.org/', alias: 'menu', tags: ['print/a4'] });
await server.until('/v1/links?tag=print/a4', ({ links }) => links.length === 1);

const control = (label) => page.getByLabel(label, { exact: true });
const warning = page.locator('.note', { hasText: 'may not scan' });

async function downloadBy(action) {
  const [download] = await Promise.all([page.waitForEvent('download'), action()]);
  return readFile(await download.path(), 'latin1');
}

test("a link's QR code follows its style, and warns while it may not scan", async () => {
  await page.goto(`${server.api}/#/link?code=menu`);
  await page.getByText('Colours, margin and error correction').click();
  await control('Colour').fill('#cccccc');
  await warning.getByText('too little contrast').waitFor();
  await checkAccess(page);

  await control('Colour').fill('#003366');
  await warning.waitFor({ state: 'detached' });
  await control('Margin, in squares').fill('0');
  await control('Margin, in squares').blur();
  await warning.getByText('margin is too small').waitFor();
  assert.match(await page.locator('.qr').getAttribute('src'), /color=%23003366.*margin=0/);
  const file = await downloadBy(() => page.getByRole('link', { name: 'SVG' }).click());
  assert.match(file, /<path fill="#003366" d="M0 0h7/);
});

test("a tag's QR codes download as a ZIP file", async () => {
  await page.goto(`${server.api}/#/stats?tag=print%2Fa4`);
  await sees('One picture for each link');
  await control('Margin, in squares').fill('1');
  await control('Format').selectOption('svg');
  assert.match(await downloadBy(() => press('Download ZIP')), /^PK.*_menu\.svg/s);
  await warning.getByText('margin is too small').waitFor();
  await checkAccess(page);
});
