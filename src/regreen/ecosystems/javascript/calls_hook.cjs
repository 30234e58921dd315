// Loaded into every Node process of a command. Reports the calls of watched functions.
"use strict";
const { AsyncLocalStorage } = require("async_hooks");
const fs = require("fs");
const path = require("path");
const { inspect, types } = require("util");
const vm = require("vm");
const values = require("./values_hook.cjs");

const [MOST_CALLS, MOST_VARIED, MOST_YIELDED] = [300, 140, 40];
const [MS_A_FUNCTION, MS_IN_ALL, MS_STUCK] = [200, 600, 1000]; // for varying; the first two of CPU
const [MOST_NOTES, LONGEST_NOTE] = [2000, 4000];
const ON_ONE_LINE = { breakLength: Infinity, compact: true };
const KINDS = ["near", "known", "far", "wide", "edge"];

const plans = JSON.parse(fs.readFileSync(path.join(__dirname, "plan.json"), "utf8"));
const { openSync, writeSync } = fs; // now: a test may replace them
const { cpuUsage } = process;
const name = `${process.pid}-${require("worker_threads").threadId}`;
const varying = new AsyncLocalStorage(); // holds the varied call in hand, across its awaits
const [counts, spent, seen] = [{}, { all: 0 }, new Set()];
let file;

function report(...row) {
  file ??= openSync(path.join(__dirname, "..", `${name}.calls`), "a");
  writeSync(file, `${JSON.stringify(row)}\n`);
}

function quietly(action) {
  try {
    return action();
  } catch {
    return undefined;
  }
}

// A varied call may not write, start a process, use a connection or keep this process alive.
function guard(owner, pattern, isHarmless = () => false) {
  for (const key of Object.getOwnPropertyNames(owner).filter((each) => pattern.test(each))) {
    if (typeof owner[key] !== "function") continue;
    owner[key] = new Proxy(owner[key], {
      apply(target, self, args) {
        const call = varying.getStore();
        if (!call || isHarmless(key, args)) return Reflect.apply(target, self, args);
        if (self === process.stdout || self === process.stderr) return true;
        call.acts = true;
        throw new Error(`${key} in a varied call`);
      },
    });
  }
}
const WRITES = /^(append|ch|copy|cp|createWrite|link|mk|open|rename|rm|symlink|trunc|unlink|write)/;
const onlyReads = (key, args) => /^open/.test(key) && [undefined, "r", 0].includes(args[1]);
guard(fs, WRITES, onlyReads);
guard(fs.promises, WRITES, onlyReads);
guard(require("child_process"), /^(exec|fork|spawn)/);
guard(require("net").Socket.prototype, /^(connect|_writeGeneric)$/);
guard(require("net").Server.prototype, /^listen$/);
guard(process, /^(exit|kill|chdir)$/);
guard(globalThis, /^(setInterval|fetch)$/);
require("module").syncBuiltinESMExports();

const isLazy = (value) => types.isGeneratorObject(value);
const returned = (result, given) => ({
  returned: values.described(result),
  after: values.described(given),
});
const raised = (error) => ({
  raised: values.typeName(Object(error)),
  message: values.described(String(error?.message ?? error)),
});

// Tells `done` the outcome, once there is one, and hands on what the call gave.
function settle(call, describe, done) {
  const fail = (error) => {
    quietly(() => done(raised(error)));
    throw error;
  };
  const succeed = (result) => {
    quietly(() => done(describe(result)));
    return result;
  };
  let result;
  try {
    result = call();
  } catch (error) {
    fail(error);
  }
  const isBare = types.isPromise(result) && !Object.keys(result).length;
  return isBare ? result.then(succeed, fail) : succeed(result);
}

function finished(result) {
  if (!isLazy(result)) return result;
  const items = [];
  if (Symbol.asyncIterator in result)
    return (async () => {
      for await (const item of result) if (items.push(item) === MOST_YIELDED) break;
      return items;
    })();
  for (const item of result) if (items.push(item) === MOST_YIELDED) break;
  return items;
}

function vary(id, seed, target, self, original) {
  const cpu = () => Object.values(cpuUsage()).reduce((a, b) => a + b) / 1000;
  const end = cpu() + MS_A_FUNCTION - (spent[id] ?? 0);
  function attempt([kind, way, given]) {
    const [own, state] = [values.copied(given), { acts: false }];
    const inputs = values.described(own);
    const args = Object.keys(own).flatMap((key) => (key === "this" ? [] : [own[key]]));
    const describe = (result) => ({
      ...returned(result, own),
      rigged: kind === "copy" ? values.rigged([result, own]) : null,
    });
    const done = (outcome) => state.acts || report(id, kind, seed, way, inputs, outcome);
    const call = () => finished(Reflect.apply(target, own.this ?? self, args));
    const result = varying.run(state, () => quietly(() => settle(call, describe, done)));
    if (types.isPromise(result)) result.catch(() => {});
    return !state.acts && cpu() < end;
  }
  function run() {
    if (![1, 2].every(() => attempt(["copy", "", original]))) return;
    const others = [...values.neighbours(original, plans[id])];
    const some = (kind) => others.filter((each) => each[0] === kind).slice(0, MOST_VARIED);
    for (const other of KINDS.flatMap(some)) if (!attempt(other) && cpu() > end) return;
  }
  const start = cpu();
  // Only a script can be stopped in the middle of an endless loop.
  process[Symbol.for("regreen.run")] = run;
  quietly(() => vm.runInThisContext('process[Symbol.for("regreen.run")]()', { timeout: MS_STUCK }));
  if (varying.getStore()) varying.enterWith(undefined); // it was stopped inside a call
  spent[id] = (spent[id] ?? 0) + cpu() - start;
  spent.all += cpu() - start;
}

function observed(id, target, self, args) {
  const call = () => Reflect.apply(target, self, args);
  if (varying.getStore() || (counts[id] = (counts[id] ?? 0) + 1) > MOST_CALLS) return call();
  const seed = `${name}.${counts[id]}`;
  // A module's exports are no receiver, and neither is the global object.
  const isReceiver = values.isPlain(self) && values.typeName(self) !== "Object" && !self.globalThis;
  const given = { ...args, ...(isReceiver ? { this: self } : {}) };
  const inputs = quietly(() => values.described(given));
  if (inputs === undefined) return call();
  const key = id + JSON.stringify(inputs);
  const hasTime = (spent[id] ?? 0) < MS_A_FUNCTION && spent.all < MS_IN_ALL;
  const original = plans[id] && hasTime && !seen.has(key) && quietly(() => values.copied(given));
  seen.add(key);
  // What is lazy is left to the copy, which may use it up.
  const describe = (result) => (isLazy(result) ? null : returned(result, given));
  return settle(call, describe, (outcome) => {
    report(id, "real", seed, "", inputs, outcome);
    if (original) vary(id, seed, target, self, original);
  });
}

process.regreenCalls = {
  watch: (id, target) =>
    new Proxy(target, { apply: (_, self, args) => observed(id, target, self, args) }),
  ran(mark) {
    if (!seen.has(mark) && seen.add(mark)) report(mark, "ran");
  },
  // Past the limit, an empty text takes back a value that is no longer the last.
  saw(mark, read) {
    if ((counts[mark] = (counts[mark] ?? 0) + 1) > MOST_NOTES + 1) return;
    const text = (value) => (typeof value === "function" ? "" : inspect(value, ON_ONE_LINE));
    const seen = counts[mark] <= MOST_NOTES && quietly(() => text(read()).slice(0, LONGEST_NOTE));
    report(mark, seen || "", "saw");
  },
};
