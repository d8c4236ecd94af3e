import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import axe from 'axe-core';
import { chromium } from 'playwright-core';

export const person = 'Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/141.0.0.0 Safari/537.36';

/** Runs bin/waypost on free ports and a folder of its own. */
export async function serve() {
  const data = mkdtempSync(join(tmpdir(), 'waypost-browser-'));
  const ports = ['--listen', '--api-listen', '--ops-listen'].flatMap((flag) => [flag, '127.0.0.1:0']);
  const server = spawn('bin/waypost', ['serve', '--data', data, '--log-level', 'warn', ...ports], { stdio: ['ignore', 'pipe', 'inherit'] });
  let banner = '';
  await new Promise((resolve, reject) => {
    server.stdout.on('data', (text) => /WAYPOST_KEY=\S+\n/.test((banner += text)) && resolve());
    server.on('error', reject).on('exit', () => reject(new Error(`the server ended: ${banner}`)));
  });
  const [visitors, api, key] = [/Short links +(\S+)/, /API +(\S+)/, /WAYPOST_KEY=(\S+)/].map((pattern) => pattern.exec(banner)[1]);
  return {
    visitors, api, key,
    async call(method, path, body) {
      const response = await fetch(api + path, { method, headers: { Authorization: `Bearer ${key}` }, body: JSON.stringify(body) });
      const text = await response.text();
      assert.ok(response.ok, text);
      return text && JSON.parse(text);
    },
    async stop() {
      server.kill();
      await once(server, 'exit');
      rmSync(data, { recursive: true });
    },
  };
}

export function launch() {
  const places = process.env.PATH.split(delimiter).flatMap((dir) => ['chromium', 'chromium-browser', 'google-chrome'].map((name) => join(dir, name)));
  const executablePath = process.env.CHROMIUM ?? places.find(existsSync);
  assert.ok(executablePath, 'Chromium is not on the PATH: `apt install chromium`, or name it in CHROMIUM');
  return chromium.launch({ executablePath });
}

/** Checks the page as it stands, wide and light and then narrow and dark. */
export async function checkAccess(page) {
  await page.locator('[aria-busy=true]').first().waitFor({ state: 'detached' });
  await page.evaluate(axe.source);
  for (const [width, colorScheme] of [[375, 'dark'], [1200, 'light']]) {
    await page.setViewportSize({ width, height: 800 });
    await page.emulateMedia({ colorScheme });
    const findings = await page.evaluate(async () => (await window.axe.run()).violations
      .filter(({ impact }) => impact === 'serious' || impact === 'critical').map(({ id, nodes }) => `${id}: ${nodes[0].html}`));
    assert.deepEqual(findings, [], `${page.url()} at ${width} px`);
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${page.url()} scrolls sideways at ${width} px`);
  }
}
