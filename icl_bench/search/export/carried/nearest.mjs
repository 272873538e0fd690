// Finds a question's demos in the stored index. The arithmetic is that of icl-bench, step for step, so ties fall alike.

const PATTERNS = Object.fromEntries(Object.entries(UNICODE.patterns).map(([name, text]) => [name, new RegExp(text, "gu")]));
const scoresOf = { grams: byGrams, words: byWords, cosine: byCosine }[POOL.by]();

/** The nearest rows that are not fixed demos. The nearest comes last, and among equals the earlier is nearer. */
function demosFor(query, vector) {
  const scores = scoresOf(query, vector);
  const best = [];
  for (let row = 0; row < scores.length; row++) {
    let place = best.length;
    while (place && scores[row] > scores[best[place - 1]]) place--;
    if (place === POOL.depth) continue;
    best.splice(place, 0, row);
    if (best.length > POOL.depth) best.pop();
  }
  return best.filter((row) => !POOL.fixed.includes(row)).slice(0, POOL.k).reverse().map((row) => POOL.rows[row]);
}

const wholeText = (query) => [query.text, ...Object.values(query.choices)].join(" ");

function byGrams() {
  const columns = POOL.columns.map((column) => ({ ...column, holders: byKey(column, "holders") }));
  return (query) => {
    const scores = new Float64Array(POOL.rows.length);
    columnTexts(query).forEach((text, number) => {
      const { rows, holders, weights, scales } = columns[number];
      const shared = new Float64Array(scales.length);
      let total = 0;
      for (const gram of grams(text)) {
        const own = holders(gram);
        const weight = weights[own.length];
        total += weight;
        for (let n = 0; n < own.length; n++) shared[own[n]] += weight;
      }
      const length = Math.sqrt(total || 1);
      for (let row = 0; row < rows.length; row++) scores[row] += (shared[rows[row]] * scales[rows[row]]) / length;
    });
    return scores;
  };
}

function columnTexts(query) {
  if (POOL.names.length < 2) return [wholeText(query)];
  let { columns } = query;
  if (columns.size < 2) {
    const parts = query.text.split("\n\n");
    const names = POOL.names.filter((name) => POOL.longest.slice(0, parts.length).includes(name));
    const start = names.indexOf(POOL.longest[0]);
    parts.splice(start, 0, parts.splice(start, 1 + parts.length - names.length).join("\n\n"));
    columns = new Map(names.map((name, n) => [name, parts[n]]));
  }
  return [...POOL.names.map((name) => trim(columns.get(name) ?? "")), Object.values(query.choices).join(" ")];
}

/** Every 4 characters in a row, across words too. Outside ASCII, smaller pieces as well. */
function grams(given) {
  const plain = (known) => known.normalize("NFKD").toUpperCase().toLowerCase();
  const text = given.replace(PATTERNS.ignored, "").replace(KNOWN, plain);
  const runs = text.match(PATTERNS.run) ?? text.match(/[!-~]+/g) ?? [];
  const found = new Set();
  function add(whole, size) {
    const characters = [...whole];
    for (let end = size; end <= characters.length; end++) found.add(characters.slice(end - size, end).join(""));
  }
  add(`  ${runs.join(" ")} `.replace(PATTERNS.accent, ""), 4);
  for (const run of runs.filter((each) => /[^\0-\x7f]/.test(each))) {
    if (run.search(PATTERNS.sign) === 0) [1, 2].forEach((size) => add(run, size));
    else add(` ${run} `, 3);
  }
  return found;
}

function byWords() {
  const [holders, weights] = [byKey(POOL, "holders"), byKey(POOL, "weights")];
  return (query) => {
    const folded = [...wholeText(query)].map((character) => UNICODE.folded[character] ?? character).join("");
    const words = [...new Set(folded.match(PATTERNS.word))].sort((a, b) => holders(a).length - holders(b).length);
    const scores = new Float64Array(POOL.rows.length);
    for (const word of words) {
      const own = weights(word);
      holders(word).forEach((row, n) => (scores[row] += own[n]));
    }
    return scores.map((score) => score && Number(score.toFixed(5)));
  };
}

function byCosine() {
  const { width, lengths } = POOL;
  const halves = Float32Array.from({ length: 1 << 16 }, (_, bits) => {
    const [exponent, fraction] = [(bits >> 10) & 31, bits & 1023];
    return (bits >> 15 ? -1 : 1) * (exponent ? (1024 + fraction) * 2 ** (exponent - 25) : fraction * 2 ** -24);
  });
  const rows = unpacked(["H", POOL.vectors]);
  return (_, given) => {
    const scale = Math.hypot(...given) || 1;
    const vector = Float64Array.from(given, (number) => toHalf(number / scale)); // as the measured ones were stored
    const length = Math.max(Math.sqrt(vector.reduce((sum, each) => sum + each * each, 0)), 1e-12);
    return lengths.map((own, row) => {
      let dot = 0;
      for (let n = 0, start = row * width; n < width; n++) dot += vector[n] * halves[rows[start + n]];
      return Math.floor((dot / own / length) * 1e5 + 0.5);
    });
  };
}

/** The text is cut as the measured ones were. */
async function vectorOf(query, embed) {
  const bytes = new TextEncoder().encode(wholeText(query).replace(/[\ud800-\udfff]/gu, "?"));
  const text = new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes.subarray(0, POOL.longestText), { stream: true });
  const vector = embed && (trim(text) ? await embed(text) : new Float64Array(POOL.width));
  if (vector?.length === POOL.width) return vector;
  throw new Error(`Give \`embed\`, a function from a text to its ${POOL.width} numbers. See the top.`);
}

/** The nearest float16, and of two the even one. */
function toHalf(number) {
  let step = 1 / (1 << 24);
  while (Math.abs(number) > 2048 * step) step *= 2;
  const rounded = Math.round(number / step);
  return (rounded - number / step === 0.5 && rounded % 2 ? rounded - 1 : rounded) * step;
}

function byKey(stored, name) {
  const numbers = unpacked(stored[name]);
  const places = new Map(stored.keys.map((key, place) => [key, place]));
  const ends = [0];
  for (const count of stored.counts) ends.push(ends.at(-1) + count);
  return (key) => (places.has(key) ? numbers.subarray(ends[places.get(key)], ends[places.get(key) + 1]) : []);
}

function unpacked([kind, packed]) {
  const text = atob(packed);
  const bytes = new Uint8Array(text.length);
  for (let n = 0; n < text.length; n++) bytes[n] = text.charCodeAt(n);
  return new { H: Uint16Array, I: Uint32Array, d: Float64Array }[kind](bytes.buffer);
}
