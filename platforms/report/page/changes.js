// What differs between two runs.

// Rows are {before, after, unit, costs}. Only where more is plainly worse is a change coloured.
const CHANGE_COLUMNS = [
    {label: "Before", value: row => row.before, show: row => format(row.before, row.unit)},
    {label: "After", value: row => row.after, show: row => format(row.after, row.unit)},
    {
        label: "Change",
        value: row => (row.after === undefined ? undefined : ratio(row.after - row.before, row.before)),
        show(row) {
            const change = this.value(row);
            const style = !row.costs || !change ? "" : change > 0 ? ".worse" : ".better";
            return element(`span${style}`, change > 0 && "+", format(change, "share"));
        },
    },
];

function pairDetails(runs, [before, after]) {
    if (!before || !after) return element("p", `${(before ?? after).label} is in only one of the runs.`);
    const counts = (names, part, costs) => Object.keys(names ?? {}).map(name =>
        ({name, costs, before: before[part][name] ?? 0, after: after[part][name] ?? 0}));
    const changed = rows => {
        const differing = rows.filter(row => row.before !== row.after);
        const name = {label: "", style: "words", value: row => row.name};
        return differing.length ? table([name, ...CHANGE_COLUMNS], differing) : element("p", "No change.");
    };
    const metrics = Object.entries(runs[0].metric_columns).map(([name, {label, unit}]) =>
        ({name: label, unit, costs: name === "cycles", before: before.metrics[name], after: after.metrics[name]}));
    return [
        element("h3", after.label),
        element("p", element("b", "Before. "), before.verdict),
        element("p", element("b", "After. "), after.verdict),
        element("div.panels",
            panel("Figures", "", changed(metrics)),
            before.stalls && after.stalls && panel("Scheduler cycles", "", changed(counts(runs[0].reasons, "stalls", false))),
            panel("Counters", "", changed(counts(runs[0].counters, "sums", false)))),
    ];
}

function showChanges({runs, changes}, pick) {
    const rows = changes.kernels.map(pair => {
        const kernels = [runs[0].kernels[pair.before], runs[1].kernels[pair.after]];
        return {label: pair.label, kernels, costs: true, before: kernels[0]?.metrics.cycles, after: kernels[1]?.metrics.cycles};
    });
    const shift = row => Math.abs((row.after ?? 0) - (row.before ?? 0));
    rows.sort((a, b) => shift(b) - shift(a));

    let chosen = rows[0];
    const details = element("div", chosen && pairDetails(runs, chosen.kernels));
    const results = table([{label: "Kernel", style: "words", value: row => row.label}, ...CHANGE_COLUMNS], rows, {
        isChosen: row => row === chosen,
        pick(row) {
            chosen = row;
            details.replaceChildren(element("div", pairDetails(runs, row.kernels)));
            pick(row.kernels);
        },
    });
    const config = table([{label: "Parameter", style: "words", value: row => row.name}, ...CHANGE_COLUMNS.slice(0, 2)],
        changes.config);
    fill("changes", element("h2", "What changed"),
        element("div.panels",
            panel("Configuration", "", changes.config.length ? config : element("p", "The configurations are the same.")),
            panel("Cycles", "", results)),
        details);
    return chosen?.kernels;
}
