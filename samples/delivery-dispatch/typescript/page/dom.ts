/** Small steps on the DOM. Text only ever goes in as `textContent`. */

export type Tone = "quiet" | "busy" | "good" | "warn" | "bad";

export function find(within: ParentNode, selector: string): HTMLElement {
  const found = within.querySelector<HTMLElement>(selector);
  if (!found) throw new Error(`the page has no ${selector}`);
  return found;
}

export function copyOf(template: string): HTMLElement {
  const { content } = find(document, `template#${template}`) as HTMLTemplateElement;
  return document.importNode(find(content, "*"), true);
}

/** It leaves equal text alone, so that a selection lasts and a screen reader says nothing twice. */
export function write(element: HTMLElement, text: string, tone?: Tone): void {
  if (element.textContent !== text) element.textContent = text;
  if (tone) element.dataset["tone"] = tone;
}

/** Gives `list` one child for each item. A child whose key remains stays put, and keeps the focus. */
export function showEach<Item>(
  list: HTMLElement,
  template: string,
  items: readonly Item[],
  keyOf: (item: Item, index: number) => string,
  show: (element: HTMLElement, item: Item) => void,
): void {
  const old = new Map(
    Array.from(list.children as HTMLCollectionOf<HTMLElement>, (it) => [it.dataset["key"], it]),
  );
  items.forEach((item, index) => {
    const key = keyOf(item, index);
    const element = old.get(key) ?? copyOf(template);
    old.delete(key);
    element.dataset["key"] = key;
    if (list.children[index] !== element) list.insertBefore(element, list.children[index] ?? null);
    show(element, item);
  });
  for (const gone of old.values()) gone.remove();
}
