// Prints the median milliseconds that npm's jsonata takes over a job's steps, with the data already in memory.
const [library, file, runs] = process.argv.slice(2);
const { document, steps } = JSON.parse(require("fs").readFileSync(file, "utf8"));
const compiled = steps.map((step) => require(library)(step));

(async () => {
  const times = [];
  for (let run = 0; run < Number(runs); run++) {
    const started = performance.now();
    for (const step of compiled) await step.evaluate(document);
    times.push(performance.now() - started);
  }
  console.log(times.sort((a, b) => a - b)[times.length >> 1]);
})();
