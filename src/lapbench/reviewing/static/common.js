// What the parts of the review's page share.

export const find = (selector) => document.querySelector(selector);

// Set whenever the picture may have to be drawn anew, so that a page at rest uses no processor time.
export const screen = { stale: true };

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function clock(time, decimals = 0) {
  const rounded = Number(time.toFixed(decimals));
  const seconds = (rounded % 60).toFixed(decimals).padStart(decimals ? 3 + decimals : 2, "0");
  const minutes = Math.floor(rounded / 60);
  if (minutes < 60) return `${minutes}:${seconds}`;
  return `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${seconds}`;
}

export function say(text, failed = false) {
  Object.assign(find("#status"), { textContent: text, className: failed ? "failed" : "" });
}

// A GET, or with a body a POST. A refusal is thrown, with the server's words and its `status`.
export async function ask(address, body) {
  const options = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(address, options).catch(() => {
    throw new Error("lapbench review is no longer running, so this was not done.");
  });
  const answer = await response.json();
  setTimeout(() => (screen.stale = true));
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}

// Runs actions one after another, so that a key that is pressed early acts on the result of the one before.
let queue = Promise.resolve();
let waiting = 0;
export function inTurn(action) {
  document.body.ariaBusy = String(++waiting > 0);
  queue = queue
    .then(action)
    .catch((error) => say(error.message, true))
    .finally(() => {
      document.body.ariaBusy = String(--waiting > 0);
      screen.stale = true;
    });
}

// The value of a dialog's field `answer`, or null if it was cancelled.
export function answerOf(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue === "ok" ? dialog.querySelector("form").elements.answer.value : null);
  });
}
