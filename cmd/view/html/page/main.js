"use strict";

/** @typedef {{title: string, make: () => ReportPage | DiffPage | HeapPage}} Subject */

/** A page of allocations alone has nothing but `heap`. @param {ReportData | DiffData} data @returns {Subject[]} */
function subjectsOf(data) {
  const {heap} = data;
  return [
    ...data.page ? [{title: "Time", make: () => data.page === "diff" ? new DiffPage(data) : new ReportPage(data)}] : [],
    ...heap ? [{title: "Heap", make: () => new HeapPage(heap)}] : [],
  ];
}

/** @param {Subject[]} subjects */
function showPage(subjects) {
  /** @type {Subject} */
  let subject;
  /** @type {Shell} */
  let shell;
  /** @param {Subject} chosen @param {Address} address */
  const show = (chosen, address) => {
    if (chosen !== subject) {
      const page = (subject = chosen).make();
      shell = page.shell;
      shell.start(page.views, page, () => steps.update(null));
      pressChoice(buttons, subjects.indexOf(subject));
    }
    shell.restore(address);
  };
  const buttons = choice(subjects.map(each => each.title), index => {
    if (subjects[index] !== subject) show(subjects[index], new Address(addressText(shell.sharedState())));
  });
  const steps = new AddressHistory(() => ({subject: subject !== subjects[0] && addressName(subject), ...shell.state()}),
    address => show(address.titled("subject", subjects) ?? subjects[0], address));

  byId("subjects").hidden = subjects.length < 2;
  fill(byId("subjects"), [subjects.length > 1 && buttons]);
  steps.read();
}

function openPage() {
  unpack(byId("data").textContent ?? "").then(data => showPage(subjectsOf(data)),
    error => refusePage(`The file is damaged, or the browser is from before 2023. ${error}`));
}
