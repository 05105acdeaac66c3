// node browser.js chromium|firefox PROGRAM: a headless browser for browser.py. Each line of input is a list of calls,
// as in [["locator", "#search"], ["fill", "x"]], which are chained from Playwright's page.
"use strict";

const readline = require("readline");
const {chromium, firefox} = require("playwright-core");

// Firefox has no one switch for its background requests. Without names or a proxy, none has anywhere to go.
const FIREFOX_PREFERENCES = {
  "network.dns.disabled": true,
  "network.proxy.type": 0,
  "network.captive-portal-service.enabled": false,
  "dom.push.connection.enabled": false,
  // As users have it: each file is an origin of its own.
  "security.fileuri.strict_origin_policy": true,
  "dom.ipc.processPrelaunch.enabled": false,
};

/** Debian's Firefox is driven over WebDriver BiDi. Playwright from 1.65 on sends a command that Firefox 153 lacks. */
function launch(name, executablePath) {
  return name === "firefox" ? firefox.launch({executablePath, channel: "moz-firefox", firefoxUserPrefs: FIREFOX_PREFERENCES})
    : chromium.launch({executablePath, args: ["--disable-gpu", "--disable-quic"]});
}

async function main() {
  const browser = await launch(...process.argv.slice(2));
  const page = await browser.newPage({viewport: {width: 1360, height: 800}, offline: true});
  const problems = [];

  page.setDefaultTimeout(60000);
  page.on("console", message => problems.push(`console: ${message.text()}`));
  page.on("pageerror", error => problems.push(`error: ${error.stack}`));
  page.on("request", request => request.isNavigationRequest() || /^(blob|data):/.test(request.url()) ||
    problems.push(`request: ${request.url()}`));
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
