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

document.querySelectorAll(".chart").forEach(draw);
fit();
addEventListener("resize", fit);
matchMedia("print").addEventListener("change", fit);
