// The server draws every screen. This sends what was clicked, and puts the new drawing in place.
const $ = (selector) => document.querySelector(selector);
const { home, most, tooLarge } = document.body.dataset;
const actionOf = (control) => JSON.parse(control.dataset.do ?? "{}");
const GONE = "siftvote is not answering. Start it again, and use the address that it prints.";
let queue = Promise.resolve(), pressed = Promise.resolve(), waiting = 0;

async function ask(url, options) {
  const response = await fetch(url, options).catch(() => { throw Error(GONE); });
  if (!response.ok) throw Error(await response.text());
  return response;
}

function complain(control, text) {
  $(".own")?.remove();
  const line = Object.assign(document.createElement("p"), { className: "error own", role: "alert", textContent: text });
  const place = (document.getElementById(control.id) ?? control).closest("main :is(.field, section, aside)");
  place ? place.append(line) : $("main").prepend(line);
  line.scrollIntoView({ block: "nearest" });
}

const drawing = async () => new DOMParser().parseFromString(await (await ask(location.href)).text(), "text/html");

// An export may begin with a screenful of annotations.
function showMeasurements() {
  const first = $("td.feature"), cells = $(".cells");
  if (first && first.offsetLeft > cells.clientWidth) cells.scrollLeft = first.offsetLeft - cells.clientWidth / 3;
}

// What is open, scrolled to, focused or half typed stays so.
async function redraw(page) {
  await pressed;
  const old = $("main"), active = document.activeElement, twin = (one) => document.getElementById(one.id);
  const places = [...old.querySelectorAll(".cells[id]")].map((one) => [one, one.scrollLeft, one.scrollTop]);
  const isTyping = active.matches(".typed") && active.value !== (active.sent ?? active.defaultValue);
  const refused = [...old.querySelectorAll(".field:has(:invalid)")];
  active.isLeaving = true;
  old.replaceWith(page.querySelector("main"));
  for (const one of old.querySelectorAll("details[open][id]")) twin(one)?.setAttribute("open", "");
  for (const [one, left, top] of places) twin(one)?.scrollTo(left, top);
  if (!places.some(([one]) => twin(one))) showMeasurements();
  for (const one of refused) twin(one.querySelector("input"))?.parentNode.replaceWith(one);
  if (isTyping && twin(active)) {
    if (twin(active) !== active) twin(active).replaceWith(active);
    active.isUnsent = true;
  }
  twin(active)?.focus({ preventScroll: true });
  active.isLeaving = false;
}

// One after another, so that Run sees every change before it.
function send(control, action, files) {
  const url = control.closest("[data-url]")?.dataset.url || location.pathname;
  waiting += 1;
  $("#busy").textContent ||= "Working…";
  queue = queue.then(async () => {
    try {
      const refused = $("input:invalid");
      if (action.run && refused) return reveal(`#${refused.id}`);
      if (files) action.upload = await upload(await files);
      const headers = { "Content-Type": "application/json" };
      const { go } = await (await ask(url, { method: "POST", headers, body: JSON.stringify(action) })).json();
      if (go) return location.assign(go);
      if (waiting === 1) await redraw(await drawing());
    } catch (error) {
      complain(control, error.message);
    }
  }).then(() => { if (!--waiting) $("#busy").textContent = ""; });
}

async function upload(files) {
  const batch = crypto.randomUUID();
  for (const [path, file] of files) if (file.size > most) throw Error(`${path}: ${tooLarge}`);
  for (const [done, [path, file]] of files.entries()) {
    $("#busy").textContent = `Copying ${done + 1} of ${files.length}…`;
    await ask(`${home}upload/${batch}/${path.split("/").map(encodeURIComponent).join("/")}`, { method: "PUT", body: file });
  }
  $("#busy").textContent = "Reading…";
  return batch;
}

async function filesIn(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((yes, no) => entry.file(yes, no))]];
  const reader = entry.createReader(), found = [];
  for (let some; (some = await new Promise((yes, no) => reader.readEntries(yes, no))).length; )
    for (const one of some) found.push(...(await filesIn(one)));
  return found;
}

function changed(field) {
  const chosen = field.selectedOptions?.[0], { key } = field.dataset;
  if (field.isLeaving) return;
  if (!field.checkValidity()) return complain(field, field.validationMessage);
  if (field.type === "file") {
    const files = [...field.files].map((file) => [file.webkitRelativePath || file.name, file]);
    field.value = "";
    return files.length && send(field, actionOf(field), files);
  }
  if (chosen?.hasAttribute("data-other")) {
    const input = document.createElement("input");
    for (const { name, value } of field.attributes) input.setAttribute(name, value);
    input.className = "typed";
    field.replaceWith(input);
    return input.focus();
  }
  if (chosen?.dataset.do) return send(field, actionOf(chosen));
  if (key) return send(field, { ...actionOf(field), [key]: field.value });
  const value = field.type === "checkbox" ? field.checked : field.value;
  Object.assign(field, { sent: field.value, isUnsent: false });
  send(field, { set: { [field.name]: value } });
}

function offerRoles(cell) {
  const { column } = cell.dataset, { shown } = $("dialog").dataset, row = Number(cell.parentNode.firstElementChild.textContent);
  const has = (role) => [...document.querySelectorAll(`td.${role}`)].some((one) => one.dataset.column === column);
  const was = has("subject") ? "groups" : has("batch") ? "batch" : null;
  $("#column-name").textContent = column ? `What is “${column}”?` : `Row ${row}`;
  $(".roles").hidden = !column;
  for (const one of $(".roles").children) one.dataset.do = JSON.stringify({ column, role: one.dataset.role, was, shown });
  $("#header-row").textContent = `Row ${row} is the header`;
  $("#header-row").dataset.do = JSON.stringify({ set: { header_row: row } });
  $("dialog").showModal();
}

function reveal(hash) {
  const field = document.getElementById(hash.slice(1));
  field?.closest("details")?.setAttribute("open", "");
  field?.focus();
  if (field?.type === "file" && navigator.userActivation?.isActive) field.click();
}

addEventListener("change", ({ target }) => changed(target));
addEventListener("focusout", ({ target }) => target.isUnsent && changed(target));
addEventListener("click", (event) => {
  const button = event.target.closest("button[data-do]"), cell = event.target.closest("td[data-column]");
  const link = event.target.closest("a[href^='#']");
  if (link) event.preventDefault(), reveal(link.hash);
  if (cell) offerRoles(cell);
  if (!button || event.detail > 1 || (button.dataset.confirm && !confirm(button.dataset.confirm))) return;
  $("dialog")?.close();
  send(button, actionOf(button));
});
// A click would be lost if its button were redrawn under the finger.
addEventListener("pointerdown", ({ target }) => {
  if (target.closest("button, a, label, summary, td")) pressed = new Promise((done) => {
    addEventListener("pointerup", () => setTimeout(done), { once: true });
    setTimeout(done, 1000);
  });
});
addEventListener("keydown", (event) => {
  const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
  if (!step || !event.target.matches(".cells button")) return;
  const all = [...document.querySelectorAll(".cells button")];
  all[all.indexOf(event.target) + step]?.focus();
  event.preventDefault();
});
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  const place = $("[data-drop]"), items = [...event.dataTransfer.items].filter((one) => one.kind === "file");
  const found = items.map((one) => (one.webkitGetAsEntry() ? filesIn(one.webkitGetAsEntry()) : [[one.getAsFile().name, one.getAsFile()]]));
  if (place && items.length) send(place, JSON.parse(place.dataset.drop), Promise.all(found).then((some) => some.flat()));
});
addEventListener("pageshow", () => {
  showMeasurements();
  reveal(location.hash);
});

(async function follow() {
  try {
    const page = $("#progress") && (await drawing()), progress = page?.querySelector("#progress");
    if (progress && progress.innerHTML !== $("#progress")?.innerHTML) $("#progress")?.replaceWith(progress);
    if (page && !progress) await redraw(page);
    setTimeout(follow, 700);
  } catch (error) {
    complain($("#progress"), error.message);
  }
})();
