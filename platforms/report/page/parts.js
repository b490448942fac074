// Numbers, tables and bars. All text reaches the page as text nodes, never as markup.

const COLOURS = ["#2563b0", "#d9731a", "#1c8a55", "#8a4fbf", "#c23b4e", "#7a8490"];

// element("p.faint", {title: "..."}, "text", child): the properties may be left out.
function element(selector, ...children) {
    const [tag, ...classes] = selector.split(".");
    const node = document.createElement(tag);
    node.classList.add(...classes);
    if (children[0]?.constructor === Object) Object.assign(node, children.shift());
    for (const child of children.flat(Infinity)) if (child || child === 0) node.append(child);
    return node;
}

function fill(id, ...children) {
    document.getElementById(id).replaceChildren(...element("div", children).childNodes);
}

const sum = numbers => numbers.reduce((total, number) => total + (number ?? 0), 0);
const ratio = (part, whole) => (whole ? (part ?? 0) / whole : undefined);
const spaced = name => name.replaceAll("_", " ");
const grouped = new Intl.NumberFormat("en", {maximumFractionDigits: 0});

function scaled(value, unit = "") {
    const prefixes = ["", "k", "M", "G", "T"];
    let at = 0;
    for (; value >= 999.5 && at < prefixes.length - 1; at++) value /= 1000;
    return `${Number(value.toPrecision(3))}${unit && " "}${prefixes[at]}${unit}`;
}

function format(value, unit) {
    if (value === undefined) return "\u2013";
    if (unit === "share") return `${(100 * value).toFixed(1)}%`;
    if (unit === "ratio") return value.toFixed(value < 100 ? 2 : 0);
    if (unit === "byte") return scaled(value, "B");
    return typeof value === "string" ? value : grouped.format(value);
}

// A column is {label, help, unit, value(row), style, show(row)}; only the first and `value` are needed.
const columnStyle = column => (column.style ? `.${column.style}` : "");

function tableRow(columns, row) {
    return element("tr", columns.map(column => {
        const shown = column.show?.(row) ?? format(column.value(row), column.unit);
        return element(`td${columnStyle(column)}`, {title: column.style === "words" ? shown : ""}, shown);
    }));
}

function makePickable(node, pick) {
    node.classList.add("picks");
    node.tabIndex = 0;
    node.onclick = pick;
    node.onkeydown = event => event.key === "Enter" && pick();
}

// Sorts by a click on a heading, and draws only the first rows until more are asked for.
function table(columns, rows, {sortBy, first = 12, isChosen, pick} = {}) {
    const node = element("div");
    let descending = true, shown = first;
    const order = (a, b) => {
        const [x, y] = [sortBy.value(a) ?? -Infinity, sortBy.value(b) ?? -Infinity];
        return (x < y ? -1 : x > y ? 1 : 0) * (descending ? -1 : 1);
    };
    const heading = column => element(`th.sorts${columnStyle(column)}`, {
        title: column.help ?? "",
        ariaSort: column !== sortBy ? null : descending ? "descending" : "ascending",
        onclick() {
            descending = column === sortBy ? !descending : !column.style;
            sortBy = column;
            draw();
        },
    }, column.label);
    const body = row => {
        const line = tableRow(columns, row);
        if (pick) makePickable(line, () => (pick(row), draw()));
        line.classList.toggle("chosen", Boolean(isChosen?.(row)));
        return line;
    };
    function draw() {
        const sorted = sortBy ? [...rows].sort(order) : rows;
        node.replaceChildren(element("div.scroll",
            element("table", element("tr", columns.map(heading)), sorted.slice(0, shown).map(body))));
        if (rows.length > shown)
            node.append(element("p", element("button", {onclick: () => (shown *= 10, draw())},
                `Show more (${format(shown)} of ${format(rows.length)})`)));
    }
    draw();
    return node;
}

// Items are {label, share, help}.
function bars(items) {
    return element("div.bars", items.map(({label, share, help = ""}) => {
        const bar = element("div");
        bar.style.width = `${100 * share}%`;
        return [element("span", {title: help}, label), element("div.track", {title: help}, bar),
            element("span", format(share, "share"))];
    }));
}

function panel(title, explanation, ...children) {
    return element("div", element("h3", title), explanation && element("p.faint", explanation), children);
}

// Heddle's own advice, with its `commands` set as code.
function notice(text) {
    return text && element("p.notice", text.split("`").map((part, at) => (at % 2 ? element("code", part) : part)));
}

function key(label, colour) {
    const node = element("span.key", label);
    node.style.setProperty("--colour", colour);
    return node;
}

// Choices are [value, label].
function menu(name, choices, chosen, change) {
    return element("select", {ariaLabel: name, onchange: event => change(event.target.value)},
        choices.map(([value, label]) => element("option", {value, selected: value === chosen}, label)));
}

const HEAT_STOPS = [[247, 249, 252], [253, 219, 140], [240, 130, 50], [160, 30, 40]];

function heatColour(share) {
    const position = share * (HEAT_STOPS.length - 1), at = Math.min(Math.floor(position), HEAT_STOPS.length - 2);
    return HEAT_STOPS[at].map((low, i) => low + (HEAT_STOPS[at + 1][i] - low) * (position - at));
}

const hasCharts = typeof Dygraph !== "undefined";
const CHART_STYLE = {legend: "never", gridLineColor: "#e4e8ed", axisLineColor: "#b9c2cd", axisLabelFontSize: 11};
