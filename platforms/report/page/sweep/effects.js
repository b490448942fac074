// Each axis's effect on one figure: a line for each workload, on a scale that all axes share.

function effectLine(factors, colour, isBold, x, y) {
    const known = [...factors.entries()].filter(([, factor]) => factor !== null);
    return shape("g", {stroke: colour, fill: colour},
        shape("polyline", {fill: "none", "stroke-width": isBold ? 3 : 1.5, points: known.map(([level, factor]) => `${x(level)},${y(factor)}`).join(" ")}),
        known.length <= 40 && known.map(([level, factor]) =>
            shape("ellipse", {cx: x(level), cy: y(factor), rx: 2.5, ry: 2.5}, shape("title", {}, `\u00d7${factor.toFixed(3)}`))));
}

function describeEffect({levels}, factors, figure) {
    const known = levels.filter((_, level) => factors[level] !== null), last = factors.findLast(factor => factor !== null);
    return known.length < 2 ? "Too few results" : `${known[0]} \u2192 ${known.at(-1)}: ${FIGURES[figure].label.toLowerCase()} \u00d7${last.toFixed(2)}`;
}

function showEffects(page) {
    const {sweep, view, effectFigure: figure} = page, views = view.is_combined ? sweep.views : [view];
    const colour = shown => (shown.is_combined ? "#1c2530" : PALETTE[sweep.views.filter(other => !other.is_combined).indexOf(shown) % PALETTE.length]);
    const factors = views.flatMap(({effects}) => effects[figure].flat()).filter(factor => factor !== null);
    const up = numberScale([1, ...factors], factor => `\u00d7${Number(factor.toPrecision(3))}`);
    fill("effects",
        element("div.toolbar", element("h2", "Each parameter's effect"),
            menu("Figure", FIGURE_CHOICES, figure, name => ((page.effectFigure = name), showEffects(page)))),
        element("p.faint", views.map(shown => key(shown.name, colour(shown))),
            "Factors on the first level, averaged over the other axes. The heat map shows where two axes interact."),
        element("div.panels.plots", sweep.axes.map((axis, at) => panel(axis.name, describeEffect(axis, view.effects[figure][at], figure),
            plot(levelScale(axis.levels), up, axis.name, (x, y) =>
                views.map(shown => effectLine(shown.effects[figure][at], colour(shown), shown === view, x, y)).reverse())))));
}
