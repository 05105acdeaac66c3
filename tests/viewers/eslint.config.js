"use strict";

const js = require("@eslint/js");
const globals = require("globals");

const never = (property, message) => ({property, message});

module.exports = [
  js.configs.recommended,
  {
    rules: {
      "eqeqeq": "error",
      "max-len": ["error", 130],
      "no-eval": "error",
      "no-var": "error",
      "prefer-const": "error",
      "strict": ["error", "global"],
    },
  },
  {
    files: ["cmd/**/*.js"],
    languageOptions: {sourceType: "script", globals: globals.browser},
    rules: {
      // The page's scripts share one scope, which tsc checks as a whole.
      "no-undef": "off",
      "no-unused-vars": ["error", {vars: "local"}],
      "no-restricted-properties": ["error", ...["innerHTML", "outerHTML", "insertAdjacentHTML", "write"]
        .map(property => never(property, "Text from a trace is never markup."))],
    },
  },
  {
    files: ["tests/**/*.js"],
    languageOptions: {sourceType: "commonjs", globals: globals.node},
  },
];
