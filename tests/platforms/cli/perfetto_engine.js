// node perfetto_engine.js FOLDER: the trace processor of Perfetto's UI, from stdin to stdout.
// It is built as a web worker, whose surroundings this supplies.
const fs = require("fs"), path = require("path"), vm = require("vm");
const file = (name) => fs.readFileSync(path.join(process.argv[2], name));

const worker = {
    WorkerGlobalScope: class {}, location: { href: "" },
    console: new console.Console(process.stderr),
    crypto, performance, setTimeout, TextDecoder, Uint8Array,
    XMLHttpRequest: class {
        open(method, name) { this.response = file(name); }
        send() {}
    },
};
worker.self = worker;
vm.runInNewContext(file("engine_bundle.js").toString(), worker);

const port = { postMessage: (reply) => process.stdout.write(reply) };
worker.onmessage({ data: port });
setImmediate(() => port.onmessage({ data: fs.readFileSync(0) }));
