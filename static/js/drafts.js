// Work that the server does not have yet, kept in the browser by user, project and lease.

export const { project, owner } = document.body.dataset;

export function drafts(kind) {
  const prefix = `rankwell:${kind}:${owner}:`;
  return {
    leases: () => Object.keys(localStorage).filter((key) => key.startsWith(prefix)).map((key) => Number(key.slice(prefix.length))),
    get: (lease) => JSON.parse(localStorage.getItem(prefix + lease)),
    set: (lease, draft) => localStorage.setItem(prefix + lease, JSON.stringify(draft)),
    drop: (lease) => localStorage.removeItem(prefix + lease),
  };
}

export function post(path, body) {
  return fetch(project + path, {
    method: "POST",
    headers: { "Content-Type": "application/json", Accept: "text/html, application/json" },
    body: JSON.stringify(body, (_, value) => value?.toWellFormed?.() ?? value),
    signal: AbortSignal.timeout(20_000),
  });
}

// Sends the revisions that were saved and never arrived, and says whether there were any.
export async function sendRevisions() {
  const revisions = drafts("revision");
  let any = false;
  for (const lease of revisions.leases()) {
    const { sent } = revisions.get(lease);
    if (sent && (await post("/history", sent).catch(() => null))?.ok) {
      revisions.drop(lease);
      any = true;
    }
  }
  return any;
}
