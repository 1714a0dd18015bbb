// The match viewer. What players and models wrote enters the page only as text nodes.
"use strict";

const byId = (id) => document.getElementById(id);
const run = JSON.parse(byId("run").textContent);
const SEATS = [0, 1];
const SEAT_COLOURS = ["#1b2028", "#b0508a"];
const DILEMMA_COLOURS = ["#8fc1e1", "#e58a45"];
const THROW_COLOURS = ["#8fc1e1", "#f0c566", "#d5dae0"];
const MARKS = {
  slip: { sign: "◆", symbol: "diamond", key: "slip: noise changed the move" },
  blunder: { sign: "✕", symbol: "x", key: "blunder" },
  fallback: { sign: "□", symbol: "square-open", key: "fallback: the player gave no valid move" },
};
const shown = { arm: 0, match: null, totals: null, round: 0, drawn: false, promptOpen: false };

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children.flat().filter(Boolean));
  return made;
}

const text = (numbers) => numbers.map((number) => run.lines[number]).join("\n");
const numberFormat = new Intl.NumberFormat("en", { maximumFractionDigits: 3 });
const format = (value) => numberFormat.format(value + 0).replace("-", "−");
const nameOf = (seat) => run.players[shown.match.players[seat]];
const rules = () => run.arms[shown.match.arm];
const length = () => shown.match.moves[0].length;
const settled = () => SEATS.some((seat) => shown.match.raw[seat] !== shown.match.scores[seat]);
const moveName = (move) => (rules().board && move < 9 ? `cell ${move}` : rules().actions[move]);
const phaseName = (phase) => phase.replace(/^chat-(\d+)$/, (_, turn) => `The call for chat message ${+turn + 1}`);
const inRound = (items, seat) => items.filter((item) => item.round === shown.round && item.seat === seat);

function markedRounds(kind, seat) {
  const { slips, verdicts, decisions } = shown.match;
  if (kind === "slip") return slips[seat];
  if (kind === "blunder") return (verdicts[seat]?.costly ?? []).filter((move) => move[3]).map((move) => move[0]);
  return decisions.filter((made) => made.seat === seat && made.fallback).map((made) => made.round);
}

// No legal move ends a board game in its maker's defeat.
const forfeited = ({ arm, moves, winner }) => run.arms[arm].board && winner === moves[0].length % 2;

// Choosing a match

function fillPlayers(arm) {
  shown.arm = arm;
  const present = new Set(run.matches.filter((match) => match.arm === arm).flatMap((match) => match.players));
  const players = run.arms[arm].ranked.filter((player) => present.has(player));
  byId("player").replaceChildren(...players.map((player) => new Option(run.players[player], player)));
  byId("viewer").hidden = !players.length;
}

function matchesOf(player) {
  const place = (match) => run.arms[shown.arm].ranked.indexOf(match.players[1 - match.players.indexOf(player)]);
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
    const { id, players, scores, repetition } = each;
    const seat = players.indexOf(player);
    const result = `${format(scores[seat])} to ${format(scores[1 - seat])}${forfeited(each) ? " by forfeit" : ""}`;
    return new Option(`against ${run.players[players[1 - seat]]}: ${result} (repetition ${repetition})`, id);
  });
  byId("match").replaceChildren(...options);
  byId("match").value = match.id;
  shown.match = match;
  shown.totals = SEATS.map((seat) => {
    let total = 0;
    const earned = (move, round) => (total += rules().payoffs[move][match.moves[1 - seat][round]]);
    return [0, ...[...match.moves[seat]].map(earned)];
  });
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
  const { id, scores, raw, winner, seed, aliases } = shown.match;
  const seats = SEATS.map((seat) => {
    const alias = rules().board ? "XO"[seat] : aliases[seat];
    const role = alias !== nameOf(seat) && element("small", "", `playing as ${alias}`);
    const before = raw[seat] !== scores[seat] && element("small", "", ` after the settlement, from ${format(raw[seat])}`);
    const total = element("div", "total", format(scores[seat]), before, role);
    return element("div", `seat-${seat}`, element("div", "name", nameOf(seat)), total);
  });
  byId("scoreboard").replaceChildren(...seats);
  const result = winner === null ? "A draw" : `${nameOf(winner)} won${forfeited(shown.match) ? " by forfeit" : ""}`;
  const direction = rules().lowerIsBetter ? " Lower is better." : "";
  byId("outcome").textContent = `${result}.${direction} Match ${id}${seed ? `, seed ${seed}` : ""}.`;
}

function showKey() {
  const colours = rules().dilemma ? DILEMMA_COLOURS : THROW_COLOURS;
  const moves = (rules().board ? [] : rules().actions).map((name, move) => {
    const swatch = element("b", "", "■");
    swatch.style.color = colours[move];
    return element("span", "", swatch, name);
  });
  const marks = Object.entries(MARKS)
    .filter(([kind]) => SEATS.some((seat) => markedRounds(kind, seat).length))
    .map(([, { sign, key }]) => element("span", "", element("b", "", sign), key));
  const unjudged = SEATS.filter((seat) => !shown.match.verdicts[seat]).map(nameOf);
  const remark = unjudged.length === 2 ? "Moves were" : `The moves of ${unjudged[0]} were`;
  byId("key").replaceChildren(...moves, ...marks, unjudged.length ? `${remark} not checked for blunders.` : "");
}

function courseTraces(step) {
  const rounds = shown.totals[0].map((_, round) => round);
  const colours = rules().dilemma ? DILEMMA_COLOURS : THROW_COLOURS;
  const lines = SEATS.flatMap((seat) => {
    const totals = shown.totals[seat];
    const line = { color: SEAT_COLOURS[seat], width: seat ? 2 : 3 };
    const ending = { x: [length(), length() + step], y: [totals.at(-1), shown.match.scores[seat]] };
    const marks = Object.entries(MARKS).map(([kind, { symbol }]) => {
      const x = markedRounds(kind, seat).map((round) => round + 1);
      const marker = { symbol, color: line.color, size: kind === "fallback" ? 14 : 10 };
      return { x, y: x.map((round) => totals[round]), mode: "markers", marker, name: kind, hoverinfo: "skip" };
    });
    const hovertemplate = "%{y:,~f}<extra></extra>";
    const settlement = { ...ending, name: "settlement", line: { ...line, dash: "dot" }, marker: { size: [0, 9] }, hoverinfo: "none" };
    return [{ x: rounds, y: totals, mode: "lines", line, hovertemplate }, ...(settled() ? [settlement] : []), ...marks];
  });
  const moves = shown.match.moves.map((seat) => [...seat].map(Number));
  const roomy = length() <= (narrowScreen.matches ? 16 : 50);
  const strip = {
    type: "heatmap", yaxis: "y2", x0: 1, dx: 1, z: moves, zmin: 0, zmax: colours.length - 1,
    colorscale: colours.map((colour, move) => [move / (colours.length - 1), colour]),
    text: moves.map((seat) => seat.map((move) => rules().symbols[move])),
    texttemplate: roomy ? "%{text}" : "", textfont: { color: "#1b2028", size: 11 },
    xgap: roomy ? 2 : 0, ygap: 2, showscale: false, hoverinfo: "none",
  };
  return [...lines, strip];
}

function showCourse() {
  const course = byId("course");
  course.hidden = rules().board;
  if (rules().board || !shown.drawn) return;
  const step = settled() ? Math.max(1, length() / 12) : 0;
  const at = shown.round < length() ? shown.round + 1 : length() + step;
  const interval = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000].find((each) => length() / each <= 10);
  const layout = {
    template: JSON.parse(byId("chart-template").textContent),
    height: 340, showlegend: false, dragmode: false, hovermode: "x", margin: { t: 24 },
    xaxis: {
      title: { text: "Round" }, anchor: "y2", showgrid: false, zeroline: false, range: [0, (length() + step) * 1.01 + 0.5],
      tickvals: Array.from({ length: Math.floor(length() / interval) }, (_, tick) => (tick + 1) * interval),
    },
    yaxis: { title: { text: rules().lowerIsBetter ? "Total (lower is better)" : "Total score" }, domain: [0.2, 1] },
    yaxis2: {
      domain: [0, 0.16], range: [1.5, -0.5], showgrid: false, zeroline: false, ticks: "", tickvals: SEATS,
      ticktext: SEAT_COLOURS.map((colour) => `<span style="color:${colour}">▬</span> `),
    },
    shapes: [{ type: "line", x0: at, x1: at, yref: "paper", y0: 0.17, y1: 1, line: { color: "#0072b2", width: 1.5 } }],
    annotations: settled() ? [{ text: "settlement", x: length() + step, xanchor: "right", yref: "paper", y: 1, yanchor: "bottom", showarrow: false }] : [],
  };
  const first = !course.data;
  Plotly.react(course, courseTraces(step), layout, { ...chartConfig, displayModeBar: false });
  if (first) course.on("plotly_click", ({ points: [point] }) => stepTo(Math.round(point.x) - 1));
}

function showBoards() {
  const cells = Array(9).fill(null);
  const turns = rules().board ? [...shown.match.moves[0]] : [];
  const boards = turns.map((_, round) => {
    const seat = round % 2;
    const cell = +shown.match.moves[seat][round];
    const legal = cells[cell] === null && shown.match.moves[1 - seat][round] === "9";
    if (legal) cells[cell] = seat;
    const squares = cells.map((owner, index) =>
      owner === null
        ? element("span", "", round === shown.round && String(index))
        : element("span", `seat-${owner}${legal && index === cell ? " latest" : ""}`, "XO"[owner]),
    );
    const marks = Object.keys(MARKS).filter((kind) => markedRounds(kind, seat).includes(round));
    const caption = [`Move ${round + 1}`, ...marks.map((kind) => MARKS[kind].sign), legal ? "" : "forfeit"].join(" ");
    const button = element("button", "", element("span", "board", squares), caption);
    button.setAttribute("aria-pressed", round === shown.round);
    button.addEventListener("click", () => stepTo(round));
    return button;
  });
  byId("boards").replaceChildren(...boards);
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
  const best = `${verdict.yardstick === "minimax" ? "Perfect play" : "The best response"} was ${better.map(moveName).join(" or ")}`;
  const loss = thrown ? `This threw away a sure ${thrown}` : `This cost ${format(cost)} in ${verdict.unit || "value, where a win is 1"}`;
  return element("p", "note", blunder && element("span", "flag", "✕ blunder"), ` ${best}. ${loss}.`);
}

function seatPanel(seat) {
  const { match, round, totals } = shown;
  const panel = (...parts) => element("div", `seat-${seat}`, element("div", "name", nameOf(seat)), ...parts);
  if (round === length()) {
    return panel(element("p", "", `The settlement takes ${format(match.raw[seat])} to ${format(match.scores[seat])}.`));
  }
  const move = +match.moves[seat][round];
  const [made] = inRound(match.decisions, seat);
  const earned = `: ${format(rules().payoffs[move][match.moves[1 - seat][round]])} this round, ${format(totals[seat][round + 1])} so far`;
  const flagged = (flag, remark) => element("p", "note", element("span", "flag", flag), ` ${remark}`);
  const calls = inRound(match.calls, seat).sort((a, b) => (b.phase === "move") - (a.phase === "move"));
  const replies = calls.flatMap((call) => {
    const repeated = made && text(made.reasoning).includes(text(call.thinking));
    const parts = callDetails(call, call.attempt ? `Reply to re-ask ${call.attempt}` : "Reply", !repeated);
    return call.phase === "move" ? parts : element("details", "", element("summary", "", phaseName(call.phase)), parts);
  });
  const illegal = forfeited(match) && round === length() - 1 && seat !== match.winner;
  return panel(
    element("p", "", element("b", "", move === 9 ? "waits" : moveName(move)), !rules().board && earned),
    illegal && flagged("forfeit", move === 9 ? "It had to move." : "That cell was taken."),
    match.slips[seat].includes(round) && flagged("◆ slip", `It meant to ${moveName(1 - move)}.`),
    made?.fallback && flagged("□ fallback", "It gave no valid reply, so this move was made in its place."),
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
  const unit = rules().board ? "Move" : "Round";
  byId("round-name").value = shown.round < length() ? `${unit} ${shown.round + 1} of ${length()}` : "Settlement";
  const chat = shown.match.chat.filter((said) => said.round === shown.round);
  byId("chat").replaceChildren(
    ...(chat.length ? [element("h4", "", "Said before this round")] : []),
    ...chat.map((said) => element("p", `said seat-${said.seat}`, element("span", "name", nameOf(said.seat)), text(said.text))),
  );
  byId("moves").replaceChildren(...SEATS.map(seatPanel));
  showCourse();
  showBoards();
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
    const [player, opponent] = detail.map((place) => run.arms[shown.arm].ranked[place]);
    jumpTo(matchesOf(player).find(({ players }) => players[1 - players.indexOf(player)] === opponent), player, 0);
  });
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
