// A Shell's jobs, and the output of one as it grows.
import { poll, request, sleep } from "./api.js";
import { h } from "./dom.js";
import { afterDraw, redraw } from "./frame.js";
import { card, health, line, notice } from "./parts.js";
import { clock, count } from "./text.js";
/** @import { Problem } from "./api.js" */

/** @typedef {{job_id: string, command: string, started: string, running: boolean, exit_code: number|null}} Job */

const keptOutput = 128 * 1024;
const colours = /\u001b\[[0-9;]*[mK]/g;
const erasure = /\u001b\[[02]?K/;

/** After a carriage return, text overwrites its line, as that of a progress bar does. @param {string} text */
function asOnTerminal(text) {
  /** @param {string} shown @param {string} written */
  const overwrite = (shown, written) => {
    const plain = written.replace(colours, "");
    return erasure.test(written) ? plain : plain + shown.slice(plain.length);
  };
  return text.split("\n").map((row) => row.split("\r").reduce(overwrite, "")).join("\n");
}

/** @param {string} source @param {string} target */
export function jobsPanel(source, target) {
  const stop = new AbortController();
  let stopOutput = new AbortController();
  /** @type {Job[]|undefined} */
  let jobs;
  /** @type {Problem|undefined} */
  let problem;
  let shown = "";
  /** Until the person chooses a job, the newest is shown. */
  let chosen = false;
  let output = { text: "", cut: false, fault: "" };

  poll(stop.signal, async () => {
    jobs = (await (await request(source, `jobs/${target}`, { signal: stop.signal })).json()).jobs ?? [];
    problem = undefined;
    const newest = jobs?.at(-1)?.job_id;
    chosen &&= jobs?.some(({ job_id }) => job_id === shown) ?? false;
    if (newest && !chosen && newest !== shown) follow(newest);
    redraw();
    await sleep(1000);
  }, (cause) => (problem = cause));

  /** @param {string} id */
  function follow(id) {
    stopOutput.abort();
    const own = (stopOutput = new AbortController());
    let cursor = -keptOutput;
    shown = id;
    output = { text: "", cut: false, fault: "" };
    poll(own.signal, async () => {
      const route = `jobs/${target}&job=${encodeURIComponent(id)}&cursor=${cursor}`;
      const part = await (await request(source, route, { signal: own.signal })).json();
      // A job that writes faster than anyone reads is followed at its end.
      const behind = part.more > keptOutput;
      cursor = behind ? -keptOutput : part.cursor;
      append(part.output, part.cursor > keptOutput);
      if (!part.running && !part.more) own.abort();
      await sleep(100);
      if (behind && !own.signal.aborted) output.text += "\n[…]\n";
    }, (cause) => (output.fault = cause.message));
    redraw();
  }

  /** @param {string} text @param {boolean} cut */
  function append(text, cut) {
    output = { text: (output.text + text).slice(-keptOutput), cut, fault: "" };
    const box = document.querySelector("[data-output]");
    if (box && box.scrollHeight - box.scrollTop - box.clientHeight > 40) return redraw();
    afterDraw(() => document.querySelector("[data-output]")?.scrollTo(0, 2 ** 30));
  }

  /** @param {Job} job */
  function row({ job_id, command, started, running, exit_code }) {
    const onclick = () => {
      chosen = true;
      follow(job_id);
    };
    const ended = health(exit_code === 0 ? "success" : "failure", exit_code === null ? "ended" : `exit ${exit_code}`);
    return h("button.row.job", { key: job_id, "data-job": job_id, "aria-current": job_id === shown, onclick },
      line(command, ".tool"), h("time.quiet", {}, clock(started)), running ? health("running") : ended);
  }

  function body() {
    if (problem) {
      const forbidden = problem.status === 403;
      return notice(forbidden ? "forbidden" : "empty", forbidden ? "lock" : "shell", "The jobs cannot be shown",
        problem.message, "They appear here by themselves once they can.");
    }
    if (!jobs) return notice("loading", "busy", "Fetching the jobs");
    if (jobs.length === 0) {
      return notice("empty", "shell", "No jobs yet", "When an agent starts a job, its output grows here.");
    }
    return [
      h("div.scroll.jobs", {}, jobs.toReversed().map(row)),
      h("pre.output", { key: shown, "data-output": shown, tabindex: 0, role: "group", "aria-label": "Output" },
        output.cut && h("span.quiet", {}, "Earlier output is not shown.\n"),
        asOnTerminal(output.text) || h("span.quiet", {}, "No output."),
        output.fault && h("span.bad", {}, `\n${output.fault}`)),
    ];
  }

  return {
    draw: () => card("Jobs", jobs && h("span.quiet", {}, count(jobs.length, "job")), body()),
    close() {
      stop.abort();
      stopOutput.abort();
    },
  };
}
