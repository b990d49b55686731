const dataAfter = (element) => JSON.parse(element.nextElementSibling.textContent);

function draw(figure) {
  const plot = figure.querySelector(".plot"), picker = figure.querySelector("select");
  const { data, layout, choices } = dataAfter(plot);
  const show = () => Plotly.react(plot, [...data, ...(picker ? choices[picker.selectedIndex] : [])],
                                  structuredClone(layout), { displayModeBar: false });
  picker?.addEventListener("change", show);
  show();
}

// Nothing may scroll sideways, since paper cannot.
function fit() {
  for (const table of document.querySelectorAll(".table table")) {
    table.className = "";
    for (const style of ["small", "cards"]) {
      if (table.offsetWidth > table.closest("section").clientWidth) table.classList.add(style);
    }
  }
  for (const plot of document.querySelectorAll(".plot")) {
    if (plot.layout.width !== plot.clientWidth) Plotly.relayout(plot, { width: plot.clientWidth });
  }
}

function followThreshold(form) {
  const { value, steps, command } = dataAfter(form), inputs = form.elements;
  const rounded = (number) => (number === value ? value : +number.toPrecision(3));
  const written = (number) =>
    isNaN(number) ? "-" : number.toLocaleString("en", { maximumFractionDigits: 3 });

  function scores(rows, threshold) {
    const [, negatives, positives] = steps[rows][0];
    const [, fp, tp] = steps[rows].find(([step]) => step >= threshold), fn = positives - tp;
    const cost = fp * inputs.alarm.value + fn * inputs.miss.value;
    const rates = { precision: tp / (tp + fp), recall: tp / positives, "false-positive rate": fp / negatives };
    return { tn: negatives - fp, fp, fn, tp, cost, ...rates };
  }

  function show(threshold, isTyped) {
    let latest;
    for (const figure of form.querySelectorAll("[data-rows]")) {
      latest = scores(figure.dataset.rows, threshold);
      for (const cell of figure.querySelectorAll("[data-shows]")) cell.textContent = written(latest[cell.dataset.shows]);
    }
    for (const plot of document.querySelectorAll(".plot")) {
      const at = plot.data.findIndex((trace) => trace.meta?.follows);
      const [x, y] = plot.data[at]?.meta.follows.map((name) => [[latest[name]]]) ?? [];
      if (x) Plotly.restyle(plot, { x, y }, at);
    }
    form.querySelector("pre").textContent = `${command} ${threshold}`;
    inputs.slider.value = threshold;
    if (!isTyped) inputs.value.value = threshold;
  }

  const chosen = (input) => rounded(Math.min(1, Math.max(0, input.valueAsNumber || 0)));
  form.addEventListener("input", ({ target }) =>
    target === inputs.slider ? show(chosen(target)) : show(chosen(inputs.value), true));
  form.addEventListener("submit", (event) => event.preventDefault());
  inputs.cheapest.addEventListener("click", () => {
    const costs = steps.tuning.map(([step]) => scores("tuning", step).cost);
    show(steps.tuning[costs.lastIndexOf(Math.min(...costs))][0]);
  });
  show(value);
}

document.querySelectorAll(".chart").forEach(draw);
document.querySelectorAll("#threshold").forEach(followThreshold);
fit();
addEventListener("resize", fit);
matchMedia("print").addEventListener("change", fit);
