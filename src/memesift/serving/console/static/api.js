// Calls to the gateway. Paths are relative, so the console works under a proxy's prefix.

/**
 * `retryable` says that the same request may succeed later, and that its outcome may not be known. `fields` has a
 * message for each field of a form that was refused.
 */
export class ApiError extends Error {
  constructor(reason, code, retryable, fields = {}) {
    super(retryable ? `${reason} Try again in a moment.` : reason);
    Object.assign(this, { reason, code, retryable, fields });
  }
}

function unreachable() {
  throw new ApiError("The service cannot be reached. Check your connection and that it is running.", undefined, true);
}

/** Who is signed in. While no key exists nobody is, and there is no token. */
export const visitor = { name: null, role: null, csrf_token: null };

export async function send(path, options = {}) {
  const headers = { ...(visitor.csrf_token && { "X-CSRF-Token": visitor.csrf_token }), ...options.headers };
  const response = await fetch(path, { ...options, headers }).catch(unreachable);
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({ detail: `The service answered ${response.status}.` }));
  if (response.status === 401 && visitor.role) {
    visitor.role = null;
    dispatchEvent(new Event("signedout"));
  }
  const retryable = response.headers.has("Retry-After") || !problem.code;
  throw new ApiError(response.status === 401 ? "Sign in to go on." : problem.detail, problem.code, retryable, problem.fields);
}

export async function get(path, query = {}, signal = null) {
  return (await send(`${path}?${new URLSearchParams(query)}`, { signal })).json().catch(unreachable);
}

export async function post(path, fields = {}, signal = null) {
  const body = fields instanceof FormData ? fields : JSON.stringify(fields);
  const response = await send(path, { method: "POST", body, signal });
  return response.status === 204 ? null : response.json().catch(unreachable);
}

export const pictureUrl = (meme) => `review/api/memes/${meme}/picture`;
