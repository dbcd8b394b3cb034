// Language and theme: all that the browser stores. Each follows the system until it is chosen.

export const language = () => localStorage.getItem("language") ?? (navigator.language.startsWith("zh") ? "zh-CN" : "en");
export const theme = () => localStorage.getItem("theme") ?? "system";

/** @param {"language" | "theme"} name @param {string} value */
export const prefer = (name, value) => localStorage.setItem(name, value);

export function applyPreferences() {
  document.documentElement.lang = language();
  document.documentElement.dataset.theme = theme();
}
