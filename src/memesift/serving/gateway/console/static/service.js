// Calls to the gateway. Paths are relative, so the console works under a proxy's prefix.

export class Failure extends Error {
  constructor(message, code) {
    super(message);
    this.code = code;
  }
}

/** Who is signed in. While no key exists nobody is, and there is no token. */
export const visitor = { name: null, role: null, csrf_token: null };

export async function send(path, options = {}) {
  const headers = { ...(visitor.csrf_token && { "X-CSRF-Token": visitor.csrf_token }), ...options.headers };
  const response = await fetch(path, { ...options, headers }).catch(() => {
    throw new Failure("The service cannot be reached. Check your connection and that it is running, then try again.");
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({ detail: `The service answered ${response.status}.` }));
  if (response.status === 401 && visitor.role) {
    visitor.role = null;
    dispatchEvent(new Event("shutout"));
  }
  const advice = response.headers.has("Retry-After") || !problem.code ? " Try again in a moment." : "";
  throw new Failure(response.status === 401 ? "Sign in to go on." : problem.detail + advice, problem.code);
}

export async function get(path, query = {}, signal = null) {
  return (await send(`${path}?${new URLSearchParams(query)}`, { signal })).json();
}

export async function post(path, fields = {}) {
  const body = fields instanceof FormData ? fields : JSON.stringify(fields);
  const response = await send(path, { method: "POST", body });
  return response.status === 204 ? null : response.json();
}

export const pictureOf = (meme) => `review/api/memes/${meme}/picture`;
