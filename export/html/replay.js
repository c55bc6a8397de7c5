// Plays the keyframes embedded in the page. Every figure is precomputed, and text is only ever assigned to
// textContent, never parsed as HTML.
"use strict";

const rounds = JSON.parse(document.getElementById("keyframes").textContent);
const [play, scrub, clock, roundSelect, speed] = ["play", "scrub", "clock", "round", "speed"].map((id) =>
  document.getElementById(id),
);
const ARROW_STEP_S = 0.1;
let currentRound, lanes, length, position;
let lastFrameAt = null;
let frameRequest = 0;

function showLane(lane) {
  const index = lane.keyframes.findLastIndex(([at]) => at <= position);
  if (index === lane.shown) return;
  lane.shown = index;
  const [, status, figures] = lane.keyframes[index];
  const finished = index === lane.keyframes.length - 1;
  for (const element of [lane.pane, lane.row]) element.classList.toggle("finished", finished);
  lane.pane.dataset.status = status;
  lane.pane.querySelector(".status").textContent = status;
  lane.pane.querySelectorAll("dd").forEach((cell, column) => (cell.textContent = figures[column]));
  const stream = lane.pane.querySelector(".stream");
  if (!stream) return;
  const arrived = lane.keyframes.slice(0, index + 1);
  stream.querySelector(".reasoning").textContent = arrived.map(([, , , reasoning]) => reasoning).join("");
  stream.querySelector(".answer").textContent = arrived.map(([, , , , answer]) => answer).join("");
  if (lastFrameAt !== null || position < length) stream.scrollTop = stream.scrollHeight;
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

function openRound() {
  for (const round of document.querySelectorAll(".round")) {
    round.hidden = round.dataset.round !== roundSelect.value;
    if (!round.hidden) currentRound = round;
  }
  const [panes, rows] = [".pane", ".timeline-row"].map((selector) => currentRound.querySelectorAll(selector));
  const chosen = rounds[roundSelect.value];
  lanes = chosen.lanes.map((keyframes, lane) => ({ keyframes, pane: panes[lane], row: rows[lane] }));
  scrub.max = length = chosen.length;
  pause(length);
}

play.addEventListener("click", toggle);
roundSelect.addEventListener("change", openRound);
// The browser may round the bar's far end to just short of the finish.
scrub.addEventListener("input", () => pause(length - scrub.value < 1e-6 ? length : Number(scrub.value)));
document.addEventListener("keydown", (event) => {
  if (event.target !== document.body && event.target !== scrub) return;
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (direction) pause(position + direction * ARROW_STEP_S);
  else if (event.key === " ") toggle();
  else return;
  event.preventDefault();
});
document.querySelector(".controls").hidden = false;
openRound();
