// The threshold slider. `counts[class][strategy]` has the hits and false alarms at each stop.
const byId = (id) => document.getElementById(id);
const counts = JSON.parse(byId("counts").textContent);
const [slider, classChoice, strategyChoice] = ["slider", "class", "strategy"].map(byId);
const chosen = () => counts[classChoice.selectedIndex][strategyChoice.selectedIndex];
const rate = (part, whole) => (whole ? (part / whole).toFixed(2) : "–");

function update() {
  const { hits, falseAlarms, positives, negatives, tuned } = chosen();
  const stop = Math.round(slider.value * (hits.length - 1));
  const [caught, alarms] = [hits[stop], falseAlarms[stop]];
  const flagged = caught + alarms;
  const shown = {
    level: Number(slider.value).toFixed(3),
    caught,
    missed: positives - caught,
    "false-alarms": alarms,
    cleared: negatives - alarms,
    precision: rate(caught, flagged),
    recall: rate(caught, positives),
    f1: rate(2 * caught, positives + flagged),
    flagged: `${((100 * flagged) / (positives + negatives)).toFixed(1)}%`,
  };
  for (const [id, value] of Object.entries(shown)) {
    byId(id).textContent = value.toLocaleString("en");
  }
  byId("to-tuned").hidden = tuned === null;
  mark(".on-pr", caught / positives, caught / flagged);
  mark(".on-roc", alarms / negatives, caught / positives);
}

function mark(selector, x, y) {
  for (const ring of document.querySelectorAll(selector)) {
    const defined = Number.isFinite(x + y);
    ring.style.visibility = defined ? "visible" : "hidden";
    ring.style.color = `var(--series-${strategyChoice.selectedIndex})`;
    if (defined) {
      ring.setAttribute("cx", `${100 * x}%`);
      ring.setAttribute("cy", `${100 * (1 - y)}%`);
    }
  }
}

function moveTo(threshold) {
  slider.value = threshold;
  update();
}

function choose() {
  document.querySelectorAll(".view").forEach((view, index) => {
    view.hidden = index !== classChoice.selectedIndex;
  });
  for (const label of document.querySelectorAll(".label")) {
    label.textContent = classChoice.value;
  }
  const { tuned, positives, negatives } = chosen();
  moveTo(tuned ?? positives / (positives + negatives));
}

slider.addEventListener("input", update);
classChoice.addEventListener("change", choose);
strategyChoice.addEventListener("change", choose);
byId("to-tuned").addEventListener("click", () => moveTo(chosen().tuned));
byId("to-half").addEventListener("click", () => moveTo(0.5));
choose();
