// The interactive view. Labels reach the page only as text nodes, or through Bokeh's escaping.
(async () => {
  const getPart = (name) => document.getElementById(`explorer-${name}`);
  const root = document.getElementById("explorer");
  const data = JSON.parse(getPart("data").textContent);
  const bytes = Uint8Array.from(atob(data.numbers), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const { scores, cells, totals: [totals] } = await new Response(stream).json();
  const controls = Object.fromEntries([...root.querySelectorAll("[name]")].map((c) => [c.name, c]));
  const { nouns } = data;
  Bokeh.logger.set_level("warn");

  const PALETTE = root.dataset.palette.split(" ");
  const RAMP = Bokeh.Palettes.Viridis.Viridis256.map((rgba) => `#${rgba.toString(16).padStart(8, "0")}`);
  const SHAPES = { circle: "●", square: "■", triangle: "▲", diamond: "◆", inverted_triangle: "▼", star: "★" };
  const [OTHER_COLOUR, OTHER_SHAPE] = ["#b0b0b0", "hex"];
  const [MAX_LISTED_ROWS, MAX_LABELS, MAX_LISTED_VALUES] = [100, 15, 5];

  const formatNumber = (value) => (Number.isFinite(value) ? `${+value.toPrecision(4)}` : "");

  function formatValue({ levels, isDate }, value) {
    if (value === null) return "";
    if (levels) return levels[value];
    return isDate ? new Date(value * 864e5).toISOString().slice(0, 10) : `${value}`;
  }

  function createElement(tag, children, properties = {}) {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  }

  function createPlot(options) {
    const plot = Bokeh.Plotting.figure({ sizing_mode: "stretch_width", toolbar_location: "above", ...options });
    plot.toolbar.logo = null;
    for (const grid of [plot.xgrid, plot.ygrid]) grid.visible = false;
    for (const axis of [plot.xaxis, plot.yaxis]) {
      Object.assign(axis, { axis_label_text_font_style: "normal", minor_tick_line_color: null, axis_line_color: "#707070" });
    }
    return plot;
  }

  function setAxisTitles(plot, x, y) {
    // A zero-width space breaks each delimiter that would make Bokeh parse a title as TeX.
    [plot.xaxis.axis_label, plot.yaxis.axis_label] = [x, y].map((title) => title.replace(/[$\\]/g, "$&\u200b"));
  }

  function createSource(name, extra = {}) {
    const blank = name.map(() => NaN);
    return new Bokeh.ColumnDataSource({ data: { name, x: blank, y: blank, ...extra } });
  }

  const rows = createSource(data.rows, { colour: data.rows.map(() => PALETTE[0]), marker: data.rows.map(() => "circle") });
  const columns = createSource(data.columns);
  const [labels, observed, trend] = [createSource([]), createSource([]), createSource([])];
  const [x, y] = [{ field: "x" }, { field: "y" }];
  const size = Math.max(3.5, 9 * Math.max(data.rows.length / 100, 1) ** -0.2);

  const height = Math.min(520, Math.round(1.1 * innerWidth));
  const map = createPlot({ name: "map", height, match_aspect: true, tools: "box_select,lasso_select,pan,wheel_zoom,tap,reset" });
  // The wheel, and a swipe on a touch screen, must scroll the page until a tool is chosen.
  map.toolbar.active_scroll = null;
  map.toolbar.active_drag = matchMedia("(pointer: coarse)").matches ? null : map.toolbar.tools[0];
  const columnPoints = map.scatter({ x, y, source: columns, name: "columns", marker: "cross", size: data.columns.length > 300 ? 5 : 9, line_color: "#555555", nonselection_line_alpha: 0.4 });
  const rowPoints = map.scatter({ x, y, source: rows, name: "rows", size, marker: { field: "marker" }, fill_color: { field: "colour" }, fill_alpha: 0.9, nonselection_fill_alpha: 0.25, line_color: "white", line_width: 0.4 });
  map.text({ x, y, source: labels, name: "labels", text: { field: "name" }, text_font_size: "12px", text_color: "#222222", x_offset: 6, y_offset: -3 });
  for (const tool of map.toolbar.tools) if (tool instanceof Bokeh.BoxSelectTool || tool instanceof Bokeh.LassoSelectTool) tool.renderers = [rowPoints];
  map.add_tools(new Bokeh.HoverTool({ renderers: [rowPoints, columnPoints], tooltips: "@name", limit: 5, visible: false }));

  const response = createPlot({ name: "response", height: 260, tools: "", toolbar_location: null });
  const observedPoints = response.scatter({ x, y, source: observed, name: "observed", size: 0.8 * size, color: "#707070", alpha: 0.7 });
  response.line({ x, y, source: trend, color: PALETTE[0], line_width: 2 });
  response.add_tools(new Bokeh.HoverTool({ renderers: [observedPoints], tooltips: "@name", limit: 5 }));

  const getMethod = () => data.methods[controls.method.value];
  const getTitle = (control) => getMethod().axes[control.value] ?? "Rank on the axis";

  function setOptions(control, options, value) {
    control.replaceChildren(...options.map(([key, text]) => new Option(text, key)));
    control.value = value;
  }

  function formatVerdict(title, [verdict = "", description = ""]) {
    const isImplied = `${title} ${description}`.toLowerCase().includes(verdict);
    const text = [isImplied ? "" : verdict, description].filter(Boolean).join(", ");
    return text ? `${title}: ${text}` : title;
  }

  function updateMethod() {
    const { axes, verdicts, remark } = getMethod();
    const options = axes.map((title, index) => [index, formatVerdict(title, verdicts[index]?.slice(0, 1) ?? [])]);
    setOptions(controls.x, options, 0);
    setOptions(controls.y, [...options, ["rank", "Rank on the axis"]], axes.length > 1 ? 1 : "rank");
    getPart("remarks").textContent = [remark, ...data.remarks].join(" ");
    updateAxes();
  }

  function computeRanks(values) {
    const order = [...values.keys()].filter((index) => !Number.isNaN(values[index])).sort((a, b) => values[a] - values[b]);
    const ranks = values.map(() => NaN);
    order.forEach((index, rank) => (ranks[index] = (rank + 0.5) / order.length));
    return ranks;
  }

  function updateAxes() {
    const isRank = controls.y.value === "rank";
    for (const [kind, source] of Object.entries({ rows, columns })) {
      const getAxis = (control) => scores[controls.method.value][kind][control.value].map((value) => value ?? NaN);
      const x = getAxis(controls.x);
      source.data = { ...source.data, x, y: isRank ? computeRanks(x) : getAxis(controls.y) };
    }
    map.match_aspect = !isRank;
    setAxisTitles(map, getTitle(controls.x), getTitle(controls.y));
    const lines = [controls.x, controls.y].slice(0, 2 - isRank).map((control) => {
      const verdict = getMethod().verdicts[control.value] ?? ["not diagnosed"];
      return createElement("span", [formatVerdict(getTitle(control), verdict)], { className: verdict[0] });
    });
    getPart("verdicts").replaceChildren(...lines);
    const selection = [rows, columns].map((source) => [...source.selected.indices]);
    map.reset.emit(); // undoes any zoom, and clears the selection
    [rows.selected.indices, columns.selected.indices] = selection;
    updateSelection();
  }

  /** Give the most frequent levels one of `styles` each, in the order of the levels. */
  function assignStyles({ levels, values }, styles) {
    const counts = levels.map(() => 0);
    for (const value of values) if (value !== null) counts[value] += 1;
    const frequent = [...levels.keys()].sort((a, b) => counts[b] - counts[a]).slice(0, styles.length);
    return new Map(frequent.sort((a, b) => a - b).map((level, index) => [level, styles[index]]));
  }

  function createEntry(symbol, colour, text) {
    return createElement("span", [createElement("span", [symbol], { style: `color: ${colour}` }), ` ${text}`]);
  }

  /** Return the style of each row for `variable`, and append its guide to `legend`. */
  function mapVariable(variable, isColour, legend) {
    const styles = isColour ? PALETTE : Object.keys(SHAPES);
    if (!variable) return data.rows.map(() => styles[0]);
    const [other, known] = [isColour ? OTHER_COLOUR : OTHER_SHAPE, variable.values.filter((value) => value !== null)];
    legend.push(createElement("b", [variable.name]));
    let getStyle;
    if (variable.levels) {
      const assigned = assignStyles(variable, styles);
      getStyle = (value) => assigned.get(value) ?? other;
      for (const [level, style] of assigned) {
        legend.push(createEntry(SHAPES[style] ?? "●", isColour ? style : "inherit", variable.levels[level]));
      }
    } else {
      const [low, high] = [Math.min(...known), Math.max(...known)];
      getStyle = (value) => (value === null ? other : RAMP[Math.round((255 * (value - low)) / (high - low || 1))]);
      const ramp = createElement("span", [], { className: "ramp", style: `background: linear-gradient(90deg, ${RAMP})` });
      const [start, end] = [low, high].map((value) => createElement("span", [formatValue(variable, value)]));
      legend.push(start, ramp, end);
    }
    const mapped = variable.values.map(getStyle);
    if (mapped.includes(other)) legend.push(createEntry(isColour ? "●" : "⬢", isColour ? other : "inherit", "other or missing"));
    return mapped;
  }

  function updateStyles() {
    const legend = [];
    const colour = mapVariable(data.variables[controls.colour.value], true, legend);
    const marker = mapVariable(data.variables[controls.shape.value], false, legend);
    rows.data = { ...rows.data, colour, marker };
    getPart("legend").replaceChildren(...legend);
  }

  function findNames() {
    const query = controls.find.value.trim().toLowerCase();
    const findAll = (test) => [data.rows, data.columns].map((names) => [...names.keys()].filter((index) => query && test(names[index].toLowerCase())));
    const exact = findAll((name) => name === query);
    [rows.selected.indices, columns.selected.indices] = exact.flat().length ? exact : findAll((name) => name.includes(query));
    updateSelection();
  }

  function listLargestValues(row) {
    const present = [...cells.keys()].filter((column) => cells[column][row]);
    const largest = present.sort((a, b) => cells[b][row] - cells[a][row]).slice(0, MAX_LISTED_VALUES);
    return largest.map((column) => `${data.columns[column]} ${cells[column][row]}`).join(", ");
  }

  function createTable(indices, column) {
    const fields = [
      [nouns.row, (row) => data.rows[row]],
      [getTitle(controls.x), (row) => formatNumber(rows.data.x[row])],
      [getTitle(controls.y), (row) => formatNumber(rows.data.y[row])],
      ...data.variables.map((variable) => [variable.name, (row) => formatValue(variable, variable.values[row])]),
    ];
    if (cells[column]) fields.push([data.columns[column], (row) => `${cells[column][row]}`]);
    if (cells.length) fields.push(["Largest values", listLargestValues]);
    const createRow = (tag, texts) => createElement("tr", texts.map((text) => createElement(tag, [text])));
    const body = indices.map((row) => createRow("td", fields.map(([, format]) => format(row))));
    return createElement("table", [createRow("th", fields.map(([title]) => title)), ...body]);
  }

  /** A running mean, with a Gaussian kernel on the ranks of x, which resists uneven spacing. */
  function computeTrend(points) {
    const width = 0.15 * points.length ** -0.22;
    return Array.from({ length: 41 }, (_, step) => {
      let [total, sumX, sumY] = [0, 0, 0];
      for (const { x, y, rank } of points) {
        const weight = Math.exp(-0.5 * ((rank - step / 40) / width) ** 2);
        [total, sumX, sumY] = [total + weight, sumX + weight * x, sumY + weight * y];
      }
      return { name: "", x: sumX / total, y: sumY / total };
    });
  }

  function setPoints(source, points) {
    source.data = Object.fromEntries(["name", "x", "y"].map((key) => [key, points.map((point) => point[key])]));
  }

  function updateResponse(column) {
    const container = getPart("response");
    container.hidden = !(column in cells);
    if (container.hidden) return;
    const ranks = computeRanks(rows.data.x);
    const points = cells[column]
      .map((value, row) => ({ name: data.rows[row], x: rows.data.x[row], y: value / (totals?.[row] || 1), rank: ranks[row] }))
      .filter(({ x }) => !Number.isNaN(x));
    setPoints(observed, points);
    setPoints(trend, computeTrend(points));
    setAxisTitles(response, getTitle(controls.x), totals ? `Proportion of the ${nouns.row} total` : "Value");
    if (!response.document) Bokeh.Plotting.show(response, container); // a hidden plot has no size
  }

  function updateSelection() {
    const [rowIndices, columnIndices] = [rows, columns].map((source) => [...source.selected.indices]);
    const getPoints = ({ data }, indices) => indices.slice(0, MAX_LABELS).map((index) => ({ name: data.name[index], x: data.x[index], y: data.y[index] }));
    setPoints(labels, [...getPoints(rows, rowIndices.length > MAX_LABELS ? [] : rowIndices), ...getPoints(columns, columnIndices)]);
    const [column] = columnIndices;
    const messages = [];
    if (rowIndices.length) {
      const limit = rowIndices.length > MAX_LISTED_ROWS ? `; the first ${MAX_LISTED_ROWS} are listed` : "";
      messages.push(`${rowIndices.length} ${rowIndices.length > 1 ? nouns.rows : nouns.row} selected${limit}.`);
    }
    if (column !== undefined) {
      const name = data.columns[column];
      messages.push(column in cells ? `Response of ${name}, with a running mean.` : `The values of ${name} are not in this file.`);
    }
    const hint = `Click or drag to select ${nouns.rows}.${cells.length ? ` Click a cross for the response of that ${nouns.column}.` : ""}`;
    getPart("status").textContent = messages.join(" ") || (controls.find.value.trim() ? "No name matches." : hint);
    getPart("selection").replaceChildren(...(rowIndices.length ? [createTable(rowIndices.slice(0, MAX_LISTED_ROWS), column)] : []));
    updateResponse(column);
  }

  const variables = [["none", "None"], ...data.variables.map(({ name }, index) => [index, name])];
  setOptions(controls.method, data.methods.map(({ name }, index) => [index, name]), 0);
  setOptions(controls.colour, variables, data.variables.length ? 0 : "none");
  setOptions(controls.shape, variables.filter(([key]) => key === "none" || data.variables[key].levels), "none");
  getPart("toggle").textContent = `Show ${nouns.columns} (+)`;
  controls.showColumns.closest("p").hidden = !data.columns.length;
  controls.method.onchange = updateMethod;
  controls.x.onchange = controls.y.onchange = updateAxes;
  controls.colour.onchange = controls.shape.onchange = updateStyles;
  controls.find.oninput = findNames;
  controls.showColumns.onchange = () => (columnPoints.visible = controls.showColumns.checked);
  for (const source of [rows, columns]) source.selected.properties.indices.change.connect(updateSelection);
  for (const range of [map.x_range, map.y_range]) Object.assign(range, { only_visible: true, renderers: [rowPoints, columnPoints] });

  updateStyles();
  updateMethod();
  root.hidden = false;
  await Bokeh.Plotting.show(map, getPart("map"));
  root.dataset.ready = "";
})();
