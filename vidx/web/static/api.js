// Calls to the server. A refusal becomes an Error with the server's own words.

/** The summary of the index, as of the last `refresh`. */
export const index = {};

export async function refresh() {
  return Object.assign(index, await get("index"));
}

export function conceptNamed(name) {
  return index.concepts.find((concept) => concept.name.toLowerCase() === name.toLowerCase());
}

export function keyframeUrl(shotId) {
  return `/api/shots/${encodeURIComponent(shotId)}/keyframe?run=${index.run}`;
}

export async function get(path, parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => value != null);
  return (await call(`${path}?${new URLSearchParams(given)}`)).json();
}

export async function post(path, body) {
  return (await send(path, body)).json();
}

export function send(path, body) {
  const raw = body instanceof Blob;
  const headers = { "Content-Type": raw ? "application/octet-stream" : "application/json" };
  return call(path, { method: "POST", headers, body: raw ? body : JSON.stringify(body) });
}

async function call(path, options) {
  const response = await fetch(`/api/${path}`, options).catch(() => {
    throw new Error("The server does not answer. Check that `vidx serve` is still running.");
  });
  if (response.ok) return response;
  const refusal = await response.json().catch(() => ({}));
  throw new Error(refusal.error ?? `The server answered ${response.status} ${response.statusText}.`);
}
