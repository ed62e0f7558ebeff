// The queue on real servers that are distant, full, locked down or clustered, and with workers that are at fault.
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Redis } from "ioredis";
import { describe, expect, onTestFinished, test } from "vitest";
import { fingerprintOf } from "../src/node/envs/fingerprint.ts";
import { openJobPool } from "../src/node/jobs/job-pool.ts";
import { OTHER_VERSION } from "../src/node/jobs/jobs.ts";
import { Dispatcher } from "../src/node/queue/dispatcher.ts";
import { policygrad, ROOT, scratch } from "./support/command.js";
import { noServer, startProxy, startServer, startWorker } from "./support/queue.js";

const SLOW = readFileSync(join(ROOT, "test/support/slow.js"), "utf8");
const TRAIN = "train cartpole --hidden 4 --episodes-per-update 2 --steps 1 --eval-every none --json";
const JOB = {
  kind: "trial",
  options: { steps: 32, envs: 1, hidden: [4] },
  episodes: 1,
  greedy: true,
  timeout: "none",
};
const eventually = (read) => expect.poll(read, { timeout: 60_000 });
const count = (text, part) => text.split(part).length - 1;

async function stopAfterTest(starting) {
  const started = await starting;
  onTestFinished(() => started.stop());
  return started;
}

/** A server, and a connection to it that may do anything. */
async function setUp(settings) {
  const server = await stopAfterTest(startServer(settings));
  const admin = new Redis(server.url);
  onTestFinished(() => admin.disconnect());
  const calls = async (command) =>
    Number((await admin.info("commandstats")).match(`_${command}:calls=(\\d+)`)?.[1] ?? 0);
  return { server, admin, calls };
}

const hire = (url, env = "cartpole", folder = scratch()) => stopAfterTest(startWorker(folder, url, env));

async function openDispatcher(url, env = "cartpole", onNotice = () => {}) {
  const dispatcher = await Dispatcher.open(url, {
    owner: "owner",
    source: { env, envOptions: {} },
    envName: env,
    onNotice,
  });
  onTestFinished(() => dispatcher.close());
  return dispatcher;
}

test("a thread checks its environment again whenever a job wants another version", async () => {
  const jobPool = await openJobPool(1);
  onTestFinished(jobPool.close);
  const source = { env: "cartpole", envOptions: {} };
  await jobPool.prepare({ source, fingerprint: await fingerprintOf(source) });
  await expect(jobPool.run(JOB, { source, fingerprint: "another" })).rejects.toThrow(OTHER_VERSION);
});

describe.skipIf(noServer)("a queue", () => {
  test("B14: a review costs no round trip for each waiting job, so the owner stays alive through a delay", async () => {
    const { server, admin, calls } = await setUp();
    const proxy = await stopAfterTest(startProxy(server.port, 40));
    const notices = [];
    const dispatcher = await openDispatcher(proxy.url, "cartpole", (notice) => notices.push(notice));
    const outcomes = Array.from({ length: 12 }, (_, index) => dispatcher.run(`${index}`, JOB));
    // This notice is the end of the first review. To read one job is one HGETALL.
    await eventually(() => notices.join()).toContain("Waiting for a worker");
    expect(await calls("hgetall")).toBe(0);

    // Jobs that the server has lost are all posted again.
    await admin.flushall();
    await hire(server.url);
    expect((await Promise.all(outcomes)).filter(({ score }) => score > 0)).toHaveLength(12);
  });

  test("B15: the command says once what a full server replied, at the start or later", async () => {
    const { server, admin } = await setUp();
    const dispatcher = await openDispatcher(server.url);
    const worker = await hire(server.url);
    await admin.config("SET", "maxmemory", 1);
    await expect(dispatcher.run("late", JOB)).rejects.toThrow(/replied: OOM command not allowed/);
    const { status, stderr } = await policygrad(scratch(), `${TRAIN} --queue ${server.url}`);
    expect([status, count(stderr, "OOM command not allowed")]).toEqual([1, 1]);
    await eventually(() => worker.output).toMatch(/replied: OOM command not allowed .*'maxmemory'\.\n/);
  });

  test("B15: a server with no room for another client says so", async () => {
    const { server, admin } = await setUp();
    await admin.config("SET", "maxclients", 2);
    await expect(openDispatcher(server.url)).rejects.toThrow("max number of clients");
  });

  test("B15: where scripts are forbidden, a command ends, and a running worker says so once and recovers", async () => {
    const { server, admin } = await setUp();
    const worker = await hire(server.url);
    await admin.acl("SETUSER", "default", "-@scripting");
    const { status, stderr } = await policygrad(scratch(), `${TRAIN} --queue ${server.url}`);
    expect([status, count(stderr, "NOPERM")]).toEqual([1, 1]);
    await eventually(() => worker.output).toContain("NOPERM");
    await admin.acl("SETUSER", "default", "+@scripting");
    expect((await (await openDispatcher(server.url)).run("after", JOB)).score).toBeGreaterThan(0);
    const lines = worker.output.split("\n");
    expect(lines).toEqual([...new Set(lines)]);
  });

  test("B15: in a cluster, the node that has the keys does the jobs, and another names it", async () => {
    const nodes = await Promise.all([1, 2].map(() => setUp({ "cluster-enabled": "yes", dir: scratch() })));
    const [{ server: right, admin }, wrong] = nodes;
    await expect(openDispatcher(right.url)).rejects.toThrow("replied: CLUSTERDOWN");
    await admin.cluster("ADDSLOTS", ...Array(16384).keys());
    const [, busPort] = (await admin.cluster("NODES")).match(/@(\d+)/);
    await wrong.admin.cluster("MEET", "127.0.0.1", right.port, busPort);
    for (const node of nodes) await eventually(() => node.admin.cluster("INFO")).toContain("cluster_state:ok");
    await expect(openDispatcher(wrong.server.url)).rejects.toThrow(`the URL of the node 127.0.0.1:${right.port}`);
    await hire(right.url);
    expect((await (await openDispatcher(right.url)).run("one", JOB)).score).toBeGreaterThan(0);
  });

  test("B16: a user name goes with the password variable, and TLS sends the server's name", async () => {
    const folder = scratch();
    const [key, certificate] = [join(folder, "key.pem"), join(folder, "certificate.pem")];
    const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=localhost";
    execFileSync("openssl", [...request.split(" "), "-keyout", key, "-out", certificate], { stdio: "pipe" });
    const server = await stopAfterTest(
      startServer({
        "tls-cert-file": certificate,
        "tls-key-file": key,
        "tls-auth-clients": "no",
        user: ["ada", "on", ">ada's own", "~policygrad:*", "+@all"],
      }),
    );
    const proxy = await stopAfterTest(startProxy(server.port, 0));
    const url = `rediss://ada@localhost:${proxy.port}?family=4`;
    await expect(openDispatcher(url)).rejects.toThrow(/self.signed certificate/);

    const env = { POLICYGRAD_QUEUE_PASSWORD: "ada's own", NODE_EXTRA_CA_CERTS: certificate };
    let training;
    const worker = await policygrad(folder, `worker cartpole --queue ${url}`, {
      env,
      onOutput(child, { stdout }) {
        if (!stdout.includes("Taking jobs") || training) return;
        training = policygrad(folder, `${TRAIN} --queue ${url}`, { env }).finally(() => child.kill());
      },
    });
    expect(worker.stderr).toBe("");
    expect(await training).toMatchObject({ status: 0, stderr: "" });
    // The name is in the first message of TLS, which is not encrypted.
    expect(new Set(proxy.greetings.map((bytes) => bytes.includes("localhost")))).toEqual(new Set([true]));
  });

  test("B16: a result that nobody takes expires", async () => {
    const { server, admin } = await setUp();
    const proxy = await stopAfterTest(startProxy(server.port, 0));
    (await openDispatcher(proxy.url)).run("untaken", JOB);
    await eventually(() => admin.keys("*:owner-untaken")).toHaveLength(1);
    proxy.stop();
    await hire(server.url);
    const keys = async () => (await admin.keys("*")).filter((key) => /:(owner-untaken|completed|events)$/.test(key));
    const expiring = async () => Promise.all((await keys()).map(async (key) => (await admin.ttl(key)) > 0));
    await eventually(expiring).toEqual([true, true, true]);
  });

  test("a worker whose file was edited leaves the jobs to others, and the command says so if there are none", async () => {
    const { server } = await setUp();
    const [here, there] = [scratch({ "env.js": SLOW }), scratch({ "env.js": SLOW })];
    const stale = await hire(server.url, "env.js", there);
    writeFileSync(join(there, "env.js"), SLOW.replace("reward: -miss", "reward: miss"));
    // With an option of its own, the environment is loaded anew.
    const line = `${TRAIN.replace("cartpole", "env.js")} --env-option wait=0 --queue ${server.url}`;
    const alone = await policygrad(here, line);
    expect([alone.status, count(alone.stderr, OTHER_VERSION), count(stale.output, OTHER_VERSION)]).toEqual([1, 1, 1]);

    // The other worker is idle too, so this goes on until the first has met a job.
    await hire(server.url, "env.js", here);
    const jobs = line.replace("update 2", "update 40");
    do expect(await policygrad(here, jobs)).toMatchObject({ status: 0 });
    while (count(stale.output, OTHER_VERSION) < 2);
  });

  test("a worker says what its thread reports outside a job", async () => {
    const { server } = await setUp();
    const folder = scratch({
      "env.js": `import { isMainThread } from "node:worker_threads";
        ${SLOW.replace("reset() {", 'close() { if (!isMainThread) throw new Error("door jammed"); }, reset() {')}
        if (!isMainThread) setInterval(() => { try { unlinkSync("fuse"); } catch { return; } throw new Error("fuse blown"); }, 20);`,
    });
    const worker = await hire(server.url, "env.js", folder);
    writeFileSync(join(folder, "fuse"), "");
    await eventually(() => worker.output).toContain("A thread failed between jobs: fuse blown");
    expect(await policygrad(folder, `${TRAIN.replace("cartpole", "env.js")} --queue ${server.url}`)).toMatchObject({
      status: 0,
      stderr: "",
    });
    await worker.stop("SIGINT");
    await eventually(() => worker.output).toMatch(/An environment failed to close: .*door jammed/);
  });
});
