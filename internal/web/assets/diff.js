// Values as lines of text, and the difference between two of them.

/** @typedef {{sign: ' ' | '-' | '+' | '…', text: string}} DiffLine */

const CONTEXT = 3;
const LONGEST_LINE = 100;
/** The table of common lines has a cell for each pair of lines. */
const MOST_CELLS = 1_000_000;

/** @param {unknown} value @returns {string} */
function inline(value) {
  if (Array.isArray(value)) return `[${value.map(inline).join(', ')}]`;
  if (value && typeof value === 'object') return `{${Object.entries(value).map(([key, item]) => `${key}: ${inline(item)}`).join(', ')}}`;
  // Text that reads as another kind of value is quoted, or a change between the two would not show.
  const ambiguous = typeof value === 'string' && /^(|true|false|null|-?\d+(\.\d+)?|\s.*|.*\s|[[{].*)$|\n/.test(value);
  return ambiguous ? JSON.stringify(value) : String(value);
}

/** Writes a value as an outline, with short items on one line each. A dash would read as a removal. @param {unknown} value @returns {string[]} */
function linesOf(value) {
  if (typeof value === 'string' && value.includes('\n')) return value.split('\n');
  if (!value || typeof value !== 'object' || Object.keys(value).length === 0) return [inline(value)];
  return Object.entries(value).flatMap(([key, item]) => {
    const label = Array.isArray(value) ? '•' : `${key}:`;
    const text = inline(item);
    const lines = text.length <= LONGEST_LINE && !text.includes('\\n') ? [text] : linesOf(item);
    return lines.length === 1 ? [`${label} ${lines[0]}`] : [label, ...lines.map((line) => `  ${line}`)];
  });
}

/** @param {unknown} before @param {unknown} after null where there is none @returns {DiffLine[]} */
export function diff(before, after) {
  const [old, fresh] = [before, after].map((value) => (value === null || value === undefined ? [] : linesOf(value)));
  return elide(align(old, fresh));
}

/** Keeps the longest common subsequence. @param {string[]} old @param {string[]} fresh */
function align(old, fresh) {
  const width = fresh.length + 1;
  const common = new Uint32Array(old.length * width > MOST_CELLS ? 0 : (old.length + 1) * width);
  const commonFrom = (/** @type {number} */ i, /** @type {number} */ j) => common[i * width + j] ?? 0;
  for (let i = old.length - 1; i >= 0 && common.length; i--) {
    for (let j = fresh.length - 1; j >= 0; j--) {
      common[i * width + j] = old[i] === fresh[j] ? commonFrom(i + 1, j + 1) + 1 : Math.max(commonFrom(i + 1, j), commonFrom(i, j + 1));
    }
  }
  /** @type {DiffLine[]} */
  const lines = [];
  for (let i = 0, j = 0; i < old.length || j < fresh.length; ) {
    if (old[i] === fresh[j]) {
      lines.push({ sign: ' ', text: old[i++] });
      j++;
    } else if (j === fresh.length || (i < old.length && commonFrom(i + 1, j) >= commonFrom(i, j + 1))) {
      lines.push({ sign: '-', text: old[i++] });
    } else {
      lines.push({ sign: '+', text: fresh[j++] });
    }
  }
  return lines;
}

/** Leaves out what is far from any change. @param {DiffLine[]} lines @returns {DiffLine[]} */
function elide(lines) {
  const changed = (/** @type {DiffLine} */ line) => line.sign !== ' ';
  if (!lines.some(changed)) return lines;
  const near = lines.map((_, i) => lines.slice(Math.max(0, i - CONTEXT), i + CONTEXT + 1).some(changed));
  return lines.flatMap((line, i) => (near[i] ? [line] : near[i - 1] === false ? [] : [{ sign: '…', text: '' }]));
}
