// The match viewer. What players and models wrote enters the page only as text nodes.
"use strict";

const byId = (id) => document.getElementById(id);
const run = JSON.parse(byId("run").textContent);
// Moves are packed a character each, counted from "0".
for (const match of run.matches) match.moves = match.moves.map((packed) => [...packed].map((move) => move.charCodeAt() - 48));
const SEATS = [0, 1];
const MARKS = {
  slip: { sign: "◆", symbol: "diamond", key: "slip: noise changed the move" },
  blunder: { sign: "✕", symbol: "x", key: "blunder" },
  fallback: { sign: "□", symbol: "square-open", key: run.imported ? "time-out" : "fallback: the player gave no valid move" },
};
const shown = { arm: 0, match: null, totals: null, unplayed: null, round: 0, drawn: false, promptOpen: false };

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children.flat().filter(Boolean));
  return made;
}

const text = (numbers) => numbers.map((number) => run.lines[number]).join("\n");
const numberFormat = new Intl.NumberFormat("en", { maximumFractionDigits: 3, maximumSignificantDigits: 3, roundingPriority: "morePrecision" });
const format = (value) => numberFormat.format(+value.toFixed(9) + 0).replace("-", "−");
const nameOf = (seat) => run.players[shown.match.players[seat]];
const rules = () => run.arms[shown.match.arm];
const length = () => shown.match.moves[0].length;
const settled = () => SEATS.some((seat) => shown.match.raw[seat] !== shown.match.scores[seat]);
const phaseName = (phase) => phase.replace(/^chat-(\d+)$/, (_, turn) => `The call for chat message ${+turn + 1}`);
const inRound = (items, seat) => items.filter((item) => item.round === shown.round && item.seat === seat);

function moveName(seat, move) {
  const name = rules().actions[seat][move];
  return rules().turns?.columns && /^\d+$/.test(name) ? `cell ${name}` : name;
}

function markedRounds(kind, seat) {
  const { slips, verdicts, decisions } = shown.match;
  if (kind === "slip") return slips[seat].map(([round]) => round);
  if (kind === "blunder") return (verdicts[seat]?.costly ?? []).filter((move) => move[3]).map((move) => move[0]);
  return decisions.filter((made) => made.seat === seat && made.fallback).map((made) => made.round);
}

// Choosing a match

function fillPlayers(arm) {
  shown.arm = arm;
  const present = new Set(run.matches.filter((match) => match.arm === arm).flatMap((match) => match.players));
  const players = run.arms[arm].ranked.filter((player) => present.has(player));
  byId("player").replaceChildren(...players.map((player) => new Option(run.players[player], player)));
  byId("viewer").hidden = !players.length;
}

function matchesOf(player) {
  const place = (match) => run.arms[shown.arm].opponents.indexOf(match.players[1 - match.players.indexOf(player)]);
  return run.matches
    .filter((match) => match.arm === shown.arm && match.players.includes(player))
    .sort((first, second) => place(first) - place(second) || first.id - second.id);
}

function openMatch(match, player = match.players[0], round = 0) {
  fillPlayers(match.arm);
  showArm(match.arm);
  byId("no-match").hidden = true;
  byId("player").value = player;
  const options = matchesOf(player).map((each) => {
    const { id, players, scores, repetition, forfeiter } = each;
    const seat = players.indexOf(player);
    const result = `${format(scores[seat])} to ${format(scores[1 - seat])}${forfeiter === null ? "" : " by forfeit"}`;
    const side = run.arms[match.arm].sides ? `playing ${run.arms[match.arm].sides[seat]}, ` : "";
    return new Option(`against ${run.players[players[1 - seat]]}: ${result} (${side}repetition ${repetition})`, id);
  });
  byId("match").replaceChildren(...options);
  byId("match").value = match.id;
  shown.match = match;
  shown.unplayed = SEATS.map((seat) => new Set(run.timeOutsGoUnplayed ? markedRounds("fallback", seat) : []));
  shown.totals = rules().table && SEATS.map(runningTotals);
  byId("round").max = length() + settled();
  showScoreboard();
  showKey();
  showRound(round);
}

function openArm(arm) {
  const first = run.matches.find((match) => match.arm === arm && match.players[0] !== match.players[1]);
  const match = first ?? run.matches.find((each) => each.arm === arm);
  if (match) openMatch(match, match.players[match.calls[0]?.seat ?? 0]);
  else fillPlayers(arm);
}

// The match as a whole

function showScoreboard() {
  const { id, scores, raw, winner, seed, aliases, forfeiter } = shown.match;
  const seats = SEATS.map((seat) => {
    const parts = [rules().sides?.[seat], aliases[seat] !== nameOf(seat) && `as ${aliases[seat]}`].filter(Boolean);
    const role = parts.length && element("small", "", `playing ${parts.join(" ")}`);
    const before = raw[seat] !== scores[seat] && element("small", "", ` after the settlement, from ${format(raw[seat])}`);
    const total = element("div", "total", format(scores[seat]), before, role);
    return element("div", `seat-${seat}`, element("div", "name", nameOf(seat)), total);
  });
  byId("scoreboard").replaceChildren(...seats);
  const result = winner === null ? "A draw" : `${nameOf(winner)} won${forfeiter === null ? "" : " by forfeit"}`;
  const direction = rules().lowerIsBetter ? " Lower is better." : "";
  const unplayed = shown.totals && shown.unplayed.some((rounds) => rounds.size) ? unplayedRemark() : "";
  byId("outcome").textContent = `${result}.${direction} Match ${id}${seed ? `, seed ${seed}` : ""}.${unplayed}`;
}

function showKey() {
  const moves = rules().table ? moveKey() : turnKey();
  const marks = Object.entries(MARKS)
    .filter(([kind]) => SEATS.some((seat) => markedRounds(kind, seat).length))
    .map(([, { sign, key }]) => element("span", "", element("b", "", sign), key));
  const unjudged = SEATS.filter((seat) => !shown.match.verdicts[seat]).map(nameOf);
  const remark = unjudged.length === 2 ? "Moves were" : `The moves of ${unjudged[0]} were`;
  byId("key").replaceChildren(...moves, ...marks, unjudged.length ? `${remark} not checked for blunders.` : "");
}

// One round

function passage(title, numbers, className = "") {
  return numbers.length ? [element("h4", "", title), element("pre", className, text(numbers))] : [];
}

function callDetails(call, title, withThinking) {
  const messages = call.prompt.flatMap(([role, content]) => passage(role, content));
  const prompt = element("details", "", element("summary", "", "Prompt"), messages);
  prompt.open = shown.promptOpen;
  prompt.addEventListener("toggle", () => (shown.promptOpen = prompt.open));
  return [
    ...(withThinking ? passage("Thinking", call.thinking, "reasoning") : []),
    element("h4", "", title + (call.cutOff ? " (cut off by the token limit)" : "")),
    element("pre", "", text(call.reply) || "(empty)"),
    ...passage("The model's odds on the allowed answers", call.odds),
    prompt,
  ];
}

function judgement(seat) {
  const verdict = shown.match.verdicts[seat];
  const [, cost, better, blunder, thrown] = verdict?.costly.find((move) => move[0] === shown.round) ?? [];
  if (!cost) return null;
  const best = `${verdict.yardstick === "minimax" ? "Perfect play" : "The best response"} was ${better.map((move) => moveName(seat, move)).join(" or ")}`;
  const loss = thrown ? `This threw away a sure ${thrown}` : `This cost ${format(cost)} in ${verdict.unit || "value, where a win is 1"}`;
  return element("p", "note", blunder && element("span", "flag", "✕ blunder"), ` ${best}. ${loss}.`);
}

function seatPanel(seat) {
  const { match, round, totals } = shown;
  const panel = (...parts) => element("div", `seat-${seat}`, element("div", "name", nameOf(seat)), ...parts);
  if (round === length()) {
    return panel(element("p", "", `The settlement takes ${format(match.raw[seat])} to ${format(match.scores[seat])}.`));
  }
  const move = match.moves[seat][round];
  const [made] = inRound(match.decisions, seat);
  const earned = totals && !isUnplayed(round) && `: ${format(payoff(seat, round))} this round, ${format(totals[seat][round + 1])} so far`;
  const slip = match.slips[seat].find(([slipped]) => slipped === round);
  const flagged = (flag, remark) => element("p", "note", element("span", "flag", flag), ` ${remark}`);
  const calls = inRound(match.calls, seat).sort((a, b) => (b.phase === "move") - (a.phase === "move"));
  const replies = calls.flatMap((call) => {
    const repeated = made && text(made.reasoning).includes(text(call.thinking));
    const parts = callDetails(call, call.attempt ? `Reply to re-ask ${call.attempt}` : "Reply", !repeated);
    return call.phase === "move" ? parts : element("details", "", element("summary", "", phaseName(call.phase)), parts);
  });
  if (shown.unplayed[seat].has(round)) {
    return panel(flagged("□ time-out", "It made no move."), passage("Reasoning", made.reasoning, "reasoning"));
  }
  const [flag, cause] = run.imported ? ["time-out", "It timed out"] : ["fallback", "It gave no valid reply"];
  return panel(
    move === rules().turns?.pass ? element("p", "", "Waits") : element("p", "", "Plays ", element("b", "", moveName(seat, move)), earned),
    seat === match.forfeiter && forfeitsAt(round) && flagged("forfeit", forfeitReason(seat)),
    slip && flagged("◆ slip", `It meant to play ${moveName(seat, slip[1])}.`),
    made?.fallback && flagged(`□ ${flag}`, `${cause}, so this move was made in its place.`),
    judgement(seat),
    made?.problems.length && element("p", "note", `Invalid replies: ${made.problems.join(", ").replaceAll("_", " ")}.`),
    made?.trust != null && element("p", "note", `Its trust in the opponent: ${made.trust} of 10.`),
    passage("Reasoning", made?.reasoning ?? [], "reasoning"),
    replies,
  );
}

function showRound(round) {
  const last = length() + settled() - 1;
  shown.round = Math.max(0, Math.min(last, round));
  byId("round").value = shown.round + 1;
  byId("previous").disabled = shown.round === 0;
  byId("next").disabled = shown.round === last;
  const unit = rules().turns ? "Move" : "Round";
  byId("round-name").value = shown.round < length() ? `${unit} ${shown.round + 1} of ${length()}` : "Settlement";
  const chat = shown.match.chat.filter((said) => said.round === shown.round);
  byId("chat").replaceChildren(
    ...(chat.length ? [element("h4", "", "Said before this round")] : []),
    ...chat.map((said) => element("p", `said seat-${said.seat}`, element("span", "name", nameOf(said.seat)), text(said.text))),
  );
  byId("moves").replaceChildren(...SEATS.map(seatPanel));
  showCourse();
  showTurns();
}

// The address names the match and the round, so that a reader can point others to them.

function stepTo(round) {
  showRound(round);
  if (location.protocol !== "about:") history.replaceState(null, "", `#match=${shown.match.id}&round=${shown.round + 1}`);
}

function followAddress() {
  const wanted = new URLSearchParams(location.hash.slice(1));
  if (!wanted.has("match")) return;
  const match = run.matches.find((each) => each.id === +wanted.get("match"));
  jumpTo(match, match?.players[0], (parseInt(wanted.get("round")) || 1) - 1);
}

function jumpTo(match, player, round) {
  if (match) openMatch(match, player, round);
  else byId("no-match").hidden = false;
  byId("matches").scrollIntoView();
}

function startMatches() {
  const choose = (match) => {
    openMatch(match, +byId("player").value);
    stepTo(0);
  };
  byId("player").addEventListener("change", ({ target }) => choose(matchesOf(+target.value)[0]));
  byId("match").addEventListener("change", ({ target }) => choose(run.matches.find((match) => match.id === +target.value)));
  byId("round").addEventListener("input", ({ target }) => showRound(target.value - 1));
  byId("round").addEventListener("change", () => stepTo(shown.round));
  byId("previous").addEventListener("click", () => stepTo(shown.round - 1));
  byId("next").addEventListener("click", () => stepTo(shown.round + 1));
  document.addEventListener("arm", ({ detail }) => openArm(detail));
  document.addEventListener("pairing", ({ detail }) => {
    const { ranked, opponents } = run.arms[shown.arm];
    const [player, opponent] = [ranked[detail[0]], opponents[detail[1]]];
    jumpTo(matchesOf(player).find(({ players }) => players[1 - players.indexOf(player)] === opponent), player, 0);
  });
  narrowScreen.addEventListener("change", () => shown.match && showCourse());
  addEventListener("hashchange", followAddress);
  openArm(0);
  showArm(0);
  followAddress();
  whenNear(byId("matches"), () => {
    shown.drawn = true;
    if (shown.match) showCourse();
  });
}

function startQuestions() {
  const groups = new Map();
  run.questions.forEach(({ player, title }, index) => {
    if (!groups.has(player)) groups.set(player, Object.assign(element("optgroup", ""), { label: player }));
    groups.get(player).append(new Option(title, index));
  });
  byId("question").append(...groups.values());
  const show = () => {
    const question = run.questions[byId("question").value];
    byId("answer").replaceChildren(element("div", "name", question.player), ...callDetails(question, "Reply", true));
  };
  byId("question").addEventListener("change", show);
  show();
}

if (run.arms.length) startMatches();
if (run.questions.length) startQuestions();
