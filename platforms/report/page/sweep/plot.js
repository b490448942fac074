// The sweep's figures, and plots in SVG.

function withPrefix(value, unit) {
    const prefixes = ["p", "n", "\u00b5", "m", "", "k", "M", "G", "T"];
    const at = value ? Math.min(Math.max(Math.floor(Math.log10(value * 1.0005) / 3) + 4, 0), prefixes.length - 1) : 4;
    return `${Number((value / 1000 ** (at - 4)).toPrecision(3))} ${prefixes[at]}${unit}`.trim();
}

const FIGURES = {
    seconds: {label: "Time", show: value => withPrefix(value, "s")},
    energy_joules: {label: "Energy", show: value => withPrefix(value, "J")},
    area_mm2: {label: "Area", show: value => `${Number(value.toPrecision(4))} mm\u00b2`},
    power_watts: {label: "Power", show: value => withPrefix(value, "W")},
    kernel_cycles: {label: "Kernel cycles", show: value => withPrefix(value, "")},
};
const FIGURE_CHOICES = Object.entries(FIGURES).map(([name, {label}]) => [name, label]);
const PALETTE = [...COLOURS, "#8e4bb5", "#c2364e", "#0f8b99", "#8a6d1b", "#d160a5", "#55606d"];

// Extrapolation changes every figure but the area.
function showFigure(row, name) {
    if (row[name] === undefined) return "\u2013";
    return (row.estimated && name !== "area_mm2" ? "\u2248" : "") + FIGURES[name].show(row[name]);
}

function shape(tag, attributes, ...children) {
    const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    for (const child of children.flat(Infinity)) if (child) node.append(child);
    return node;
}

function extent(values) {
    return [values.reduce((a, b) => Math.min(a, b), Infinity), values.reduce((a, b) => Math.max(a, b), -Infinity)];
}

function roundTicks(low, high) {
    const rough = (high - low) / 7, power = 10 ** Math.floor(Math.log10(rough));
    const step = [1, 2, 5, 10].map(factor => factor * power).find(size => size >= rough), first = Math.ceil(low / step);
    return Array.from({length: Math.floor(high / step) - first + 1}, (_, at) => (first + at) * step);
}

// A scale is {share(value) from 0 to 1, ticks [[value, label]]}. One that spans much is logarithmic.
function numberScale(values, show) {
    const [low, high] = extent(values), isLog = high > 8 * low, warp = isLog ? Math.log : value => value;
    const margin = 0.05 * Math.max(warp(high) - warp(low), isLog ? 0 : 0.1 * high), from = warp(low) - margin, to = warp(high) + margin;
    const decades = Array.from({length: 30}, (_, at) => 10 ** (at - 15));
    const multiples = high > 300 * low ? [1] : high > 30 * low ? [1, 3] : [1, 2, 5];
    const ticks = isLog ? decades.flatMap(decade => multiples.map(multiple => multiple * decade)) : roundTicks(from, to);
    const share = value => (warp(value) - from) / (to - from);
    return {share, ticks: ticks.filter(tick => share(tick) >= 0 && share(tick) <= 1).map(tick => [tick, show(tick)])};
}

function levelScale(labels) {
    const stride = Math.ceil(sum(labels.map(label => label.length + 2)) / 52);
    return {share: level => (level + 0.5) / labels.length, ticks: [...labels.entries()].filter(([at]) => at % stride === 0)};
}

const PLOT = {width: 420, height: 290, left: 62, right: 14, top: 8, bottom: 40};

// `draw` gets the functions that place a value, and gives the shapes.
function plot(across, up, title, draw) {
    const {width, height, left, right, top, bottom} = PLOT, floor = height - bottom;
    const x = value => (left + across.share(value) * (width - left - right)).toFixed(1);
    const y = value => (floor - up.share(value) * (floor - top)).toFixed(1);
    return shape("svg", {class: "plot", viewBox: `0 0 ${width} ${height}`},
        across.ticks.map(([value, label]) => [shape("line", {x1: x(value), x2: x(value), y1: top, y2: floor}),
            shape("text", {x: x(value), y: floor + 15, "text-anchor": "middle"}, label)]),
        up.ticks.map(([value, label]) => [shape("line", {x1: left, x2: width - right, y1: y(value), y2: y(value)}),
            shape("text", {x: left - 6, y: y(value), dy: 4, "text-anchor": "end"}, label)]),
        shape("text", {x: (left + width - right) / 2, y: height - 5, "text-anchor": "middle"}, title),
        draw(x, y));
}
