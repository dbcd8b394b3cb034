// The only way in which anything reaches the page. A string becomes a text node.

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | Leaf[] | (Leaf | Leaf[])[]} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} Attributes */

// What a browser would obey or not show. U+FE0F only picks an emoji's style.
const HIDDEN = /((?!\ufe0f)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}])/gu;
const HIDDEN_IN_LINES = new RegExp(`(?![\\n\\t])${HIDDEN.source}`, "gu");

/** @param {string} character */
function spell(character) {
  const code = character.codePointAt(0) ?? 0;
  return `U+${code.toString(16).toUpperCase().padStart(4, "0")}`;
}

/** Spells out hidden characters, for a place that takes no elements. @param {string} text */
export const visible = (text) => text.replace(HIDDEN, (character) => `‹${spell(character)}›`);

/** @param {Element} parent @param {Child[]} children */
function append(parent, children) {
  const hidden = parent.matches("pre, .lines") ? HIDDEN_IN_LINES : HIDDEN;
  for (const child of children.flat(2)) {
    if (child instanceof Node) {
      parent.append(child);
    } else if (child || child === 0) {
      String(child).split(hidden).forEach((part, i) => parent.append(i % 2 ? h("mark", {}, spell(part)) : part));
    }
  }
}

/** @param {Element} element @param {Attributes} attributes @param {Child[]} children */
function dress(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      element.addEventListener(name.replace(/^on/, ""), value);
    } else if (value !== false && value !== undefined) {
      element.setAttribute(name, value === true ? "" : visible(String(value)));
    }
  }
  append(element, children);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} [attributes] @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  dress(element, attributes, children);
  return element;
}

/** @param {string} tag @param {Attributes} [attributes] @param {Child[]} children */
export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  dress(element, attributes, children);
  return element;
}

/** @param {Element} element */
const identity = (element) =>
  [element.closest("[data-key]")?.getAttribute("data-key"), element.tagName, element.ariaLabel ?? element.getAttribute("href") ?? element.textContent].join("\n");

/**
 * Replaces a region's content, and keeps the keyboard on the same control. If that
 * has gone, the region takes the focus, so a second key press hits no neighbour.
 * @param {HTMLElement} region @param {Child[]} children
 */
export function fill(region, ...children) {
  const active = document.activeElement;
  const focused = active && active !== region && region.contains(active) && identity(active);
  region.replaceChildren();
  append(region, children);
  if (focused) {
    const twin = [...region.querySelectorAll("a, :enabled, summary, [tabindex]")].find((e) => identity(e) === focused);
    region.tabIndex = -1;
    (twin instanceof HTMLElement ? twin : region).focus({ preventScroll: true });
  }
}

/**
 * A part of the page that is drawn again only when its data changes, so that
 * polling disturbs neither a selection nor an open menu.
 * @template Data
 * @param {(data: Data) => Child} draw @param {string} [className]
 */
export function region(draw, className = "stack") {
  const node = h("div", { class: className });
  let drawn = "";
  return {
    node,
    /** @param {Data} data */
    show(data) {
      const text = JSON.stringify(data);
      if (text !== drawn) fill(node, draw(data));
      drawn = text;
    },
  };
}
