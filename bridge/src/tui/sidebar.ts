// Draws the team's section of the sidebar.

import { createElement, insert, setProp } from "@opentui/solid";
import { createSignal } from "solid-js";
import type { Span } from "../serve-protocol.ts";
import type { TuiHost } from "./host.ts";
import type { Tracker } from "./tracker.ts";

const [isExpanded, setExpanded] = createSignal(true);

function renderLine(host: TuiHost, spans: Span[], isBold: boolean): object {
  const line = createElement("text");
  const elements = spans.map(({ text, color }) => {
    const element = createElement("span");
    setProp(element, "style", { fg: host.getColor(color), bold: isBold && color === "text" });
    insert(element, text);
    return element;
  });
  insert(line, elements);
  return line;
}

/** Creates the section. A click on its heading collapses or expands it. */
export function renderSidebar(host: TuiHost, tracker: Tracker): object {
  const section = createElement("box");
  insert(section, () => {
    const [heading, ...lines] = tracker.getSidebarLines();
    if (!heading) return [];
    const marker = { text: isExpanded() ? "▼ " : "▶ ", color: "text" };
    const headingElement = renderLine(host, [marker, ...heading], true);
    setProp(headingElement, "onMouseDown", () => setExpanded(!isExpanded()));
    const visibleLines = isExpanded() ? lines : [];
    return [headingElement, ...visibleLines.map((spans) => renderLine(host, spans, false))];
  });
  return section;
}
