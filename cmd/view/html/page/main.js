"use strict";

applyTheme(DARK_PREFERRED.matches);
unpack(byId("data").textContent ?? "").then(data => {
  const {heap} = data;
  /** @param {boolean} isOfHeap */
  const show = isOfHeap => {
    const page = heap && isOfHeap ? new HeapPage(heap) : data.page === "diff" ? new DiffPage(data) : new ReportPage(data);
    page.shell.start(page.views, page);
  };

  // A page of allocations alone has nothing but `heap`.
  byId("subjects").hidden = !heap || !data.page;
  fill(byId("subjects"), heap && data.page ? [choice(["Time", "Heap"], index => show(index === 1))] : []);
  show(!data.page);
}, error => {
  byId("title").textContent = "This page cannot be opened";
  byId("subtitle").textContent = `The file is damaged, or the browser is from before 2023. ${error}`;
});
