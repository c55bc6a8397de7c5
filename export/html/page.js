// Plays the keyframes of the round that is open. Every figure is precomputed, and a keyframe's text is only
// ever assigned to textContent. The only HTML that is parsed here is the page's own, already escaped.
"use strict";

const rounds = JSON.parse(document.getElementById("keyframes").textContent);
const [play, scrub, clock, speed] = ["play", "scrub", "clock", "speed"].map((id) => document.getElementById(id));
const controls = document.querySelector(".controls");
const filters = [...document.querySelectorAll("[name=filter]")];
const ARROW_STEP_S = 0.1;
let currentRound, lanes, length, position;
let lastFrameAt = null;
let frameRequest = 0;
let followed = null;
let draggedFrom = null;

// The text as it arrived, which lies over the rendered answer until the lane finishes.
function streamOf(pane) {
  const reply = pane.querySelector(".reply");
  const add = (parent, className) =>
    parent.appendChild(Object.assign(document.createElement("div"), { className, dir: "auto" }));
  if (reply && !reply.querySelector(".stream")) {
    const stream = add(reply, "stream");
    for (const part of ["reasoning", "answer"]) add(stream, `prose ${part}`);
  }
  return reply?.querySelector(".stream");
}

function showLane(lane) {
  const index = lane.keyframes.findLastIndex(([at]) => at <= position);
  if (index === lane.shown) return;
  lane.shown = index;
  const [, status, figures] = lane.keyframes[index];
  const finished = index === lane.keyframes.length - 1;
  for (const element of [lane.pane, lane.row]) element.classList.toggle("finished", finished);
  lane.pane.dataset.status = status;
  lane.pane.querySelector(".status").textContent = status;
  lane.pane.querySelectorAll(".figures div:not(.cost) dd").forEach((cell, column) => (cell.textContent = figures[column]));
  const stream = !finished && streamOf(lane.pane);
  if (!stream) return;
  const arrived = lane.keyframes.slice(0, index + 1);
  stream.querySelector(".reasoning").textContent = arrived.map(([, , , reasoning]) => reasoning).join("");
  stream.querySelector(".answer").textContent = arrived.map(([, , , , answer]) => answer).join("");
  stream.scrollTop = stream.scrollHeight;
}

function seek(seconds) {
  position = Math.min(Math.max(seconds, 0), length);
  scrub.value = position;
  clock.value = `${position.toFixed(2)} s`;
  for (const element of [currentRound, scrub]) element.style.setProperty("--at", `${(100 * position) / length}%`);
  currentRound.classList.toggle("under-way", position < length);
  lanes.forEach(showLane);
  play.textContent = lastFrameAt !== null ? "Pause" : position < length ? "Play" : "Replay";
  play.classList.toggle("playing", lastFrameAt !== null);
}

function animate() {
  const now = performance.now();
  seek(position + ((now - lastFrameAt) / 1000) * speed.value);
  lastFrameAt = now;
  if (position < length) frameRequest = requestAnimationFrame(animate);
  else pause();
}

function pause(seconds = position) {
  cancelAnimationFrame(frameRequest);
  lastFrameAt = null;
  seek(seconds);
}

function toggle() {
  if (lastFrameAt !== null) return pause();
  if (position >= length) position = 0;
  lastFrameAt = performance.now();
  animate();
}

// The address chooses the round, through :target, so that it is the same with scripts off.
function openRound() {
  if (currentRound) pause(length);
  const target = document.querySelector(".round:target");
  const round = target ?? document.querySelector(".rounds .initial");
  const isCase = Boolean(target?.closest(".cases"));
  const unparsed = target?.querySelector("noscript");
  if (unparsed) target.innerHTML = unparsed.textContent;
  document.querySelector("main").inert = isCase;
  // The same button of the new round takes the focus, so that Enter goes on through the rounds.
  const button = followed && target?.querySelector(`[rel=${followed}]`);
  followed = null;
  (button ?? (isCase ? target : document.querySelector(".row:target")))?.focus({ preventScroll: true });
  const chosen = rounds[round?.dataset.round];
  controls.hidden = !chosen;
  currentRound = chosen && round;
  if (isCase) linkNeighbours(target);
  if (!chosen) return;
  round.querySelector(".slot").prepend(controls);
  const [panes, rows] = [".pane", ".timeline-row"].map((selector) => round.querySelectorAll(selector));
  lanes = chosen.lanes.map((keyframes, lane) => ({ keyframes, pane: panes[lane], row: rows[lane] }));
  scrub.max = length = chosen.length;
  pause(length);
}

// Previous and Next skip the cases that the filter hides.
function linkNeighbours(round) {
  const filter = filters.find((each) => each.checked)?.value ?? "all";
  const numbers = [...document.querySelectorAll(filter === "all" ? "a.row" : `a.row.${filter}`)].map((row) => Number(row.id.slice(4)));
  const here = Number(round.dataset.round);
  const neighbours = { prev: numbers.findLast((each) => each < here), next: numbers.find((each) => each > here) };
  for (const link of round.querySelectorAll("nav [rel]")) {
    const number = neighbours[link.rel];
    link.removeAttribute(number ? "aria-disabled" : "href");
    link.setAttribute(...(number ? ["href", `#round-${number}`] : ["aria-disabled", "true"]));
  }
  const noun = numbers.includes(here) && { failing: "failure", split: "disagreement" }[filter];
  round.querySelector(".among").textContent = noun ? `· ${noun} ${numbers.indexOf(here) + 1} of ${numbers.length}` : "";
}

// A reload keeps the state of its entry in the history. Browsers differ on whether and when they restore a form.
function rememberFilter() {
  history.replaceState({ filter: filters.find((each) => each.checked)?.value }, "");
}

function controlsInSight() {
  const { top, bottom } = controls.closest(".timeline")?.getBoundingClientRect() ?? {};
  return !controls.hidden && bottom > 0 && top < innerHeight;
}

function drag(event) {
  if (draggedFrom === null) return;
  const { left, width } = currentRound.querySelector(".course").getBoundingClientRect();
  pause(((event.clientX - left) / width) * length);
}

play.addEventListener("click", toggle);
// The browser may round the bar's far end to just short of the finish.
scrub.addEventListener("input", () => pause(length - scrub.value < 1e-6 ? length : Number(scrub.value)));
addEventListener("pointerdown", (event) => {
  if (event.button || !currentRound || !event.target.closest(".course, .axis")) return;
  draggedFrom = position;
  drag(event);
});
addEventListener("pointermove", drag);
addEventListener("pointerup", () => (draggedFrom = null));
// A finger that turns out to be scrolling the page leaves the replay where it was.
addEventListener("pointercancel", () => {
  if (draggedFrom !== null) pause(draggedFrom);
  draggedFrom = null;
});
addEventListener("click", (event) => {
  const link = event.target.closest("nav [rel][href]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  // The page stays where it is, so that the button is still under the finger.
  const top = scrollY;
  event.preventDefault();
  followed = link.rel;
  location.hash = link.hash;
  scrollTo({ top });
});
addEventListener("keydown", (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key === "Escape") return document.querySelector(".round:target .close")?.click();
  // These have a use of their own for the keys.
  if (event.target.matches("select, audio, .scrolls") || !controlsInSight()) return;
  const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (direction) pause(position + direction * ARROW_STEP_S);
  else if (event.key === " " && !event.target.matches("button, summary, .final")) toggle();
  else return;
  event.preventDefault();
});
for (const each of filters) each.addEventListener("change", rememberFilter);
addEventListener("hashchange", () => {
  openRound();
  rememberFilter();
});
// :target is not set until the page has loaded.
addEventListener("load", () => {
  for (const each of filters) each.checked = each.value === (history.state?.filter ?? "all");
  openRound();
});
