// The browser's part of consumers.sh, which runs it among the files:  consumers.js CHROMIUM MARKUP
'use strict';
const assert = require('assert');
const {pathToFileURL} = require('url');
const puppeteer = require('puppeteer-core');

const [chromium, markup] = process.argv.slice(2);
const problems = [];

async function open(browser, file, height) {
  const page = await browser.newPage();
  await page.setViewport({width: 1200, height});
  page.on('pageerror', error => problems.push(`${file}: ${error}`));
  page.on('dialog', dialog => {
    problems.push(`${file}: ${dialog.message()}`);
    dialog.dismiss();
  });
  await page.setRequestInterception(true);
  page.on('request', request => /^(file|data|blob):/.test(request.url()) ? request.continue()
                                                                         : request.abort());
  await page.goto(pathToFileURL(file).href);
  return page;
}

const text = (page, selector) => page.$eval(selector, element => element.textContent);
const box = (page, name) => page.evaluateHandle(
    name => [...document.querySelectorAll('#graph div')].find(b => b.node.name.includes(name)), name);
const width = async (page, name) => (await (await box(page, name)).boundingBox()).width;

async function checkFlameGraph(browser) {
  const page = await open(browser, 'demo.html', 250);
  await (await box(page, 'MatchCoupons')).hover();
  assert.match(await text(page, '#tip'), /^Demo!Shop\.MatchCoupons\(int64\)\n.*s, [\d.]+%$/);
  await page.screenshot({path: 'flamegraph.png'});

  const before = await width(page, 'SendInvoice');
  await (await box(page, 'SendInvoice')).click();
  assert(await width(page, 'SendInvoice') > 2 * before);
  await page.type('#search', 'compress');
  assert.equal(await text(page, '.found'), 'Shop.Compress');
  assert.match(await text(page, '#matched'), /^[\d.]+% matched$/);
  await page.screenshot({path: 'flamegraph-zoomed.png'});
  await page.click('#reset');
  assert.equal(await width(page, 'SendInvoice'), before);
}

async function checkMarkup(browser) {
  const page = await open(browser, 'markup.html', 250);
  await (await box(page, markup)).hover();
  assert((await text(page, '#tip')).includes(markup));
  assert.equal(await page.$('img'), null);
  await page.screenshot({path: 'flamegraph-markup.png'});
}

// The sandwich view lists the methods as text; the others are drawn.
async function checkSpeedscope(browser, file, expected) {
  const page = await open(browser, 'node_modules/speedscope/dist/release/index.html', 400);
  await (await page.waitForSelector('input[type=file]')).uploadFile(file);
  await page.waitForFunction(() => document.title.includes(' - speedscope'));
  await page.keyboard.press('3');
  await page.waitForFunction(name => document.body.innerText.includes(name), {}, expected);
  await page.keyboard.press('2');
  await new Promise(resolve => setTimeout(resolve, 2000));
  await page.screenshot({path: `${file}.png`});
}

async function main() {
  // Containers, and root, do not allow the sandbox.
  const browser = await puppeteer.launch(
      {executablePath: chromium, args: ['--no-sandbox', '--enable-unsafe-swiftshader']});
  try {
    await checkFlameGraph(browser);
    await checkMarkup(browser);
    for (const file of ['demo.speedscope.json', 'demo.chromium.json', 'demo.pb.gz'])
      await checkSpeedscope(browser, file, 'Shop.MatchCoupons');
    await checkSpeedscope(browser, 'markup.speedscope.json', markup);
    assert.deepEqual(problems, []);
  } finally {
    await browser.close();
  }
}

main();
