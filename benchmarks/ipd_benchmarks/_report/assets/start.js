// The order matters: a match decides the condition, and the condition what the other parts show.
"use strict";

startCharts();
startDownloads();
if (run.arms.length) startViewer();
startConditions();
if (run.questions.length) startQuestions();
document.querySelectorAll(".lookup").forEach(startLookup);
document.querySelectorAll(".matrix").forEach(startMatrix);
document.querySelectorAll(".lattice").forEach(startLattice);
startFolds();
startAddress();
