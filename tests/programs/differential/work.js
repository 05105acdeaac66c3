// Collections and stack traces with compiled frames on the stack.
"use strict";

let last;
for (let i = 0; i < 1e6; i++) last = {i};
try {
  JSON.parse("{");
} catch (error) {
  console.log(error.name, error.stack.split("\n").length, last);
}
setTimeout(() => console.log(require("child_process").execSync("echo child").toString()));
