// Views describe elements, and render changes the document to match. It keeps the elements that it can,
// and with them focus, selection and scroll. Strings only ever become text nodes or values of attributes.

/**
 * Attributes by name. Besides those, `key` identifies an element among its siblings,
 * `style` is a map of CSS properties, and `onNAME` is a listener.
 * @typedef {Record<string, any>} Props
 * @typedef {{tag: string, props: Props, children: (View | string)[]}} View
 * @typedef {View | string | number | false | null | undefined | Children} Child
 * @typedef {Child[]} Children
 */

const SVG = 'http://www.w3.org/2000/svg';

/** What each element was last made to match. @type {WeakMap<Node, View>} */
const shown = new WeakMap();

/**
 * @param {string} tag may carry classes, as in `a.card.wide`
 * @param {Props | null} [props]
 * @param {Children} children
 * @returns {View}
 */
export function h(tag, props, ...children) {
  return { tag, props: props ?? {}, children: flatten(children, []) };
}

/** @param {Children} children @param {(View | string)[]} flat */
function flatten(children, flat) {
  for (const child of children) {
    if (Array.isArray(child)) flatten(child, flat);
    else if (child || child === 0) flat.push(typeof child === 'object' ? child : String(child));
  }
  return flat;
}

/** @param {Element} parent @param {Children} children */
export function render(parent, ...children) {
  patchChildren(parent, flatten(children, []));
}

/** @param {View | string | undefined} view */
const identityOf = (view) => (typeof view === 'object' ? `${view.tag} ${view.props.key ?? ''}` : '');

/** @param {Element} parent @param {(View | string)[]} views */
function patchChildren(parent, views) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (let node = parent.lastChild; node; node = node.previousSibling) {
    const identity = identityOf(shown.get(node));
    if (!spare.get(identity)?.push(node)) spare.set(identity, [node]);
  }
  const nodes = views.map((view) => patch(spare.get(identityOf(view))?.pop() ?? create(view, parent), view));
  for (const unused of spare.values()) unused.forEach((node) => node.remove());
  arrange(parent, nodes);
}

/**
 * Moving an element takes its focus, so the others move around the one that has it.
 * @param {Element} parent @param {ChildNode[]} nodes
 */
function arrange(parent, nodes) {
  const focused = document.activeElement;
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next || node.contains(focused)) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** @param {View | string} view @param {Element} parent @returns {ChildNode} */
function create(view, parent) {
  if (typeof view === 'string') return document.createTextNode(view);
  const [name, ...classes] = view.tag.split('.');
  const element = name === 'svg' || parent.namespaceURI === SVG ? document.createElementNS(SVG, name) : document.createElement(name);
  element.classList.add(...classes);
  return element;
}

/** @param {ChildNode} node @param {View | string} view */
function patch(node, view) {
  if (typeof view === 'string') {
    if (node.nodeValue !== view) node.nodeValue = view;
    return node;
  }
  const element = /** @type {HTMLElement} */ (node);
  const before = shown.get(node);
  if (before === view) return node;
  for (const name of Object.keys({ ...before?.props, ...view.props })) {
    if (view.props[name] !== before?.props[name]) set(element, name, view.props[name]);
  }
  shown.set(node, view);
  patchChildren(element, view.children);
  return node;
}

/** @param {HTMLElement} element @param {string} name @param {any} value */
function set(element, name, value) {
  if (name === 'key') return;
  if (name === 'style') {
    for (const property in value) element.style.setProperty(property, String(value[property]));
  } else if (name.startsWith('on') || (name === 'value' && element instanceof HTMLInputElement)) {
    if (Reflect.get(element, name) !== value) Reflect.set(element, name, value);
  } else if (value === undefined || (value === false && !name.startsWith('aria-'))) {
    element.removeAttribute(name);
  } else {
    element.setAttribute(name, String(value));
  }
}
