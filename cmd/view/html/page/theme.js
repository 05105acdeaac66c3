// Light or dark. This runs before the page is drawn, so that the other theme never flashes up.
"use strict";

const DARK_PREFERRED = matchMedia("(prefers-color-scheme: dark)");
const THEME_KEY = "ftr-theme";

/** A browser that is set to keep no site data refuses its storage. @template T @param {(storage: Storage) => T} use */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

function systemTheme() {
  return DARK_PREFERRED.matches ? "dark" : "light";
}

function applyTheme() {
  const chosen = withStorage(storage => storage.getItem(THEME_KEY));
  document.documentElement.dataset.theme = chosen === "dark" || chosen === "light" ? chosen : systemTheme();
}

/** After a switch to the system's theme, the page follows the system again. */
function switchTheme() {
  const {dataset} = document.documentElement;
  const theme = dataset.theme = dataset.theme === "dark" ? "light" : "dark";
  withStorage(storage => theme === systemTheme() ? storage.removeItem(THEME_KEY) : storage.setItem(THEME_KEY, theme));
}

applyTheme();
