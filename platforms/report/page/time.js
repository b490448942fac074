// Time series that zoom together, with the heat maps below them.

const MOST_LAUNCHES = 200; // in the menu

const ENERGY = [["SMs", "energy.sm"], ["L1", "energy.l1"], ["L2", "energy.l2"], ["DRAM", "energy.dram"], ["idle", "energy.idle"]];

// A line is [label, one counter or several, factor]: their growth in a cycle, times the factor.
function plannedCharts(run) {
    const watts = 1e-12 * run.core_hertz;
    const slots = run.series.widths["sm.warp_cycles"] * run.config["sm.max_warps"];
    return [
        {title: "Warp instructions per cycle", lines: [["IPC", "sm.warp_instructions", 1]]},
        {title: "Occupancy, % of the GPU's warp slots", lines: [["warps", "sm.warp_cycles", 100 / slots]]},
        {title: "Sectors per cycle", lines: [["L1", "sm.sectors", 1], ["L2", "l2.accesses", 1], ["L2 misses", "l2.misses", 1]]},
        run.counters["bus.requests"]
            ? {title: "TLM memory, bytes per cycle", lines: [["read", "bus.bytes_read", 1], ["written", "bus.bytes_written", 1]]}
            : {title: "DRAM, bytes per cycle", lines: [["read", "dram.reads", 32], ["written", "dram.writes", 32]]},
        ...run.counters["energy.idle"] ? [{title: "Power, W (a rough model)", lines: [["total", ENERGY.map(([, name]) => name), watts],
            ...ENERGY.map(part => [...part, watts])]}] : [],
    ];
}

const binStart = (series, bin) => (bin ? series.cycle[bin - 1] : 0);
const binLength = (series, bin) => series.cycle[bin] - binStart(series, bin);

function steps(series, lines) {
    const rows = series.cycle.map((_, bin) => [binStart(series, bin), ...lines.map(([, counters, factor]) =>
        factor * (ratio(sum([counters].flat().map(name => series.totals[name]?.[bin] ?? 0)), binLength(series, bin)) ?? 0))]);
    return [...rows, [series.cycle.at(-1), ...rows.at(-1).slice(1)]];
}

function shade(context, area, chart, spans) {
    context.fillStyle = "#eef1f5";
    for (const [from, to] of spans) {
        const [left, right] = [chart.toDomXCoord(from), chart.toDomXCoord(to)];
        if (right >= area.x && left <= area.x + area.w) context.fillRect(left, area.y, Math.max(right - left, 1), area.h);
    }
}

function timeChart(view, {title, lines}) {
    const holder = element("div.chart"), readout = element("span");
    const describe = row => readout.replaceChildren(
        element("span.faint", row && `from cycle ${format(row[0])}\u2003`),
        ...lines.map(([label], i) => key(row ? `${label} ${scaled(row[i + 1])}` : label, COLOURS[i])));
    view.node.append(element("div.caption", element("b", title), readout), holder);
    describe();
    let rows = steps(view.series, lines);
    const chart = new Dygraph(holder, rows, {
        ...CHART_STYLE,
        labels: ["cycle", ...lines.map((_, i) => `line${i}`)],
        colors: COLOURS, stepPlot: true, fillGraph: lines.length === 1, strokeWidth: 1.5, includeZero: true,
        panEdgeFraction: 0.001,
        axes: {
            x: {axisLabelFormatter: cycle => format(cycle), pixelsPerLabel: 110, axisLabelWidth: 100},
            y: {axisLabelFormatter: value => scaled(value), pixelsPerLabel: 26},
        },
        highlightCallback: (event, x, points, at) => describe(rows[at]),
        unhighlightCallback: () => describe(),
        underlayCallback: (context, area, self) => shade(context, area, self, view.spans),
        drawCallback: (self, isFirst) => isFirst || view.zoom(self.xAxisRange(), self),
    });
    view.charts.push(chart);
    return other => {
        lines = other;
        rows = steps(view.series, lines);
        chart.updateOptions({file: rows});
        describe();
    };
}

function anyCounterChart(view, run) {
    const names = Object.keys(view.series.totals), line = name => [[`${run.counters[name].unit}s per cycle`, name, 1]];
    const first = names.includes("sm.bank_conflicts") ? "sm.bank_conflicts" : names[0];
    const title = menu("Counter", names.map(name => [name, name]), first, name => change(line(name)));
    const change = timeChart(view, {title, lines: line(first)});
}

function timeView(series) {
    let isZooming = false;
    const view = {
        series, node: element("div"), charts: [], maps: [], spans: [],
        zoom(range, leader) {
            if (isZooming) return;
            isZooming = true;
            for (const chart of view.charts) if (chart !== leader) chart.updateOptions({dateWindow: range});
            for (const draw of view.maps) draw(range, view.charts[0]?.getArea());
            isZooming = false;
        },
    };
    return view;
}

let shownView;

// Gives the function that turns the charts to a kernel.
function showTime(run) {
    shownView?.charts.forEach(chart => chart.destroy());
    const series = run.series;
    if (!series?.totals) return fill("time"), () => {};
    const view = shownView = timeView(series), end = series.cycle.at(-1), launchMenu = element("span");
    fill("time",
        element("div.toolbar", element("h2", "Over time"), launchMenu,
            element("button", {onclick: () => view.zoom([0, end])}, "Whole run")),
        element("p.faint", "In core cycles; the chosen kernel is shaded. Drag to zoom, shift-drag to pan, double-click " +
            `to zoom out. Sampled every ${format(Number(run.config["stats.interval"]))} cycles (stats.interval)` +
            (series.samples > series.cycle.length ? `, then merged into ${format(series.cycle.length)} steps.` : ".")),
        !hasCharts && element("p.notice", "There are no charts, because Heddle was built without dygraphs."),
        view.node);
    if (hasCharts) {
        for (const plan of plannedCharts(run)) timeChart(view, plan);
        anyCounterChart(view, run);
    }
    addHeatMaps(view);

    const zoomAround = (from, to) => {
        const margin = Math.max((to - from) / 4, Number(run.config["stats.interval"]));
        view.zoom([Math.max(from - margin, 0), Math.min(to + margin, end)]);
    };
    return kernel => {
        const launches = run.launches.filter(launch => launch.kernel === kernel?.index);
        view.spans = kernel?.unfinished ? [[end - (kernel.sums.cycles ?? end), end]]
            : launches.map(launch => [launch.start_cycle ?? 0, launch.end_cycle ?? 0]);
        if (!view.spans.length) return view.zoom([0, end]);
        const show = at => (at ? zoomAround(...view.spans[at]) : zoomAround(view.spans[0][0], view.spans.at(-1)[1]));
        const choices = launches.slice(0, MOST_LAUNCHES).map((launch, at) =>
            [String(at), `Launch ${launch.launch ?? 0}: ${format(launch.cycles ?? 0)} cycles`]);
        launchMenu.replaceChildren(launches.length > 1 ? menu("Launch", [["", "All its launches"], ...choices], "", show)
            : element("button", {onclick: () => show("")}, "This kernel"));
        show("");
    };
}
