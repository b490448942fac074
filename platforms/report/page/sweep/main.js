// Ties the sections of a sweep's page together. sweep.h describes the data.

function showSweepHeading(page) {
    const {sweep, view} = page, count = test => view.rows.filter(test).length;
    const missing = count(row => row.status !== "ok"), estimated = count(row => row.estimated), cutShort = count(row => row.cut_short);
    const turnTo = at => ((page.view = sweep.views[at]), page.draw());
    fill("heading",
        element("div.toolbar", element("h1", sweep.path),
            sweep.views.length > 1 && menu("Workload", sweep.views.map(({name}, at) => [at, name]), sweep.views.indexOf(view), turnTo)),
        element("p.faint", `${format(sweep.points.length)} points around ${sweep.gpu} (${sweep.design}), Heddle ${sweep.heddle_version}. `,
            view.is_combined && "Time and energy are geometric means over the workloads, and power is the highest."),
        missing > 0 && notice(`Points left out, since a run failed or is not done: ${format(missing)}. The last table has them.`),
        cutShort > 0 && notice(`Points at which a limit ended a run, and which may do less work: ${format(cutShort)}.`),
        estimated > 0 && notice(`Points whose figures are estimated by extrapolation, and marked \u2248: ${format(estimated)}.`));
}

function main() {
    const sweep = JSON.parse(document.getElementById("data").textContent);
    for (const {rows, front} of sweep.views) {
        rows.forEach((row, point) => Object.assign(row, {point, isOnFront: false}));
        for (const point of front) rows[point].isOnFront = true;
    }
    document.title = `${sweep.path} \u2013 Heddle sweep`;
    document.getElementById("heading").after(...["fronts", "point", "effects", "grids", "points"].map(id => element("section", {id})));
    const page = {
        sweep, view: sweep.views[0], budget: {}, effectFigure: "seconds",
        grid: {figure: "seconds", across: 0, up: 1, held: []},
        choose(point) {
            page.chosen = point;
            for (const follow of page.followers) follow(page.view.rows[point]);
            showPoint(page);
        },
        draw() {
            page.followers = [];
            showSweepHeading(page);
            showFronts(page);
            showEffects(page);
            showGrids(page);
            fill("points", element("h2", "Every point, with its bottleneck"), pointTable(page, page.view.rows));
            page.choose(page.chosen ?? 0);
        },
    };
    page.draw();
    document.body.dataset.readyMs = Math.round(performance.now());
}

main();
