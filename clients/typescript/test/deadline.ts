/** Fails a file of tests that hangs. Node.js 18, which Debian 12 has, lacks `--test-timeout`. */

const LIMIT_MS = 300_000;

setTimeout(() => {
  console.error("these tests have not ended in time");
  process.exit(1);
}, LIMIT_MS).unref();
