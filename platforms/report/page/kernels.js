// The table of kernels, and the findings about one of them.

function showKernels(run, isChosen, pick) {
    const metrics = Object.entries(run.metric_columns).map(([name, about]) =>
        ({...about, name, value: kernel => kernel.metrics[name]}));
    const columns = [
        {label: "Kernel", style: "words", value: kernel => kernel.label},
        {label: "Limited by", style: "words", value: kernel => kernel.limit},
        ...metrics,
    ];
    const sortBy = metrics.find(column => column.name === "cycles");
    const holder = element("div");
    const draw = wanted => {
        const rows = run.kernels.filter(kernel => kernel.label.toLowerCase().includes(wanted.toLowerCase()));
        holder.replaceChildren(table(columns, rows, {sortBy, isChosen, pick}));
    };
    draw("");
    const filter = element("input", {type: "search", placeholder: "Filter by name", oninput: () => draw(filter.value)});
    fill("kernels", element("div.toolbar", element("h2", "Kernels"), run.kernels.length > 1 && filter),
        run.kernels.length ? holder : element("p", "No kernel has run."));
}

function slowLine({place, text, share, cause}, within) {
    return element("p", within ? "Within it, " : "The slow line is ", element("b", place),
        `, with ${format(share, "share")} of the time: ${cause}.`, text && [element("br"), element("code", text)]);
}

// Shares of the cycles of SMs that had a warp, the largest first.
function stallShares(run, counts) {
    const reasons = Object.keys(run.reasons).filter(reason => reason !== "idle" && counts[reason]);
    const total = sum(reasons.map(reason => counts[reason]));
    return reasons
        .map(reason => ({label: spaced(reason), share: counts[reason] / total, help: run.reasons[reason].help}))
        .sort((a, b) => b.share - a.share);
}

function stallPanel(run, kernel) {
    if (!kernel.stalls) return panel("Where the schedulers' cycles went", "", notice(run.advice || "Not recorded."));
    const idle = ratio(kernel.stalls.idle, sum(Object.values(kernel.stalls)));
    return panel("Where the schedulers' cycles went",
        `Without the ${format(idle, "share")} in which an SM was idle.`,
        bars(stallShares(run, kernel.stalls)));
}

function showKernel(run, kernel) {
    if (!kernel) return fill("kernel");
    const launch = run.launches.find(row => row.kernel === kernel.index);
    const shape = launch && `${format(launch.threads_per_cta ?? 0)} threads in a block, ` +
        `${launch.registers ?? 0} registers, ${format(launch.shared_bytes ?? 0)} bytes of shared memory`;
    const roofline = kernel.limit && rooflinePanel(run, kernel);
    fill("kernel",
        element("div.toolbar", element("h2", {title: kernel.name}, kernel.label), element("span.faint", shape)),
        element("div.finding", element("p.verdict", kernel.verdict),
            kernel.notes?.length > 0 && element("p", kernel.notes.join(" ")),
            kernel.slow?.map(slowLine)),
        !kernel.limit ? notice(run.advice) : element("div.panels",
            stallPanel(run, kernel),
            panel("How busy each resource was", "From the first block on; an SM's, while it had a warp.",
                bars(kernel.usage)),
            roofline?.node),
        element("details", element("summary", "Its counters"), counterTable(run, kernel)));
    roofline?.draw();
}

function showReference(run) {
    const config = table([
        {label: "Parameter", style: "words", value: ([name]) => name},
        {label: "Value", style: "words", value: ([, value]) => value},
    ], Object.entries(run.config), {first: Infinity});
    fill("reference", element("details", element("summary", `Configuration: ${run.gpu}`), config));
}

function counterTable(run, kernel) {
    return table([
        {label: "Counter", style: "words", value: name => name},
        {label: "Value", value: name => kernel.sums[name]},
        {label: "Unit", style: "words", value: name => run.counters[name].unit},
        {label: "Meaning", style: "wraps", value: name => run.counters[name].help},
    ], Object.keys(run.counters).filter(name => kernel.sums[name]), {first: Infinity});
}
