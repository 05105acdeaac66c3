// Headless Chromium for browser.py. Each line of input is a list of calls, as in
// [["locator", "#search"], ["fill", "x"]], which are chained from Playwright's page.
"use strict";

const readline = require("readline");
const {chromium} = require("playwright-core");

async function main() {
  const browser = await chromium.launch({executablePath: process.argv[2], args: ["--disable-gpu", "--disable-quic"]});
  const page = await browser.newPage({viewport: {width: 1360, height: 800}, offline: true});
  const problems = [];

  page.setDefaultTimeout(60000);
  page.on("console", message => problems.push(`console: ${message.text()}`));
  page.on("pageerror", error => problems.push(`error: ${error.stack}`));
  page.on("request", request => request.isNavigationRequest() || problems.push(`request: ${request.url()}`));
  page.on("dialog", dialog => problems.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
  for await (const line of readline.createInterface({input: process.stdin})) {
    let value = page;
    try {
      for (const [name, ...values] of JSON.parse(line))
        value = typeof value[name] === "function" ? await value[name](...values) : value[name];
    } catch (error) {
      value = null;
      problems.push(error.message);
    }
    const isData = typeof value !== "object" || [Array, Object].includes(value?.constructor);
    console.log(JSON.stringify({value: isData ? value : null, problems: problems.splice(0)}));
  }
  await browser.close();
}

main();
