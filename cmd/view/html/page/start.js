// This comes first in the file and uses no other script, so it runs even if the rest was cut off.
"use strict";

/** Puts the reason in the place of the page. @param {string} reason */
function refusePage(reason) {
  const alert = Object.assign(document.createElement("div"), {className: "empty", role: "alert"});

  document.title = "This page cannot be opened";
  alert.append(Object.assign(document.createElement("h1"), {textContent: document.title}), reason);
  document.body.replaceChildren(alert);
}

// openPage is in the file's last script, and a browser does not run a script that lacks its end.
addEventListener("DOMContentLoaded", () => typeof openPage === "function" ? openPage()
  : refusePage("The file is damaged: its end is missing. Copy or export it again."));
