// Loaded into every Node process of a command, so that a runner reports even behind `npm test`.
"use strict";
const fs = require("fs");
const path = require("path");

const reportPath = (suffix) => path.join(__dirname, `${process.pid}-${Date.now()}.${suffix}`);
const given = (flag) => process.argv.some((word) => word.toLowerCase().startsWith(flag));

// The files of the tests that this run is narrowed to.
function onlyFiles(runner) {
  const list = path.join(__dirname, `only-${runner}.tsv`);
  const rows = fs.existsSync(list) ? fs.readFileSync(list, "utf8").split("\n") : [];
  return [...new Set(rows.map((row) => row.split("\t")[0]).filter(Boolean))];
}

function addArguments(words) {
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...words);
  process.env.REGREEN_INSIDE_A_RUNNER = "1";
}

function hookJest() {
  if (given("--outputfile")) return;
  const report = [...(given("--json") ? [] : ["--json"]), `--outputFile=${reportPath("jest")}`];
  addArguments([...report, ...onlyFiles("jest")]);
}

function hookVitest() {
  if (given("--outputfile")) return;
  const visible = given("--reporter") ? [] : ["--reporter=default"];
  const report = ["--reporter=json", `--outputFile.json=${reportPath("vitest")}`];
  addArguments([...visible, ...report, ...onlyFiles("vitest")]);
}

// Mocha takes one reporter only, so listen beside it.
function hookMocha(directory) {
  const { Runner } = require(directory);
  const outcomes = { pass: "passed", fail: "failed", pending: "skipped" };
  const report = reportPath("mocha");
  const { appendFileSync } = fs;
  const { emit } = Runner.prototype;
  Runner.prototype.emit = function (event, test) {
    process.env.REGREEN_INSIDE_A_RUNNER = "1";
    if (outcomes[event]) {
      const row = [test.file, test.fullTitle(), outcomes[event], test.type === "hook"];
      appendFileSync(report, `${JSON.stringify(row)}\n`);
    }
    return emit.apply(this, arguments);
  };
}

const main = process.argv[1] && fs.existsSync(process.argv[1]) && fs.realpathSync(process.argv[1]);
if (main && !process.env.REGREEN_INSIDE_A_RUNNER && !process.env.PYTEST_CURRENT_TEST) {
  const mocha = /^(.*\/mocha)\/(bin\/_?mocha(\.js)?|lib\/cli\/cli\.js)$/.exec(main);
  if (/\/jest(-cli)?\/bin\/jest\.js$|\/react-scripts\/scripts\/test\.js$/.test(main)) hookJest();
  else if (main.endsWith("/vitest/vitest.mjs")) hookVitest();
  else if (mocha) hookMocha(mocha[1]);
}
