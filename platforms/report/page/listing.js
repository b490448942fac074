// The annotated source and PTX, and all that is known of the chosen line.

const CONTEXT_LINES = 5, MOST_LINES = 1500;

const LINE_FIGURES = [
    ["Instructions executed", "count", line => line.executions],
    ["Active lanes", "ratio", line => ratio(line.thread_instructions, line.warp_instructions)],
    ["Requests for an access", "ratio", line => ratio(line.requests, line.accesses)],
    ["Sectors for an access", "ratio", line => ratio(line.sectors, line.accesses)],
    ["Sectors if coalesced", "ratio", line => ratio(line.ideal_sectors, line.accesses)],
    ["Conflict cycles for an access", "ratio", line => ratio(line.bank_conflicts, line.shared_accesses)],
    ["L1 misses", "share", line => ratio(line.l1_misses, sum([line.l1_hits, line.l1_misses]))],
    ["L2 misses", "share", line => ratio(line.l2_misses, sum([line.l2_hits, line.l2_misses]))],
    ["Mean latency in cycles", "ratio", line => ratio(line.load_cycles, line.loads)],
];

const sameSource = (a, b) => a.source_line > 0 && a.source_line === b.source_line && a.source_file === b.source_file;

function groupBy(items, keyOf) {
    const groups = new Map();
    for (const item of items) (groups.get(keyOf(item)) ?? groups.set(keyOf(item), []).get(keyOf(item))).push(item);
    return groups;
}

// The lines that ran and their surroundings, in order; of a huge kernel, the costliest.
function numbersToShow(measured, length) {
    const numbers = new Set();
    for (const [number] of [...measured].sort((a, b) => (b[1].cost ?? 0) - (a[1].cost ?? 0))) {
        if (numbers.size >= MOST_LINES) break;
        numbers.add(number);
        const last = Math.min(number + CONTEXT_LINES, length);
        for (let near = Math.max(number - CONTEXT_LINES, 1); near <= last; near++) numbers.add(near);
    }
    return [...numbers].sort((a, b) => a - b);
}

function codeRow(number, text, line, total) {
    const share = line && (ratio(line.cost, total) ?? 0);
    const cost = element("td.cost", line && format(share, "share"));
    cost.style.setProperty("--share", `${100 * (share ?? 0)}%`);
    return element("tr", cost, element("td.number", number), element(`td.text${line?.slow ? ".slow" : ""}`, text));
}

// One level, "source" or "ptx". `rows` maps each line that ran to its row.
function codePane(run, lines, level, total, pick) {
    const rows = new Map();
    const files = [...groupBy(lines, line => line[`${level}_file`])].map(([index, inFile]) => {
        const {name = "?", text = []} = run.files?.[index] ?? {};
        const measured = new Map(inFile.map(line => [line[`${level}_line`], line]));
        const body = numbersToShow(measured, text.length).map((number, at, numbers) => {
            const line = measured.get(number), row = codeRow(number, text[number - 1], line, total);
            if (line) makePickable(rows.set(line, row).get(line), () => pick(line));
            return [at > 0 && numbers[at - 1] < number - 1 && codeRow("\u22ee"), row];
        });
        const title = element("th.text", {title: name}, name.split("/").at(-1), !text.length && " (could not be read)");
        return element("tbody", element("tr", element("th", "Time"), element("th"), title), body);
    });
    return {node: element("div.code.scroll", element("table", files)), rows};
}

function markRows({node, rows}, isMarked, isFollowing) {
    let costliest;
    for (const [line, row] of rows)
        if (row.classList.toggle("chosen", isMarked(line)) && (line.cost ?? 0) > (costliest ? costliest.cost ?? 0 : -1))
            costliest = line;
    if (costliest && isFollowing) node.scrollTop = rows.get(costliest).offsetTop - node.clientHeight / 2;
}

function latencyPanel(kernel, ptxLines) {
    const numbers = new Set(ptxLines.map(line => line.ptx_line));
    const bins = (kernel.latencies ?? []).filter(bin => numbers.has(bin.ptx_line));
    const total = sum(bins.map(bin => bin.loads));
    const items = [...groupBy(bins, bin => bin.low ?? 0)].sort((a, b) => a[0] - b[0]).map(([low, same]) =>
        ({label: `${format(low)}\u2013${format(same[0].high - 1)}`, share: sum(same.map(bin => bin.loads)) / total}));
    return total > 0 && panel("Its loads by latency, in cycles", "", bars(items));
}

function lineDetails(run, kernel, line) {
    const isPtx = "ptx_line" in line;
    const figures = LINE_FIGURES.filter(([, , value]) => value(line) !== undefined).map(([label, unit, value]) =>
        element("tr", element("td.words", label), element("td", format(value(line), unit))));
    const stalls = stallShares(run, line);
    return element("div.panels",
        panel(isPtx ? `PTX line ${line.ptx_line}` : `Source line ${line.source_line}`, "", element("table.figures", figures)),
        stalls.length > 0 && panel("Scheduler cycles spent at it", "", bars(stalls)),
        latencyPanel(kernel, isPtx ? [line] : kernel.lines.filter(ptx => sameSource(ptx, line))));
}

// Turns {column: [values]} into rows. A column leaves out its last zeros.
function unpack(columns) {
    const entries = Object.entries(columns), length = Math.max(...entries.map(([, values]) => values.length));
    return Array.from({length}, (_, row) => Object.fromEntries(entries.map(([name, values]) => [name, values[row] ?? 0])));
}

function showListing(run, kernel) {
    if (!kernel?.packed?.lines) return fill("listing");
    for (const [name, columns] of Object.entries(kernel.packed)) kernel[name] ??= unpack(columns);
    const total = sum(kernel.lines.map(line => line.cost));
    const details = element("div");
    const source = kernel.source_lines && codePane(run, kernel.source_lines, "source", total, pick);
    const ptx = codePane(run, kernel.lines, "ptx", total, pick);
    function pick(chosen, isFirst) {
        const isPtx = "ptx_line" in chosen;
        if (source) markRows(source, line => sameSource(line, chosen), isFirst || isPtx);
        markRows(ptx, line => (isPtx ? line === chosen : sameSource(line, chosen)), isFirst || !isPtx);
        details.replaceChildren(lineDetails(run, kernel, chosen));
    }
    fill("listing", element("h2", source ? "Source and PTX" : "PTX"),
        element("p.faint", "Time is the line's share of the schedulers' cycles. A wait for memory counts against " +
            "the access that caused it. Click a line for its figures."),
        notice(run.advice),
        element("div.panes", source?.node, ptx.node), details);
    const lines = kernel.source_lines ?? kernel.lines;
    pick(lines.find(line => line.slow) ?? lines[0], true);
}
