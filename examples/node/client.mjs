// A JSON-RPC client for `abovefold serve`, with no dependencies.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

export class Recommender {
  #child;
  #exitPromise;
  #exitError;
  #pendingRequests = new Map();
  #lastRequestId = 0;

  /** Start `executable serve` with `serveArguments`, such as `["--db", "news.duckdb"]`. */
  constructor(serveArguments = [], executable = "abovefold") {
    this.#child = spawn(executable, ["serve", ...serveArguments], {
      stdio: ["pipe", "pipe", "inherit"],
    });
    this.#child.stdin.on("error", () => {}); // a broken pipe is reported by the "close" handler
    this.#exitPromise = new Promise((resolve) => {
      this.#child.on("error", resolve);
      this.#child.on("close", (status) => resolve(new Error(`abovefold ended with ${status}`)));
    }).then((error) => this.#rejectPendingRequests(error));
    createInterface({ input: this.#child.stdout }).on("line", (line) => this.#handleMessage(line));
  }

  /** Call `method` with named (object) or positional (array) `params`, and resolve to its result. */
  call(method, params = {}) {
    const id = ++this.#lastRequestId;
    const request = Promise.withResolvers();
    this.#pendingRequests.set(id, request);
    this.#child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`);
    if (this.#exitError) this.#rejectPendingRequests(this.#exitError);
    return request.promise;
  }

  async [Symbol.asyncDispose]() {
    this.#child.stdin.end();
    await this.#exitPromise;
  }

  #handleMessage(line) {
    const { id, result, error } = JSON.parse(line);
    if (id === undefined) return; // a progress notification
    // The response to an unparsable request has a null id. Responses arrive in request order.
    const requestId = id ?? this.#pendingRequests.keys().next().value;
    const { resolve, reject } = this.#pendingRequests.get(requestId);
    this.#pendingRequests.delete(requestId);
    if (error) reject(Object.assign(new Error(error.message), error));
    else resolve(result);
  }

  #rejectPendingRequests(error) {
    this.#exitError = error;
    for (const { reject } of this.#pendingRequests.values()) reject(error);
    this.#pendingRequests.clear();
  }
}
