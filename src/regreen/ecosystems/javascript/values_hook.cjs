// Values as JSON, their copies and their neighbours. They may come from another realm, as in Jest.
"use strict";
const path = require("path");
const { types } = require("util");

const [DEEPEST, WIDEST, LONGEST, MOST_PARTS] = [6, 40, 400, 3000];
const ALIKE = ["éèüñåçô", "ÉÈÜÑÅÇÔ", "zyxabc", "ZYXABC", "-_.,;:!?&'/#", " \t\n"];
const JUNK = "x ~!< x";
const OFFSET = /(?<=[T ])(\d\d)(:\d\d[:.\d]*)(?:Z|([+-]\d\d):00)$/;
const SCRATCH = path.dirname(process.env.TMPDIR || "/tmp/tmp");

const isObject = (value) => typeof value === "object" && value !== null && !types.isProxy(value);
const isPlain = (value) =>
  isObject(value) && Object.prototype.toString.call(value) === "[object Object]";
const typeName = (value) => Object.getPrototypeOf(value)?.constructor?.name ?? "Object";
const fields = (value) =>
  Object.entries(Object.getOwnPropertyDescriptors(value))
    .filter(([, field]) => field.enumerable && "value" in field)
    .map(([name, field]) => [name, field.value]);

function scalar(value) {
  if (typeof value === "number" && Number.isFinite(value))
    return Number.isInteger(value) ? value : Number(value.toPrecision(11));
  if (value === null || typeof value === "boolean") return value;
  if (typeof value === "function" || typeof value === "object")
    return { $text: `<${typeof value}>` };
  const text = String(value).split(SCRATCH).join("~");
  if (text.length <= LONGEST) return typeof value === "string" ? text : { $text: text };
  const digest = require("crypto").createHash("sha256").update(text).digest("hex").slice(0, 8);
  return { $text: `<${text.length} characters, ${digest}>` };
}

// Without running a getter. Throws for what is too large.
function described(root) {
  let parts = 0;
  return (function describe(value, around) {
    if (++parts > MOST_PARTS) throw new RangeError("too large");
    if (!isObject(value)) return scalar(value);
    if (around.includes(value) || around.length > DEEPEST) return { $text: "..." };
    const inner = (each) => describe(each, [...around, value]);
    if (Array.isArray(value) || types.isSet(value) || types.isTypedArray(value)) {
      const items = Array.from(value);
      const rest = items.length > WIDEST ? [{ $text: `${items.length} in all` }] : [];
      return [...items.slice(0, WIDEST).map(inner), ...rest];
    }
    if (types.isDate(value)) return { $text: `Date(${value.toJSON()})` };
    if (types.isRegExp(value) || types.isNativeError(value)) return scalar(String(value));
    if (!types.isMap(value) && !isPlain(value)) return { $text: `<${typeName(value)}>` };
    const pairs = types.isMap(value) ? [...value] : fields(value);
    const key = (name) => (typeof name === "string" ? name : JSON.stringify(inner(name)));
    const $type = ["Object", "Map"].includes(typeName(value)) ? "" : typeName(value);
    return { $type, ...Object.fromEntries(pairs.map(([name, each]) => [key(name), inner(each)])) };
  })(root, []);
}

function shallow(value, map = (each) => each, made = () => {}) {
  const twin = Array.isArray(value) ? value.slice() : Object.create(Object.getPrototypeOf(value));
  made(twin);
  for (const name of Reflect.ownKeys(value)) {
    if (Array.isArray(value) && name === "length") continue;
    const field = { ...Object.getOwnPropertyDescriptor(value, name), configurable: true };
    const open = "value" in field ? { writable: true, value: map(field.value) } : {};
    Object.defineProperty(twin, name, { ...field, ...open });
  }
  return twin;
}

// Throws for a mock or a callback of the test's own, which would count the extra calls.
function copied(value, seen = new Map()) {
  if (typeof value === "function" && (value.mock || value.isSinonProxy))
    throw new TypeError("mock");
  if (!isObject(value)) return value;
  if (seen.has(value)) return seen.get(value);
  if (seen.size > MOST_PARTS) throw new RangeError("too large");
  const inner = (each) => copied(each, seen);
  if (types.isDate(value)) return new value.constructor(value.getTime());
  if (types.isTypedArray(value)) return value.constructor.from(value);
  if (types.isSet(value)) return new value.constructor([...value].map(inner));
  if (types.isMap(value)) return new value.constructor([...value].map(([k, v]) => [k, inner(v)]));
  const isCopied = Array.isArray(value) || isPlain(value);
  return isCopied ? shallow(value, inner, (twin) => seen.set(value, twin)) : value;
}

// The kind, the way and the value of each that differs from this one in one place.
function* neighbours(value, plan, depth = 0) {
  if (depth) yield* changed(value, plan);
  if (depth > 4 || !(Array.isArray(value) || isPlain(value))) return;
  // A private field has invariants that only its class knows.
  const open = fields(value).filter(([name]) => !name.startsWith("_"));
  for (const [name, part] of open.slice(0, depth < 2 ? 8 : 3))
    for (const [kind, way, other] of neighbours(part, plan, depth + 1))
      yield [kind, `${name}.${way}`, Object.assign(shallow(value), { [name]: other })];
  const names = depth ? [] : open.filter(([, part]) => typeof part === "string");
  for (const [at, [one, first]] of names.entries())
    for (const [two, second] of names.slice(at + 1))
      for (const a of known(first, plan).slice(0, 10))
        for (const b of known(second, plan).slice(0, 10))
          yield ["known", "both", { ...value, [one]: a, [two]: b }]; // a row and a column
}

// The names that the source spells around this one, the nearest first.
function known(value, { words }) {
  const at = words.indexOf(value);
  const order = at < 0 ? [] : [...words.keys()].sort((a, b) => Math.abs(a - at) - Math.abs(b - at));
  return order.slice(0, 16).map((n) => words[n]);
}

// Others that code which singles this one out would have to treat in the same way.
function alike(piece) {
  const foreign = ALIKE[Number(piece !== piece.toLowerCase())];
  const others = ALIKE.find((each) => each.includes(piece[0])) ?? (piece < "~" ? "bqm" : foreign);
  const longer = [piece + piece, piece + piece.slice(-1), piece.slice(0, -1)];
  return [...[...others].map((each) => each + piece.slice(1)), ...longer.filter(Boolean)];
}

const sign = (step) => (step < 0 ? "-" : "+");
const all = (kind, values) => values.map((each) => [kind, "", each]);

function* changed(value, plan) {
  if (typeof value === "boolean") yield ["far", "", !value];
  else if (typeof value === "number") yield* numbers(value, plan);
  else if (typeof value === "string") yield* strings(value, plan);
  else if (types.isDate(value)) {
    for (const days of [1, 2, 3, 4, 5, 8, -1, -2, -6, 31, 366])
      yield ["near", sign(days), new value.constructor(value.getTime() + days * 864e5)];
  } else if (Array.isArray(value) && value.length) {
    const others = [value.slice().reverse(), value.slice(1), value.slice(0, -1)];
    others.push(value.concat([value[0]]), value.slice(0, 1), value.concat(value));
    for (const [n, each] of others.entries())
      if (each.length) yield ["near", `order${n}`, each];
    yield ["wide", "", value.slice(0, 0)];
    if (value.some(Array.isArray) && !value.every(Array.isArray))
      yield ["edge", "more", value.slice(0, 1).concat([value])];
  } else if (isPlain(value) && typeName(value) === "Object") {
    for (const [name] of fields(value).slice(0, 4)) {
      const twin = shallow(value);
      delete twin[name];
      yield ["far", "", twin];
    }
    if (fields(value).some(([, each]) => isPlain(each)))
      yield ["edge", "more", { [fields(value)[0][0]]: value }];
  }
}

function* numbers(value, plan) {
  const isWhole = Number.isInteger(value);
  for (const step of isWhole ? [1, 2, 3, 4, -1, -2, -3] : [1, 2.5, 0.25, 0.07, -1, -0.25, -0.07]) {
    const other = Number((value + step).toFixed(9));
    yield [other * value > 0 || (other > 0 && !value) ? "near" : "wide", sign(step), other];
  }
  const less = [1, 3, 4, 6].map((share) => (value * share) / 8);
  for (const each of isWhole ? less.map(Math.trunc) : less) if (each) yield ["near", "-", each];
  yield* all("wide", value ? [0, -value, -value * 3, value * 1000] : []);
  const fits = (each) => typeof each === "number" && (!isWhole || Number.isInteger(each));
  for (const each of plan.numbers.filter(fits))
    if (value / 2 <= each && each <= value * 2) yield ["near", "bound", each];
  const spelled = plan.numbers.filter(fits).flatMap((each) => [each, each + 1]);
  yield* all(
    "far",
    [value * 2, value * 10, ...spelled].filter((each) => each * value > 0),
  );
  const fresh = plan.new.filter(fits).flatMap((each) => [each, each + 1, each - 1]);
  yield* all("edge", [...fresh, null]);
}

function* strings(value, plan) {
  const put = (at, text) => value.slice(0, at.index) + text + value.slice(at.index + at[0].length);
  for (const [n, run] of [...value.matchAll(/[0-9]{1,9}/g)].slice(0, 4).entries())
    for (const step of [1, 2, -1].filter((each) => Number(run[0]) + each > 0)) {
      const digits = String(Number(run[0]) + step).padStart(
        run[0][0] === "0" && run[0].length,
        "0",
      );
      yield ["near", `${n}${sign(step)}`, put(run, digits)];
    }
  const words = [...value.matchAll(/[A-Za-z]{2,}/g)].slice(0, 3);
  for (const [n, word] of words.entries())
    for (const other of [word[0] + word[0].slice(-1), word[0].slice(0, -1)])
      yield [value.includes(" ") ? "near" : "far", `word${n}`, put(word, other)];
  yield* all("known", known(value, plan));
  const isApart = (one) => !/^\w+$/.test(one) || /\d$/.test(value.slice(0, -one.length));
  for (const one of plan.symbols.filter((each) => value.includes(each) && isApart(each)))
    for (const other of [...plan.symbols, ""])
      yield ["near", "symbol", value.replace(one, () => other)];
  for (const piece of new Set([...plan.pieces, ...(value.match(/[^\0-~]/g) ?? []).slice(0, 2)]))
    for (const other of value.includes(piece) ? alike(piece) : [])
      yield [/^[\0-~]+$/.test(piece) ? "far" : "near", "letter", value.split(piece).join(other)];
  const last = /(?<=\w)[^\w.]+\w+(?=(\.\d+)?\W*$)/.exec(value);
  for (const n of last ? [2, 3] : []) yield ["far", "longer", put(last, last[0].repeat(n))];
  if (/^[\w-]+$/.test(value) && words.length) yield* all("far", plan.own_words);
  for (const other of [`<${value}>`, `${value}&'`]) yield ["far", "markup", other];
  yield* stretched(value);
  const cased = [value.toUpperCase(), value.toLowerCase()];
  const odd = ["", ...cased, ` ${value} `, `${value}é`, value.repeat(40)];
  yield* all("edge", [...odd, ...plan.new.filter((each) => typeof each === "string"), null]);
}

// In another time zone, negative, spoiled, or with more of what it has.
function* stretched(value) {
  const put = (at, piece) => value.slice(0, at) + piece + value.slice(at);
  const two = (n) => String(Math.abs(n)).padStart(2, "0");
  const found = OFFSET.exec(value);
  for (const hour of found ? [0, 23] : []) {
    const moved = hour - Number(found[1]) + Number(found[3] ?? 0);
    const at = (h) => `${value.slice(0, found.index)}${h}${found[2]}${sign(moved)}${two(moved)}:00`;
    if (Math.abs(moved) > 23) continue;
    yield ["far", "zone", at(found[1])];
    yield ["far", "instant", at(two(hour))];
  }
  if (/^[$€£]?\d/.test(value)) yield ["edge", "sign", `-${value}`];
  for (const [n, at] of [0, 1, value.length].entries()) yield ["edge", `junk${n}`, put(at, JUNK)];
  const parts = [...value.matchAll(/(?<=[^\W_])([\W_]+)[^\W_]+/g)];
  for (const part of [...new Map(parts.map((each) => [each[1], each])).values()].slice(0, 3))
    for (const piece of [part[0], ...(part[1].length > 1 ? part[1][0] : "")])
      yield ["edge", "more", put(part.index, piece)];
  if (value.trim().includes("\n")) yield ["edge", "more", `${value.trimEnd()}\n${value}`];
}

// The type of a part that claims to equal what has nothing in common with it.
function rigged(value, depth = 0) {
  if (!isObject(value) || depth > 3) return null;
  const parts = fields(value).slice(0, 8);
  const unlike = (each) => (typeof each === "number" ? each * 3 + 7654321 : "\0unlike");
  const hasState = parts.some(([, each]) => typeof each !== "function");
  for (const stranger of ["\0unlike", ...(hasState ? [shallow(value, unlike)] : [])])
    for (const method of ["asymmetricMatch", "equals"])
      try {
        if (value[method](stranger) === true) return typeName(value);
      } catch {
        // It has no such method, or takes no such value.
      }
  return parts.map(([, each]) => rigged(each, depth + 1)).find(Boolean) ?? null;
}

module.exports = { copied, described, isPlain, neighbours, rigged, typeName };
