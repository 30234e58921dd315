// Loaded into every Node process of a command, so that a runner reports even behind `npm test`.
"use strict";
const fs = require("fs");
const path = require("path");

const reportPath = (suffix) => path.join(__dirname, `${process.pid}-${Date.now()}.${suffix}`);
const given = (...flags) =>
  process.argv.some((word) => flags.some((flag) => word.toLowerCase().startsWith(flag)));
const unlessGiven = (word, ...flags) => (given(...flags) ? [] : [word]);
const escaped = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
const isListing = fs.existsSync(path.join(__dirname, "listing"));

// The files and a pattern for the names that this run is narrowed to. Either may be unknown.
function only(runner) {
  if (isListing) return { files: null, pattern: "(?!)" }; // what it leaves out is reported as skipped
  const list = path.join(__dirname, `only-${runner}.tsv`);
  const rows = fs.existsSync(list) ? fs.readFileSync(list, "utf8").split("\n").slice(0, -1) : [];
  const [files, names] = [0, 1].map((column) => {
    const cells = [...new Set(rows.map((row) => row.split("\t")[column]))];
    return cells.length && !cells.includes("") ? cells : null;
  });
  // Runners differ in what they put between a test's title and its suite's.
  const patterns = names && names.map((name) => name.split(/\s+/).map(escaped).join("[\\s>]+"));
  return { files, pattern: patterns && `(^|\\s)(${patterns.join("|")})\\s*$` };
}

function addArguments(words) {
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...words);
  process.env.REGREEN_INSIDE_A_RUNNER = "1";
}

// For Jest and Vitest. The tests may be in another package of the same command.
function narrowing({ files, pattern }) {
  const names = ["-t", "--testnamepattern", "--test-name-pattern"];
  return [
    ...(files ? unlessGiven("--passWithNoTests", "--passwithno", "--pass-with-no") : []),
    ...(pattern ? unlessGiven(`--testNamePattern=${pattern}`, ...names) : []),
  ];
}

function hookJest() {
  // The cache's own path is part of its keys, and HOME is the same in every copy.
  const cache = unlessGiven(`--cacheDirectory=${process.env.HOME}/.jest`, "--cachedir");
  if (fs.existsSync(process.env.HOME || "")) process.argv.splice(2, 0, ...cache);
  if (given("--outputfile")) return;
  const wanted = only("jest");
  // Paths would add to the command's own, so the others are ignored.
  const others = wanted.files && `^(?!(${wanted.files.map(escaped).join("|")})$)`;
  addArguments([
    ...unlessGiven("--json", "--json"),
    `--outputFile=${reportPath("jest")}`,
    ...narrowing(wanted),
    ...(others ? [`--testPathIgnorePatterns=${others}`] : []),
  ]);
}

function hookVitest() {
  if (given("--outputfile")) return;
  const wanted = only("vitest");
  addArguments([
    ...unlessGiven("--reporter=default", "--reporter"),
    "--reporter=json",
    `--outputFile.json=${reportPath("vitest")}`,
    ...(wanted.files || []),
    ...narrowing(wanted),
  ]);
}

// Mocha takes one reporter only, so listen beside it. Every file loads: any may hold a root hook.
function hookMocha(directory) {
  const { Runner } = require(directory);
  const outcomes = { pass: "passed", fail: "failed", pending: "skipped" };
  const report = reportPath("mocha");
  const { appendFileSync } = fs;
  const { emit, run } = Runner.prototype;
  const record = (test, outcome) => {
    const row = [test.file, test.fullTitle(), outcome, test.type === "hook"];
    appendFileSync(report, `${JSON.stringify(row)}\n`);
  };
  Runner.prototype.emit = function (event, test) {
    process.env.REGREEN_INSIDE_A_RUNNER = "1";
    if (outcomes[event]) record(test, outcomes[event]);
    return emit.apply(this, arguments);
  };
  const { files, pattern } = only("mocha");
  const isWanted = (test) =>
    pattern ? new RegExp(pattern).test(test.fullTitle()) : !files || files.includes(test.file);
  const prune = (suite) => {
    if (isListing) suite.tests.forEach((test) => record(test, "skipped"));
    suite.tests = suite.tests.filter(isWanted);
    suite.suites.forEach(prune);
  };
  Runner.prototype.run = function () {
    Runner.prototype.run = run;
    prune(this.suite);
    return run.apply(this, arguments);
  };
}

// `node --test` starts a process for each file, and only some versions load this hook before that.
function hookNodeTest(file) {
  const { files, pattern } = only("node:test");
  const option = pattern && !process.execArgv.some((word) => word.startsWith("--test-name-pattern"))
    ? [`--test-name-pattern=${pattern}`]
    : [];
  if (!process.env.NODE_TEST_CONTEXT) {
    const isHere = (each) => each.startsWith(process.cwd() + path.sep) && fs.existsSync(each);
    const present = (files || []).filter(isHere);
    if (present.length) process.argv.splice(1, Infinity, ...present);
    process.execArgv.push(...option);
    return;
  }
  if (files && !files.includes(file)) process.exit(0);
  if (option.length) {
    const words = [...process.execArgv, ...option, ...process.argv.slice(1)];
    const again = require("child_process").spawnSync(process.execPath, words, { stdio: "inherit" });
    process.exit(again.status === null ? 1 : again.status);
  }
  if (files || pattern) process.env.REGREEN_INSIDE_A_RUNNER = "1";
}

const main = process.argv[1] && fs.existsSync(process.argv[1]) && fs.realpathSync(process.argv[1]);
if (!process.env.REGREEN_INSIDE_A_RUNNER && !process.env.PYTEST_CURRENT_TEST) {
  const mocha = /^(.*\/mocha)\/(bin\/_?mocha(\.js)?|lib\/cli\/cli\.js)$/.exec(main);
  if (process.env.NODE_TEST_CONTEXT ? main : process.execArgv.includes("--test")) hookNodeTest(main);
  else if (/\/jest(-cli)?\/bin\/jest\.js$|\/react-scripts\/scripts\/test\.js$/.test(main)) hookJest();
  else if (/\/vitest\/vitest\.mjs$/.test(main)) hookVitest();
  else if (mocha) hookMocha(mocha[1]);
}
