// Plays the keyframes that came with the page. Every figure was worked out beforehand, and text is only
// ever set as text.
"use strict";

const film = JSON.parse(document.getElementById("film").textContent);
const [play, scrub, clock, roundChoice, speed] = ["play", "scrub", "clock", "round", "speed"].map((id) =>
  document.getElementById(id),
);
const ARROW_STEP_S = 0.1;
let stage, lanes, length, position;
let tickedAt = null;
let nextTick = 0;

function showLane(lane) {
  const index = lane.keyframes.findLastIndex(([at]) => at <= position);
  if (index === lane.shown) return;
  lane.shown = index;
  const [, doing, figures] = lane.keyframes[index];
  const finished = index === lane.keyframes.length - 1;
  for (const element of [lane.pane, lane.heat]) element.classList.toggle("finished", finished);
  lane.pane.dataset.doing = doing;
  lane.pane.querySelector(".doing").textContent = doing;
  lane.pane.querySelectorAll("dd").forEach((cell, column) => (cell.textContent = figures[column]));
  const stream = lane.pane.querySelector(".stream");
  if (!stream) return;
  const arrived = lane.keyframes.slice(0, index + 1);
  stream.querySelector(".reasoning").textContent = arrived.map(([, , , reasoning]) => reasoning).join("");
  stream.querySelector(".answer").textContent = arrived.map(([, , , , answer]) => answer).join("");
  if (tickedAt !== null || position < length) stream.scrollTop = stream.scrollHeight;
}

function seek(seconds) {
  position = Math.min(Math.max(seconds, 0), length);
  scrub.value = position;
  clock.value = `${position.toFixed(2)} s`;
  for (const element of [stage, scrub]) element.style.setProperty("--at", `${(100 * position) / length}%`);
  stage.classList.toggle("under-way", position < length);
  lanes.forEach(showLane);
  play.textContent = tickedAt !== null ? "Pause" : position < length ? "Play" : "Replay";
  play.classList.toggle("playing", tickedAt !== null);
}

function tick() {
  const now = performance.now();
  seek(position + ((now - tickedAt) / 1000) * speed.value);
  tickedAt = now;
  if (position < length) nextTick = requestAnimationFrame(tick);
  else pause();
}

function pause(seconds = position) {
  cancelAnimationFrame(nextTick);
  tickedAt = null;
  seek(seconds);
}

function toggle() {
  if (tickedAt !== null) return pause();
  if (position >= length) position = 0;
  tickedAt = performance.now();
  tick();
}

function openRound() {
  for (const round of document.querySelectorAll(".round")) {
    round.hidden = round.dataset.round !== roundChoice.value;
    if (!round.hidden) stage = round;
  }
  const [panes, heats] = [".pane", ".heat"].map((selector) => stage.querySelectorAll(selector));
  const chosen = film[roundChoice.value];
  lanes = chosen.lanes.map((keyframes, lane) => ({ keyframes, pane: panes[lane], heat: heats[lane] }));
  scrub.max = length = chosen.length;
  pause(length);
}

play.addEventListener("click", toggle);
roundChoice.addEventListener("change", openRound);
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
