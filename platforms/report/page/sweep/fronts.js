// Pareto fronts, the budget, and the tables of points.

const PAIRS = [["area_mm2", "seconds"], ["energy_joules", "seconds"], ["area_mm2", "energy_joules"]];
const BUDGETS = [["area_mm2", "mm\u00b2"], ["power_watts", "W"]];

const describePoint = ({sweep}, point) => sweep.params.map((name, at) => `${name}=${sweep.points[point].values[at]}`).join(", ");
const isAffordable = ({budget}, row) => BUDGETS.every(([name]) => !(row[name] > budget[name]));
const workloadsOf = ({sweep, view}) => (view.is_combined ? sweep.views.slice(1) : [view]);
const bottleneckOf = row => (row.status === "ok" ? (row.bottleneck ?? "no timing") : spaced(row.status));

// The front of two figures alone, as steps.
function staircase(rows, across, up, x, y) {
    let least = Infinity;
    const steps = [...rows].sort((a, b) => a[across] - b[across] || a[up] - b[up]).filter(row => row[up] < least && (least = row[up]));
    return shape("path", {class: "steps", d: steps.map((row, at) => `${at ? "H" : "M"}${x(row[across])}${at ? "V" : " "}${y(row[up])}`).join("")});
}

function scatter(page, rows, [across, up]) {
    const scale = name => numberScale(rows.map(row => row[name]), FIGURES[name].show);
    const dot = (row, x, y) => {
        const kinds = [row.isOnFront && "front", row.estimated && "estimated", !isAffordable(page, row) && "over"];
        const node = shape("circle", {cx: x(row[across]), cy: y(row[up]), r: rows.length > 1000 ? 2.2 : 3.8, class: kinds.filter(Boolean).join(" ")});
        return Object.assign(node, {row});
    };
    const node = plot(scale(across), scale(up), FIGURES[across].label, (x, y) => {
        const ring = shape("circle", {class: "ring", r: 7.5});
        page.followers.push(row => {
            const isShown = row[across] && row[up];
            ring.style.display = isShown ? "" : "none";
            if (isShown) ring.setAttribute("transform", `translate(${x(row[across])} ${y(row[up])})`);
        });
        return [staircase(rows, across, up, x, y), [...rows].sort((a, b) => a.isOnFront - b.isOnFront).map(row => dot(row, x, y)), ring];
    });
    node.onclick = ({target}) => target.row && page.choose(target.row.point);
    node.onmouseover = ({target}) => target.row && target.replaceChildren(shape("title", {}, describePoint(page, target.row.point)));
    return panel(`${FIGURES[up].label} against ${FIGURES[across].label.toLowerCase()}`, "", node);
}

const figureColumns = () => Object.entries(FIGURES).map(([name, {label}]) => ({label, value: row => row[name], show: row => showFigure(row, name)}));

function pointTable(page, rows) {
    const {sweep, view} = page, figures = figureColumns();
    const columns = [
        {label: "Point", value: row => row.point},
        ...sweep.params.map((label, at) => ({label, show: row => sweep.points[row.point].values[at],
            value: row => sweep.points[row.point].numbers[at] || sweep.points[row.point].values[at]})),
        ...figures,
        ...workloadsOf(page).map(({name, rows: own}) =>
            ({label: view.is_combined ? name : "Bottleneck", help: "Its bottleneck", style: "words", value: row => bottleneckOf(own[row.point])})),
    ];
    return table(columns, rows, {pick: row => page.choose(row.point), isChosen: row => row.point === page.chosen});
}

function budgetFields(page) {
    return BUDGETS.map(([name, unit]) => element("label", `${FIGURES[name].label} at most `, element("input.budget", {
        type: "number", min: 0, step: "any", value: page.budget[name] ?? "",
        onchange({target}) {
            page.budget[name] = target.value ? Number(target.value) : undefined;
            page.chosen = undefined;
            page.draw();
        },
    }), ` ${unit}`));
}

function bestWithinBudget(page, rows) {
    const affordable = rows.filter(row => isAffordable(page, row));
    if (!affordable.length) return element("div.finding", element("p.verdict", "No point is within the budget."));
    const best = (first, second) => affordable.reduce((a, b) => ((b[first] - a[first] || b[second] - a[second] || b.area_mm2 - a.area_mm2) < 0 ? b : a));
    const line = (title, row) => element("p", element("b", `${title}: ${describePoint(page, row.point)}`), " \u2014 ",
        Object.keys(FIGURES).slice(0, 4).map(name => showFigure(row, name)).join(", "));
    const fastest = best("seconds", "energy_joules"), within = affordable.length < rows.length ? " within the budget" : "";
    page.chosen ??= fastest.point;
    return element("div.finding", line(`Fastest${within}`, fastest), line(`Least energy${within}`, best("energy_joules", "seconds")));
}

function showFronts(page) {
    const {view} = page, rows = view.rows.filter(row => row.status === "ok" && PAIRS.flat().every(name => row[name]));
    if (!rows.length) return fill("fronts", element("h2", "Pareto fronts"), notice("No point has a time, an energy and an area."));
    fill("fronts", element("div.toolbar", element("h2", "Pareto fronts"), budgetFields(page)),
        bestWithinBudget(page, rows),
        element("div.panels", PAIRS.map(pair => scatter(page, rows, pair))),
        element("p.faint", key("on the front: no other point is as good in time, energy and area, and better in one", COLOURS[0]),
            key("dominated", "#aab4c0"), "The line is the front of the two figures alone. Pale points are over the budget",
            rows.some(row => row.estimated) ? ", and hollow ones are estimates." : "."),
        element("h3", `On the front: ${format(view.front.length)} of ${format(view.rows.length)} points`),
        pointTable(page, view.front.map(point => view.rows[point]).filter(row => isAffordable(page, row))));
}

function showPoint(page) {
    const {sweep, chosen} = page, folder = sweep.path.replace(/[^/]*$/, "");
    const rows = sweep.views.filter(view => !view.is_combined).map(({name, rows: own}) => ({name, ...own[chosen]}));
    fill("point", element("h2", `Point ${chosen}: ${describePoint(page, chosen)}`), table([
        {label: "Workload", style: "words", value: row => row.name},
        ...figureColumns(),
        {label: "Bottleneck", style: "wraps", value: row => bottleneckOf(row) + (row.cause ? `: ${row.cause}` : "")},
        {label: "Its own report", style: "wraps", value: row => row.run,
            show: row => (row.status === "ok" ? element("code", `heddle report ${folder}${row.run}/stats.h5`) : row.run ? `see ${folder}${row.run}` : "")},
    ], rows));
}
