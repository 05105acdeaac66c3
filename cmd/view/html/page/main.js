"use strict";

applyTheme(DARK_PREFERRED.matches);
unpack(byId("data").textContent ?? "").then(data => {
  const page = data.page === "diff" ? new DiffPage(data) : new ReportPage(data);
  page.shell.start(page.views, page);
}, error => {
  byId("title").textContent = "This page cannot be opened";
  byId("subtitle").textContent = `The file is damaged, or the browser is from before 2023. ${error}`;
});
