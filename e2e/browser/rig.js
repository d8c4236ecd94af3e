import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { after, afterEach } from 'node:test';
import { setTimeout } from 'node:timers/promises';
import axe from 'axe-core';
import { chromium } from 'playwright-core';

export const person = 'Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/141.0.0.0 Safari/537.36';
/** Text that would run a script if a page took it for markup. */
export const hostile = '<img src=x onerror=alert(1)>';
const patience = 15_000;

/** Runs bin/waypost on free ports and a folder of its own. */
export async function serve(flags = []) {
  const data = mkdtempSync(join(tmpdir(), 'waypost-browser-'));
  const ports = ['--listen', '--api-listen', '--ops-listen'].flatMap((flag) => [flag, '127.0.0.1:0']);
  const server = spawn('bin/waypost', ['serve', '--data', data, '--log-level', 'warn', ...ports, ...flags], { stdio: ['ignore', 'pipe', 'inherit'] });
  let banner = '';
  await new Promise((resolve, reject) => {
    server.stdout.on('data', (text) => /WAYPOST_KEY=\S+\n/.test((banner += text)) && resolve());
    server.on('error', reject).on('exit', () => reject(new Error(`the server ended: ${banner}`)));
  });
  const [visitors, api, key] = [/Short links +(\S+)/, /API +(\S+)/, /WAYPOST_KEY=(\S+)/].map((pattern) => pattern.exec(banner)[1]);
  return {
    visitors, api, key,
    /** A use is counted a moment after its visitor has been sent on. */
    async awaitUses(code, wanted) {
      const { uses } = await this.until(`/v1/links/${code}`, (link) => link.uses >= wanted);
      assert.equal(uses, wanted);
    },
    /** Reads a route until its answer meets a condition. */
    async until(path, isReady) {
      const deadline = Date.now() + patience;
      for (;;) {
        const answer = await this.call('GET', path);
        if (isReady(answer)) return answer;
        assert.ok(Date.now() < deadline, `${path} still answers ${JSON.stringify(answer)}`);
        await setTimeout(50);
      }
    },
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

/** Waits until no part of the page is loading. */
export const settled = (page) => page.locator('[aria-busy=true]').first().waitFor({ state: 'detached' });

/** A page, with shorthands for what a user does on it. */
function tabOf(page) {
  return {
    page,
    sees: (text) => page.getByText(text).first().waitFor(),
    press: (name) => page.getByRole('button', { name, exact: true }).first().click(),
    follow: (name) => page.getByRole('link', { name, exact: true }).first().click(),
    clicksAre: (count) => page.locator('.figures b').first().getByText(String(count), { exact: true }).waitFor(),
    /** Waits for the list of links. Signing out earlier could leave one of its requests without a session. */
    async listLoaded() {
      await page.getByLabel('Search links').waitFor();
      await settled(page);
    },
    async signIn(token) {
      await page.getByLabel('API key').fill(token);
      await page.keyboard.press('Enter');
    },
  };
}

/**
 * Starts a server and a browser for one test file, and returns its first tab, signed in as an admin unless told otherwise.
 * A test fails if any tab logs an error, or opens a dialog that the test does not listen for.
 * With UNBUILT=1, scripts and styles come from the source folder, so that a change to them needs no build.
 */
export async function sitting({ flags = [], signedIn = true } = {}) {
  const server = await serve(flags);
  after(() => server.stop());
  const browser = await launch();
  after(() => browser.close());
  const context = await browser.newContext({ userAgent: person, timezoneId: 'Asia/Kolkata', locale: 'en-US', permissions: ['clipboard-read', 'clipboard-write'] });
  context.setDefaultTimeout(patience);
  if (process.env.UNBUILT) {
    await context.route(`${server.api}/app/*`, (route) => route.fulfill({ path: `console/internal/dashboard${new URL(route.request().url()).pathname}` }));
  }
  let errors = [];
  afterEach(() => assert.deepEqual(errors.splice(0), []));

  /** Opens another tab of the same browser, at an address of the dashboard if one is given. */
  async function newTab(address) {
    const page = await context.newPage();
    page.on('console', (message) => {
      // For a page such as /openapi.json, Chromium asks for an icon at a moment of its own choosing.
      const forIcon = message.location().url.endsWith('/favicon.ico');
      if (message.type() === 'error' && !forIcon) errors.push(message.text());
    });
    page.on('pageerror', (error) => errors.push(error.stack));
    page.on('dialog', (dialog) => {
      if (page.listenerCount('dialog') > 1) return;
      errors.push(`a dialog: ${dialog.message()}`);
      dialog.dismiss();
    });
    if (address) await page.goto(server.api + address);
    return tabOf(page);
  }

  /** Chromium logs every refused request, so a test that provokes one names its status. */
  function forgive(status) {
    errors = errors.filter((text) => !text.includes(`responded with a status of ${status}`));
  }

  const key = await server.call('POST', '/v1/keys', { name: 'browser', scope: 'admin' });
  const tab = await newTab(signedIn && '/');
  if (signedIn) {
    await tab.signIn(key.token);
    await tab.sees('Sign out');
  }
  return { ...tab, server, key, newTab, forgive };
}

/** Waits until the element lies whole inside the window. */
export async function inView(locator) {
  await locator.page().waitForFunction((element) => {
    const { top, bottom, height } = element.getBoundingClientRect();
    return height > 0 && top >= 0 && bottom <= innerHeight;
  }, await locator.elementHandle());
}

/** Runs steps while no refresh can dim or replace a part of the page. The Operations page does not refresh while it is hidden. */
export async function whileStill(page, steps) {
  const refreshes = page.url().endsWith('#/operations');
  if (refreshes) await page.evaluate(() => void Object.defineProperty(document, 'hidden', { value: true, configurable: true }));
  await settled(page);
  await steps();
  if (refreshes) await page.evaluate(() => delete document.hidden);
}

/** Checks the page as it stands, wide and light and then narrow and dark. */
export const checkAccess = (page) => whileStill(page, () => runAxe(page));

async function runAxe(page) {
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
