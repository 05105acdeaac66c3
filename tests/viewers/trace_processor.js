// Loads a file into Perfetto's trace processor, and prints the rows of each query as JSON.
// node trace_processor.js PERFETTO_FOLDER FILE SQL...
"use strict";

const fs = require("fs");
const path = require("path");
const vm = require("vm");

const [folder, file, ...queries] = process.argv.slice(2);

// From trace_processor.proto.
const RPC = {sequence: 1, request: 2, data: 101, query: 103, appendResult: 201, queryResult: 203};
const METHOD = {append: 1, finalize: 2, query: 3};
const RESULT = {columnName: 1, error: 2, batch: 3};
const BATCH = {types: 1, integers: 2, floats: 3, strings: 5};
const CELL = {null: 1, integer: 2, float: 3, string: 4};

function encode(...fields) {
  const varint = value => {
    const bytes = [];
    for (; value > 127; value = Math.floor(value / 128)) bytes.push(value % 128 + 128);
    return Buffer.from([...bytes, value]);
  };
  return Buffer.concat(fields.flatMap(([number, value]) => Buffer.isBuffer(value)
    ? [varint(8 * number + 2), varint(value.length), value] : [varint(8 * number), varint(value)]));
}

class Reader {
  constructor(bytes) {
    this.rest = bytes;
  }

  take(size) {
    const taken = this.rest.subarray(0, size);
    this.rest = this.rest.subarray(size);
    return taken;
  }

  varint() {
    const bytes = this.take(this.rest.findIndex(byte => byte < 128) + 1);
    return Number(BigInt.asIntN(64, bytes.reduceRight((sum, byte) => sum * 128n + BigInt(byte % 128), 0n)));
  }
}

// Gives a function from a field's number to its values.
function decode(bytes) {
  const fields = [];
  for (const reader = new Reader(bytes); reader.rest.length;) {
    const tag = reader.varint();
    const value = reader.varint();
    fields.push([tag >> 3, tag % 8 === 2 ? reader.take(value) : value]);
  }
  return wanted => fields.filter(([number]) => number === wanted).map(([, value]) => value);
}

function cellsOf(batch) {
  const integers = new Reader(Buffer.concat(batch(BATCH.integers)));
  const floats = new Reader(Buffer.concat(batch(BATCH.floats)));
  const strings = Buffer.concat(batch(BATCH.strings)).toString().split("\0").values();
  const readers = {
    [CELL.null]: () => null,
    [CELL.integer]: () => integers.varint(),
    [CELL.float]: () => floats.take(8).readDoubleLE(),
    [CELL.string]: () => strings.next().value,
  };
  return [...Buffer.concat(batch(BATCH.types))].map(type => readers[type]());
}

// The engine is written for a web worker, and answers on the port that it is given.
class Engine {
  constructor() {
    this.sent = 0;
    this.port = {postMessage: bytes => this.received.push(Buffer.from(bytes))};
    globalThis.onmessage({data: this.port});
  }

  ask(method, resultField, ...argument) {
    this.received = [];
    this.port.onmessage({data: encode([1, encode([RPC.sequence, this.sent++], [RPC.request, method], ...argument)])});
    const results = decode(Buffer.concat(this.received))(1).flatMap(reply => decode(reply)(resultField)).map(decode);
    const error = results.flatMap(result => result(RESULT.error)).join("");
    if (error) throw new Error(error);
    return results;
  }

  query(sql) {
    const results = this.ask(METHOD.query, RPC.queryResult, [RPC.query, encode([1, Buffer.from(sql)])]);
    const width = results[0](RESULT.columnName).length;
    const cells = results.flatMap(result => result(RESULT.batch)).flatMap(batch => cellsOf(decode(batch)));
    return Array.from({length: cells.length / width}, (_, row) => cells.slice(row * width, (row + 1) * width));
  }
}

globalThis.self = globalThis;
globalThis.location = {href: "file:///"};
globalThis.fetch = undefined;
globalThis.importScripts = () => {};
globalThis.XMLHttpRequest = class {
  response = fs.readFileSync(path.join(folder, "trace_processor.wasm"));
  open() {}
  send() {}
};
console.log = console.error;
vm.runInThisContext(fs.readFileSync(path.join(folder, "engine_bundle.js"), "utf8"));

// With nothing left to do, the WebAssembly has been compiled.
process.once("beforeExit", () => {
  const engine = new Engine();
  engine.ask(METHOD.append, RPC.appendResult, [RPC.data, fs.readFileSync(file)]);
  engine.ask(METHOD.finalize, 0);
  process.stdout.write(JSON.stringify(queries.map(sql => engine.query(sql))));
});
