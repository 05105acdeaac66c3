// node open_page.js CHROMIUM PAGE: the seconds until its flame graph and its timeline have been drawn.
"use strict";

const {pathToFileURL} = require("url");
const {chromium} = require("playwright-core");

const DRAWN = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))";

async function main() {
  const browser = await chromium.launch({executablePath: process.argv[2], args: ["--disable-gpu", "--disable-quic"]});
  const page = await browser.newPage({offline: true});
  const start = performance.now();

  await page.goto(pathToFileURL(process.argv[3]).href);
  await page.waitForSelector("[role=tabpanel]");
  await page.evaluate(DRAWN);
  await page.keyboard.press("3");
  await page.evaluate(DRAWN);
  console.log((performance.now() - start) / 1000);
  await browser.close();
}

main();
