// Plays the keyframes of the round that is open. Every figure is precomputed, and a keyframe's text is only
// ever assigned to textContent. The only HTML that is parsed here is the page's own, already escaped.
"use strict";

const rounds = JSON.parse(document.getElementById("keyframes").textContent);
const [play, scrub, clock, speed] = ["play", "scrub", "clock", "speed"].map((id) => document.getElementById(id));
const controls = document.querySelector(".controls");
const ARROW_STEP_S = 0.1;
let currentRound, lanes, length, position;
let lastFrameAt = null;
let frameRequest = 0;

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
  const main = document.querySelector("main");
  main.inert = isCase;
  (isCase ? target : document.querySelector(".row:target"))?.focus({ preventScroll: true });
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
  const filter = document.querySelector("[name=filter]:checked")?.value ?? "all";
  for (const [rel, sibling] of [["prev", "previousElementSibling"], ["next", "nextElementSibling"]]) {
    let row = document.getElementById(`row-${round.dataset.round}`);
    do row = row[sibling];
    while (row && !row.matches(filter === "all" ? "a" : `.${filter}`));
    const link = round.querySelector(`[rel=${rel}]`);
    if (link) Object.assign(link, { hidden: !row, href: row?.hash ?? link.hash });
  }
}

function controlsInSight() {
  const { top, bottom } = controls.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

play.addEventListener("click", toggle);
addEventListener("hashchange", openRound);
// The browser may round the bar's far end to just short of the finish.
scrub.addEventListener("input", () => pause(length - scrub.value < 1e-6 ? length : Number(scrub.value)));
document.addEventListener("keydown", (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key === "Escape") return document.querySelector(".round:target .close")?.click();
  if (![document.body, scrub, currentRound].includes(event.target) || !controlsInSight()) return;
  const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (direction) pause(position + direction * ARROW_STEP_S);
  else if (event.key === " ") toggle();
  else return;
  event.preventDefault();
});
// :target is not set until the page has loaded.
addEventListener("load", openRound);
