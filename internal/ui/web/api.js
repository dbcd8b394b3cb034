// Requests to the program. The token lives in this module and nowhere else.

let token = "";

/** Takes the token out of the address, if it is there. */
export function takeToken() {
  const found = /^#token=(\w+)$/.exec(location.hash);
  if (!found) return;
  token = found[1];
  history.replaceState(null, "", "#/connectors");
}

export class Failure extends Error {
  /** @param {import("./types.js").Problem} problem */
  constructor(problem) {
    super(problem.message);
    this.problem = problem;
  }
}

/** @param {unknown} error @returns {import("./types.js").Problem} */
export const problemOf = (error) => (error instanceof Failure ? error.problem : { code: "internal", message: String(error) });

/** @param {string} method @param {object} [request] @returns {Promise<any>} */
export async function call(method, request = {}) {
  if (!token) throw new Failure({ code: "unauthorized", message: "no token" });
  const reply = await fetch(`/api/${method}`, {
    method: "POST",
    headers: { "Content-Type": "application/json", Authorization: `Bearer ${token}` },
    body: JSON.stringify(request),
  })
    .then((response) => response.json())
    .catch(() => ({ error: { code: "offline", message: "dsh-mcp ui does not answer" } }));
  if (!reply.ok) throw new Failure(reply.error);
  return reply.value;
}

/** Names one connector in a request. @param {import("./types.js").Subject} connector */
export const subject = ({ name, scope }) => ({ name, scope });

/** Makes a caller that yields undefined in place of an answer that a later request has overtaken. */
export function latestOnly() {
  let latest = 0;
  /** @type {typeof call} */
  return async (method, request) => {
    const mine = ++latest;
    try {
      const value = await call(method, request);
      return mine === latest ? value : undefined;
    } catch (error) {
      if (mine === latest) throw error;
    }
  };
}
