// Making elements and asking the server. Strings only ever become text nodes.

export const $ = (selector) => document.querySelector(selector);

export function html(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

// Leaves a list alone while it reads the same, which keeps a selection and keeps screen readers quiet.
export function fill(element, children) {
  const text = children.map((child) => child.textContent ?? child).join("");
  if (element.textContent !== text) element.replaceChildren(...children);
}

export async function request(path, content, seconds = 10) {
  const post = content && { method: "POST", body: JSON.stringify(content) };
  const response = await fetch(path, { ...post, signal: AbortSignal.timeout(1000 * seconds) });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}
