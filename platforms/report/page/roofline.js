// The instruction roofline: a roof for each level of memory, and the kernel's point under each.

function drawRoofline(holder, {instructions, peak, levels}, rate) {
    const points = levels.map(level => ratio(instructions, level.bytes));
    const corners = levels.map(level => peak / level.peak);
    const marks = [...points, ...corners].filter(x => x > 0 && isFinite(x));
    const left = 10 ** Math.floor(Math.log10(Math.min(...marks) / 3));
    const right = 10 ** Math.ceil(Math.log10(Math.max(...marks) * 3));
    const rows = [...new Set([left, ...marks, right])].sort((a, b) => a - b).map(x => [x,
        ...levels.map(level => Math.min(peak, x * level.peak)),
        ...points.map(point => (point === x ? rate : null))]);
    const bottom = 10 ** Math.floor(Math.log10(Math.min(rate / 2, peak / 100)));
    const decades = (from, to) => {
        const ticks = [], step = 10 ** Math.ceil(Math.log10(to / from) / 6);
        for (let v = from; v <= to * 1.001; v *= step) ticks.push({v, label: scaled(v)});
        return ticks;
    };
    const dots = levels.map((_, i) => `point${i}`);
    return new Dygraph(holder, rows, {
        ...CHART_STYLE,
        labels: ["x", ...levels.map((_, i) => `roof${i}`), ...dots],
        colors: [...COLOURS.slice(0, 3), ...COLOURS.slice(0, 3)],
        series: Object.fromEntries(dots.map((name, i) => [name, {strokeWidth: 0, drawPoints: true, pointSize: 6 - i}])),
        strokeWidth: 1.5, highlightCircleSize: 0, interactionModel: {}, rightGap: 16,
        xlabel: "instructions per byte", ylabel: "instructions per cycle",
        axes: {
            x: {logscale: true, ticker: () => decades(left, right / 2)},
            y: {logscale: true, valueRange: [bottom, 2 * peak], axisLabelWidth: 48, ticker: () => decades(bottom, 2 * peak).slice(1)},
        },
    });
}

let rooflineChart;

// The chart can be drawn only once its node is on the page.
function rooflinePanel(run, {roofline, sums}) {
    const rate = ratio(roofline.instructions, sums.running_cycles);
    if (!hasCharts || !rate || !roofline.peak) return undefined;
    const holder = element("div.chart.square");
    const keys = roofline.levels.map(({name, bytes}, i) => key(`${name} ${format(bytes, "byte")}`, COLOURS[i]));
    return {
        node: panel("Roofline", keys, holder),
        draw() {
            rooflineChart?.destroy();
            rooflineChart = drawRoofline(holder, roofline, rate);
        },
    };
}
