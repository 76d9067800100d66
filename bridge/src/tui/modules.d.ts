// The parts of the two UI libraries that the TUI plugin uses. OpenCode provides them at run time.

declare module "@opentui/solid" {
  export function createElement(tag: "box" | "text" | "span" | "b"): object;
  export function setProp(element: object, name: string, value: unknown): void;
  /** Adds `content`. A function is evaluated again whenever a signal that it read changes. */
  export function insert(element: object, content: unknown): void;
}

declare module "solid-js" {
  export function createSignal<Value>(initial: Value): [() => Value, (value: Value) => void];
}
