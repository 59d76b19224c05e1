// Builds elements, and patches them into the page. Text only ever becomes a text node or an attribute's value.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | boolean | null | undefined>} Attributes */

/** Characters that would let logged text reorder what is shown around it. */
const DIRECTION_CHANGES = /[\u202a-\u202e\u2066-\u2069]/g;

/**
 * @param {string} tag A name and any classes, as in "span.badge".
 * @param {Attributes} attributes `data-key` gives an element its identity among its siblings.
 * @param {...(Child | Child[])} children
 * @returns {HTMLElement}
 */
export function h(tag, attributes = {}, ...children) {
  const [name = "div", ...classes] = tag.split(".");
  const element = document.createElement(name);
  if (classes.length > 0) element.className = classes.join(" ");
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "string" || value === true) setAttribute(element, key, harmless(String(value)));
  }
  for (const child of children.flat()) {
    if (child) element.append(typeof child === "string" ? harmless(child) : child);
  }
  return element;
}

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
export function byId(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof type)) throw new Error(`the page has no #${id}`);
  return element;
}

/**
 * Makes `parent` hold the like of `children`. Nodes that are there already stay, and with them focus, scroll
 * positions and selected text.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function patch(parent, children) {
  const spare = Map.groupBy(parent.childNodes, identity);
  const nodes = children.flatMap((child) => {
    if (!child) return [];
    const wanted = typeof child === "string" ? new Text(harmless(child)) : child;
    const existing = spare.get(identity(wanted))?.shift();
    if (existing) update(existing, wanted);
    return [existing ?? wanted];
  });
  for (const node of [...spare.values()].flat()) node.remove();

  // A node that is moved loses focus, so the others move around the one that has it.
  const pinned = nodes.find((node) => node.contains(document.activeElement));
  /** @type {Node | null} */
  let next = null;
  for (const node of nodes.reverse()) {
    const isInPlace = node.parentNode === parent && node.nextSibling === next;
    if (node !== pinned && !isInPlace) parent.insertBefore(node, next);
    next = node;
  }
}

/**
 * @param {Node} node
 * @returns {string}
 */
function identity(node) {
  return node instanceof HTMLElement ? `${node.nodeName} ${node.dataset.key ?? node.className}` : node.nodeName;
}

/**
 * @param {Node} existing
 * @param {Node} wanted
 */
function update(existing, wanted) {
  if (existing.isEqualNode(wanted)) return;
  if (!(existing instanceof HTMLElement && wanted instanceof HTMLElement)) {
    existing.textContent = wanted.textContent;
    return;
  }
  for (const name of existing.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) existing.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (existing.getAttribute(name) !== value) setAttribute(existing, name, value);
  }
  patch(existing, [...wanted.childNodes]);
}

/**
 * @param {HTMLElement} element
 * @param {string} name
 * @param {string} value
 */
function setAttribute(element, name, value) {
  // The content security policy forbids the style attribute, but not the style object.
  if (name === "style") element.style.cssText = value;
  else element.setAttribute(name, value);
}

/**
 * @param {string} text
 * @returns {string}
 */
function harmless(text) {
  return text.replace(DIRECTION_CHANGES, "\ufffd");
}
