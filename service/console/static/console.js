// Conveniences only: every page works without this file.

const parse = (html) => new DOMParser().parseFromString(html, "text/html");
const textsOf = (form) => [...new FormData(form)].filter(([, value]) => typeof value === "string");
const fieldsOf = (form) => new URLSearchParams(textsOf(form)).toString();

// The address holds the choices, so that Back, a reload and signing in again all keep them.
function keepInAddress(form) {
  const filled = textsOf(form).filter(([name, value]) => value && name !== "token");
  const query = new URLSearchParams(filled).toString();
  for (const link of document.querySelectorAll("[data-carries]")) {
    link.search = [query, link.dataset.carries].filter(Boolean).join("&");
  }
  if (query.length < form.dataset.longestAddress) history.replaceState(null, "", `?${query}`);
}

// The server draws the form again, with the fields that its choices call for.
async function refresh(form) {
  const sent = fieldsOf(form);
  const body = new URLSearchParams(`${sent}&refresh=1`);
  const answer = await fetch(form.action, { method: "POST", body });
  const fresh = parse(await answer.text()).querySelector("form.sheet");
  if (!fresh) return location.reload();
  if (sent !== fieldsOf(form)) return refresh(form);

  for (const fold of fresh.querySelectorAll("details")) {
    fold.open = document.getElementById(fold.id)?.open ?? fold.open;
  }
  // Parts that are as they were stay in place, with their focus and any click under way.
  patch(form, fresh);
  keepInAddress(form);
}

function patch(old, fresh) {
  for (const { name } of [...old.attributes]) {
    if (!fresh.hasAttribute(name) && name !== "aria-busy") old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  const kept = Map.groupBy([...old.childNodes], identity);
  const children = [...fresh.childNodes].map((child) => {
    const twin = kept.get(identity(child))?.shift();
    if (twin instanceof Element && twin.tagName !== "NOSCRIPT") patch(twin, child);
    return twin ?? child;
  });
  for (const gone of [...kept.values()].flat()) gone.remove();
  children.forEach((child, place) => {
    if (old.childNodes[place] !== child) old.insertBefore(child, old.childNodes[place] ?? null);
  });
}

function identity(node) {
  if (!(node instanceof Element)) return node.textContent;
  const control = node.matches(".field, .boxes, .meanings > *") && node.querySelector("[name]");
  const choice = node.matches("option, [type=radio], [type=checkbox]") && node.value;
  const box = node.matches(".box") && node.querySelector("input").value;
  return [node.tagName, node.className, node.id, node.name, control?.name, choice, box].join("|");
}

// A refused upload keeps its file, so that only the option at fault needs changing.
function upload(form) {
  const { files } = form.elements.file;
  const bar = form.querySelector("progress");
  const request = new XMLHttpRequest();
  bar.hidden = false;
  request.upload.onprogress = ({ loaded, total }) => {
    if (loaded < total) bar.value = loaded / total;
    else bar.removeAttribute("value");
  };
  request.onerror = () => form.submit();
  request.onload = () => {
    if (request.status < 400) return location.assign(request.responseURL);
    const page = parse(request.responseText);
    const alert = page.querySelector("[role=alert]");
    alert?.removeAttribute("autofocus");
    document.title = page.title;
    history.replaceState(null, "", request.responseURL);
    document.body.replaceWith(page.body);
    const input = document.querySelector("[type=file]");
    if (input) input.files = files;
    alert?.focus();
  };
  request.open("POST", form.action);
  request.send(new FormData(form));
}

async function follow(live) {
  try {
    const answer = await fetch(location.href, { redirect: "manual" });
    const fresh = parse(await answer.text()).querySelector("[data-live]");
    if (!fresh) return location.reload();
    patch(live, fresh);
  } catch {
    // The server may be restarting, and the job outlives that.
  }
  setTimeout(follow, 500, live);
}

document.addEventListener("input", ({ target: { form } }) => {
  if (form?.matches(".sheet")) keepInAddress(form);
});

const refreshing = new WeakSet();

document.addEventListener("change", async ({ target }) => {
  const { form } = target;
  if (!target.matches("[data-refresh]") || refreshing.has(form)) return;
  refreshing.add(form);
  await refresh(form).finally(() => refreshing.delete(form));
});

// A second click must not make a second audit, fit or batch.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.classList.contains("download")) return;
  if (form.ariaBusy) return event.preventDefault();
  form.ariaBusy = "true";
  if (form.elements.file) {
    event.preventDefault();
    upload(form);
  }
});

addEventListener("pageshow", () => {
  for (const form of document.forms) form.ariaBusy = null;
  document.querySelector(".drop progress")?.setAttribute("hidden", "");
});

for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    const zone = document.querySelector(".drop");
    if (!zone || !event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    zone.classList.toggle("over", type === "dragover");
    if (type === "drop") {
      const input = zone.querySelector("input");
      input.files = event.dataTransfer.files;
      if (!input.form.matches(".sheet")) input.form.requestSubmit();
    }
  });
}

const live = document.querySelector("[data-live]");
if (live) follow(live);
