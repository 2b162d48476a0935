// The style and the script of the page. Without the script, only the filter is missing.
#pragma once

#include <string_view>

namespace zkch {

inline constexpr std::string_view kPageStyle = R"css(
:root { color-scheme: light dark; --page: #fff; --ink: #1c2128; --soft: #57606a; --line: #d0d7de;
  --shade: #f4f6f8; --bad: #a40e26; --bad-bg: #ffe5e5; --warn: #6f4500; --warn-bg: #fff3c9;
  --well: #17692f; }
@media (prefers-color-scheme: dark) {
  :root { --page: #14181d; --ink: #e4e9ee; --soft: #a0aab5; --line: #39414b; --shade: #1e242b;
    --bad: #ffb3b3; --bad-bg: #54191f; --warn: #f3d587; --warn-bg: #45360b; --well: #74d68e; }
}
[hidden] { display: none !important; }
body { font: 14px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--page);
  max-width: 1280px; margin: 0 auto; padding: 12px 20px 40px; overflow-wrap: anywhere; }
h1 { font-size: 20px; margin: 0; }
h2 { font-size: 17px; margin: 20px 0 6px; scroll-margin-top: 50px; }
h3 { font-size: 14px; margin: 12px 0 4px; }
h4 { font-size: 12px; margin: 4px 0 0; color: var(--soft); }
p, ul, pre { margin: 2px 0; }
code, pre { font: 12px/1.45 ui-monospace, monospace; white-space: pre-wrap; }
nav { position: sticky; top: 0; z-index: 4; display: flex; flex-wrap: wrap; gap: 4px 16px;
  align-items: center; padding: 8px 0; background: var(--page);
  border-bottom: 1px solid var(--line); }
nav a { color: inherit; }
nav output { margin-left: auto; }
input { font: inherit; width: 22em; max-width: 100%; padding: 2px 8px; }
small, .note, summary, output { color: var(--soft); font-weight: normal; }
small { display: block; }
summary { cursor: pointer; width: fit-content; }
.fold { margin: 6px 0; }
.fold > summary { color: var(--ink); }
.fold .fold { margin-left: 16px; }
article { margin: 6px 0; padding-left: 12px; border-left: 3px solid var(--line); }
.badge { display: inline-block; padding: 0 6px; border: 1px solid; border-radius: 4px;
  font-size: 12px; font-weight: normal; white-space: nowrap; vertical-align: 1px; }
.paste { padding: 4px 8px; background: var(--shade); user-select: all; }
aside { margin: 10px 0; padding: 6px 12px; border: 2px solid; }
.scroll { overflow: auto; max-height: 85vh; }
table { border-spacing: 0; }
th, td { padding: 4px 10px; border-bottom: 1px solid var(--line); text-align: left;
  font-weight: normal; }
thead th { background: var(--shade); font-weight: bold; vertical-align: bottom; }
.grid { width: 100%; }
.grid thead { position: sticky; top: 0; z-index: 2; }
.grid thead th + th { text-align: center; min-width: 8em; }
.grid th:first-child { position: sticky; left: 0; width: 50%; min-width: min(26em, 45vw); }
.grid tbody th { background: var(--page); }
.grid td { text-align: center; white-space: nowrap; color: var(--well); }
.grid pre { max-height: 7.3em; overflow: auto; }
.wide thead th + th { min-width: 0; }
.wide thead div { writing-mode: vertical-rl; rotate: 180deg; margin: auto; text-align: left;
  height: max-content; max-height: 16em; }
.wide thead th + th, .wide td { padding: 4px; font-size: 12px;
  border-left: 1px solid var(--line); }
.paths { display: -webkit-box; -webkit-box-orient: vertical; -webkit-line-clamp: 1;
  overflow: hidden; word-break: break-all; }
.error { color: var(--warn); }
.well { color: var(--well); }
.unknown, .grid .unknown { color: var(--ink); background: var(--shade); }
.warning, .grid .warning { color: var(--warn); background: var(--warn-bg); }
.bad, .grid .bad { color: var(--bad); background: var(--bad-bg); font-weight: bold; }
.usage { width: 100%; margin: 8px 0 16px; }
.usage tr > * + * { width: 9em; text-align: right; white-space: nowrap; }
meter { width: 5em; }
@media print { nav { display: none; } .scroll, .grid pre { max-height: none; } }
)css";

inline constexpr std::string_view kPageScript = R"js(
const input = document.querySelector('input');
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const folds = all('.fold');
const openAtFirst = new Set(all('.fold[open]'));
let items;

// A row of a grid is also found by the hosts that it has a cell for.
function textOf(item) {
  let text = item.textContent;
  const hosts = item.closest('.grid')?.rows[0].cells;
  let column = 0;
  for (const cell of hosts ? item.cells : []) {
    const host = hosts[column].querySelector('span');
    if (host && cell.textContent) text += ' ' + host.textContent;
    column += cell.colSpan;
  }
  return text.toLowerCase();
}

function filter() {
  items ??= all('.item').map(item => [item, textOf(item)]);
  const words = input.value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const [item, text] of items) item.hidden = !words.every(word => text.includes(word));
  const shown = root => all('.item:not([hidden])', root).length;
  for (const box of all('.fold, .group, .scroll, .usage')) box.hidden = shown(box) === 0;
  for (const fold of folds) {
    const few = shown(fold.parentElement.closest('.fold') ?? fold) <= 250;
    fold.open = words.length ? few : openAtFirst.has(fold);
  }
  document.querySelector('output').value = words.length ? `${shown(document)} matching` : '';
}

let timer;
input.hidden = false;
input.addEventListener('input', () => { clearTimeout(timer); timer = setTimeout(filter, 150); });
input.value = new URLSearchParams(location.hash.slice(1)).get('filter') ?? '';
if (input.value) filter();
)js";

// The page's policy lets no other script run. A test prints the new value when the script changes.
inline constexpr std::string_view kPageScriptSha256 =
    "nCNtdcQenvQ6zubBpr5zFflDR2kqcUBNfwJqOAdk2HI=";

}  // namespace zkch
