// Heat maps over two axes. Each other axis is held at one level, or averaged over.

const MOST_CELLS_ACROSS = 40, MOST_LABELLED_ACROSS = 12;

// Neighbouring levels share a cell if there are too many. The axis may be undefined.
function bandsOf(sweep, at) {
    const levels = sweep.axes[at]?.levels ?? [""], size = Math.ceil(levels.length / MOST_CELLS_ACROSS);
    return {name: sweep.axes[at]?.name ?? "", labels: levels.filter((_, level) => level % size === 0),
        of: row => Math.floor((sweep.points[row.point].levels[at] ?? 0) / size)};
}

// `judge` turns a cell's rows into {text, help, colour, isDark}.
function gridOf(page, rows, judge) {
    const {sweep, grid} = page, across = bandsOf(sweep, grid.across), up = bandsOf(sweep, grid.up);
    const isHeld = row => sweep.points[row.point].levels.every((level, at) =>
        at === grid.across || at === grid.up || (grid.held[at] ?? level) === level);
    const cells = up.labels.map(() => across.labels.map(() => []));
    for (const row of rows.filter(isHeld)) cells[up.of(row)][across.of(row)].push(row);
    const verdicts = judge(cells), stride = Math.ceil(across.labels.length / MOST_LABELLED_ACROSS);
    const cell = (y, x) => {
        const {text = "", help = text, colour = "", isDark} = verdicts[y][x] ?? {}, [first] = cells[y][x];
        const node = element("td", {title: first ? `${across.labels[x]} by ${up.labels[y]}: ${help}` : ""}, stride === 1 && text);
        Object.assign(node.style, {background: colour, color: isDark ? "#fff" : ""});
        if (cells[y][x].length === 1) makePickable(node, () => page.choose(first.point));
        return node;
    };
    const headings = across.labels.map((label, x) => x % stride === 0 && element("th", {colSpan: Math.min(stride, across.labels.length - x)}, label));
    return element("table.grid",
        up.labels.map((label, y) => element("tr", element("th", label), across.labels.map((_, x) => cell(y, x)))).reverse(),
        element("tr", element("th", up.name && `\u2191 ${up.name}`), headings),
        element("tr", element("th"), element("th", {colSpan: across.labels.length}, `${across.name} \u2192`)));
}

function judgeFigure(cells, figure) {
    const means = cells.map(line => line.map(rows => {
        const known = rows.filter(row => row.status === "ok" && row[figure]);
        return known.length && {[figure]: Math.exp(sum(known.map(row => Math.log(row[figure]))) / known.length), estimated: known.some(row => row.estimated)};
    }));
    const [low, high] = extent(means.flat().filter(Boolean).map(mean => Math.log(mean[figure])));
    return means.map(line => line.map(mean => {
        if (!mean) return undefined;
        const share = (Math.log(mean[figure]) - low) / Math.max(high - low, Math.LN2); // small differences stay pale
        return {text: showFigure(mean, figure), colour: `rgb(${heatColour(share)})`, isDark: share > 0.7};
    }));
}

function judgeBottleneck(cells, colours) {
    return cells.map(line => line.map(rows => {
        const counts = new Map();
        for (const name of rows.map(bottleneckOf)) counts.set(name, (counts.get(name) ?? 0) + 1);
        const sorted = [...counts].sort((a, b) => b[1] - a[1]);
        return sorted[0] && {text: counts.size > 1 ? `${sorted[0][1]} of ${rows.length}` : "", colour: colours.get(sorted[0][0]), isDark: true,
            help: sorted.map(([name, count]) => `${name} at ${count}`).join(", ")};
    }));
}

function gridMenus(page) {
    const {sweep, grid} = page, axes = sweep.axes.map(({name}, at) => [at, name]);
    const change = action => value => (action(value), showGrids(page));
    const place = (side, other) => change(value => {
        if (grid[other] === Number(value)) grid[other] = grid[side];
        grid[side] = Number(value);
    });
    const hold = ({name, levels}, at) => element("label", `${name} `, menu(name, [["", "averaged"], ...levels.entries()], grid.held[at] ?? "",
        change(value => (grid.held[at] = value === "" ? undefined : Number(value)))));
    return [
        menu("Figure", FIGURE_CHOICES, grid.figure, change(name => (grid.figure = name))),
        axes.length > 1 && [element("label", "across ", menu("Across", axes, grid.across, place("across", "up"))),
            element("label", "up ", menu("Up", axes, grid.up, place("up", "across")))],
        sweep.axes.map((axis, at) => at !== grid.across && at !== grid.up && hold(axis, at)),
    ];
}

function showGrids(page) {
    const {view, grid} = page, workloads = workloadsOf(page);
    const names = [...new Set(workloads.flatMap(({rows}) => rows.map(bottleneckOf)))].sort();
    const colours = new Map(names.map((name, at) => [name, PALETTE[at % PALETTE.length]]));
    const maps = (views, judge) => element("div.panels", views.map(({name, rows}) => panel(name, "", gridOf(page, rows, judge))));
    const byFigure = cells => judgeFigure(cells, grid.figure);
    fill("grids", element("div.toolbar", element("h2", "Heat maps"), gridMenus(page)),
        element("p.faint", "Darker is more. A cell with several points has their geometric mean."),
        view.is_combined && maps([view], byFigure), maps(workloads, byFigure),
        element("h3", "Bottlenecks"),
        element("p.faint", names.map(name => key(name, colours.get(name))), "A cell with several points has their commonest."),
        maps(workloads, cells => judgeBottleneck(cells, colours)));
}
