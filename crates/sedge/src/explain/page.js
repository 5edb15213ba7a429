function follow(origin, clicked) {
  document.querySelectorAll(".followed").forEach((it) => it.classList.remove("followed"));
  if (!/^[1-9]\d*$/.test(origin)) return;
  document.querySelectorAll(`[data-origin="${origin}"]`).forEach((it) => it.classList.add("followed"));
  for (const body of document.querySelectorAll(".body")) {
    const first = body.querySelector("span.followed");
    if (first && !body.contains(clicked)) {
      body.scrollTop += first.getBoundingClientRect().top - body.getBoundingClientRect().top - body.clientHeight / 3;
    }
  }
}

document.addEventListener("click", ({ target }) => {
  target.closest("h2")?.parentElement.classList.toggle("folded");
  const origin = target.dataset.origin;
  if (origin === undefined) return;
  history.replaceState(null, "", `#${origin}`);
  follow(origin, target);
});

follow(location.hash.slice(1), null);
