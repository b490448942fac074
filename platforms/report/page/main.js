// Ties the sections together. model.h describes the data.

function describeRun(run) {
    return `${run.gpu}, ${run.mode} mode, ${format(run.cycles ?? 0)} cycles, ${format(run.launches.length)} ` +
        `${run.launches.length === 1 ? "launch" : "launches"}, Heddle ${run.heddle_version}`;
}

function showHeading(runs, shown, show) {
    const title = runs.map(run => run.path).join(" \u2192 ");
    document.title = `${title} \u2013 Heddle report`;
    const line = (run, side) => [
        element("p", runs.length > 1 && [element("button", {ariaPressed: String(side === shown), onclick: () => show(side)},
            side ? "Show after" : "Show before"), " "], element("span.faint", describeRun(run))),
        run.remark && element("p.notice", runs.length > 1 && `${run.path}: `, run.remark),
    ];
    fill("heading", element("h1", title), runs.map(line));
}

function longestKernel(run) {
    return run.kernels.reduce((best, kernel) => (kernel.metrics.cycles > best.metrics.cycles ? kernel : best), run.kernels[0]);
}

function main() {
    const report = JSON.parse(document.getElementById("data").textContent), {runs} = report;
    const chosen = runs.map(longestKernel);
    let shown = runs.length - 1;
    const choosePair = pair => pair?.forEach((kernel, side) => (chosen[side] = kernel ?? chosen[side]));

    function showRun(side) {
        const run = runs[shown = side];
        showHeading(runs, shown, showRun);
        const followKernel = showTime(run);
        const pick = kernel => {
            chosen[side] = kernel;
            showKernel(run, kernel);
            showListing(run, kernel);
            followKernel(kernel);
        };
        showKernels(run, kernel => kernel === chosen[side], pick);
        showReference(run);
        pick(chosen[side]);
    }

    if (report.changes) choosePair(showChanges(report, pair => (choosePair(pair), showRun(shown))));
    showRun(shown);
    document.body.dataset.readyMs = Math.round(performance.now());
}

main();
