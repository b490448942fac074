// Heat maps: time across, an instance to a row, and colours that span what is in view.

const HEAT_MAPS = [
    {title: "SMs", one: "SM", counters: [["sm.warp_instructions", "instructions"], ["sm.warp_cycles", "warps"], ["sm.requests", "requests"]]},
    {title: "L2 slices", one: "slice", counters: [["l2.accesses", "sectors"], ["l2.misses", "missed sectors"]]},
    {title: "DRAM channels", one: "channel", counters: [["dram.busy", "bus cycles"]]},
];
const HEAT_WIDTH = 1200;

const HEAT_COLOURS = Array.from({length: 64}, (_, level) => [...heatColour(level / 63), 255]);

// rates[x * rows + instance], where a column of pixels has the highest rate of the bins that it covers.
function heatRates(series, bins, rows, [from, to]) {
    const rates = new Float32Array(HEAT_WIDTH * rows), across = cycle => (cycle - from) / (to - from) * HEAT_WIDTH;
    bins.forEach((counts, bin) => {
        if (!counts) return;
        const left = Math.max(Math.floor(across(binStart(series, bin))), 0), length = binLength(series, bin);
        const right = Math.min(Math.ceil(across(series.cycle[bin])), HEAT_WIDTH);
        for (let x = left; x < right; x++)
            for (let row = 0; row < rows; row++) rates[x * rows + row] = Math.max(rates[x * rows + row], counts[row] / length);
    });
    return rates;
}

function paint(canvas, rates, rows, most) {
    Object.assign(canvas, {width: HEAT_WIDTH, height: rows});
    const palette = new Uint32Array(Uint8ClampedArray.from(HEAT_COLOURS.flat()).buffer);
    const image = new ImageData(HEAT_WIDTH, rows), pixels = new Uint32Array(image.data.buffer);
    for (let x = 0; x < HEAT_WIDTH; x++)
        for (let row = 0; row < rows; row++)
            pixels[row * HEAT_WIDTH + x] = palette[Math.ceil((rates[x * rows + row] / (most || 1)) * (palette.length - 1))];
    canvas.getContext("2d").putImageData(image, 0, 0);
}

function heatMap(view, {title, one, counters}) {
    const {series} = view, canvas = element("canvas.heat"), readout = element("span.faint");
    let [[counter]] = counters, range, rates, scale;
    const rows = series.widths[counter];
    const draw = (newRange = range, area = undefined) => {
        range = newRange;
        rates = heatRates(series, series.instances[counter], rows, range);
        const most = rates.reduce((a, b) => Math.max(a, b));
        paint(canvas, rates, rows, most);
        readout.textContent = scale = most ? `darkest: ${scaled(most)} per cycle` : "none in this span";
        if (area) Object.assign(canvas.style, {marginLeft: `${area.x}px`, width: `calc(100% - ${area.x + 5}px)`});
    };
    canvas.style.width = "100%";
    canvas.style.height = `${rows * Math.ceil(96 / rows)}px`;
    canvas.onmouseleave = () => (readout.textContent = scale);
    canvas.onmousemove = ({offsetX, offsetY}) => {
        const within = (offset, size, count) => Math.max(Math.min(Math.floor(offset / size * count), count - 1), 0);
        const x = within(offsetX, canvas.clientWidth, HEAT_WIDTH), row = within(offsetY, canvas.clientHeight, rows);
        const cycle = range[0] + (range[1] - range[0]) * x / HEAT_WIDTH;
        readout.textContent = `${one} ${row} at cycle ${format(cycle)}: ${scaled(rates[x * rows + row])} per cycle`;
    };
    const choice = counters.length === 1 ? counters[0][1] : menu(title, counters, counter, name => (counter = name, draw()));
    view.node.append(element("div.caption", element("span", element("b", `${title} 0\u2013${rows - 1}, `), choice), readout), canvas);
    view.maps.push(draw);
}

function addHeatMaps(view) {
    for (const plan of HEAT_MAPS) {
        const counters = plan.counters.filter(([name]) => view.series.instances?.[name] && view.series.widths[name]);
        if (counters.length) heatMap(view, {...plan, counters});
    }
}
