// The form. Elements are found from the document, since a form's own properties give way to its fields' names.
const find = (selector) => document.querySelector(selector);
const boxes = [...document.querySelectorAll(".field")];
const percent = (risk) => (risk < 0.0005 ? "under 0.1%" : risk >= 0.9995 ? "over 99.9%" : `${(100 * risk).toFixed(1)}%`);
const short = (number) => +number.toPrecision(4);

function measurement(field, text, [unit, factor]) {
  const plain = text.normalize("NFKC").trim().replace("−", "-");
  if (/^[+-]?[1-9]\d{0,2},\d{3}$/.test(plain)) {
    return { error: `"${text}" could be ${plain.replace(",", "")} or ${plain.replace(",", ".")}. Type one of those.` };
  }
  const typed = /^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$/i.test(plain) ? plain.replace(",", ".") * factor : NaN;
  if (!isFinite(typed)) return plain ? { error: `It must be a number, not "${text}".` } : { value: NaN };
  if (field.codes.includes(typed)) return { value: NaN, note: `${text} meant "not recorded", so it counts as unknown.` };
  const fixed = field.fixes.reduce((value, [low, high, by]) => (typed >= low && typed <= high ? value * by : value), typed);
  const value = typed === field.notApplicable[0] ? field.notApplicable[1] : fixed;
  const [low, high] = field.possible;
  if (value < (low ?? -Infinity) || value > (high ?? Infinity)) {
    const limits = [low === null ? "" : `at least ${short(low / factor)}`, high === null ? "" : `at most ${short(high / factor)}`];
    return { error: `It must be ${`${limits.filter(Boolean).join(" and ")} ${unit}`.trim()}; "${text}" is not possible.` };
  }
  if (typed === field.notApplicable[0]) return { value, typed, note: field.notApplicable[2] };
  const unusual = value < field.seen[0] || value > field.seen[1];
  return { value, typed, note: unusual ? "This is outside what the model was trained on." : "" };
}

function entry(field, box) {
  const control = box.querySelector("[name]");
  if (!field.positions) {
    const unit = field.units[box.querySelector(".unit")?.selectedIndex] ?? [field.unit, 1];
    return { empty: !control.value.trim(), ...measurement(field, control.value, unit) };
  }
  const chosen = control.selectedIndex - 1;
  const value = field.positions[chosen] ?? field.blank ?? NaN;
  const note = chosen < 0 || value === chosen ? "" : "No training patient had this, so the nearest level is used.";
  return { empty: chosen < 0, value, amount: field.numbers[value] ?? NaN, note };
}

function addRow(label, figure, share = 0) {
  const row = find("#bars").insertRow();
  row.insertCell().textContent = label;
  row.insertCell().textContent = figure;
  const { style } = row.insertCell().appendChild(document.createElement("div"));
  style.width = `${100 * Math.abs(share)}%`;
  style.background = share > 0 ? "#d55e00" : "#1f7fbf";
}

function showReasons(values, effects, days) {
  const unknown = places(values.length).filter((at) => model.precision && isNaN(values[at]));
  const known = model.byImportance.filter((at) => !unknown.includes(at));
  const alone = known.length <= model.mostPlayers ? known : known.slice(0, model.mostPlayers - 1);
  const groups = [known.slice(alone.length), unknown];
  const labels = alone.map((at) => {
    const { label, words, unit } = model.variables[at];
    return `${label}: ${isNaN(values[at]) ? "unknown" : words ? words[values[at]] : `${short(values[at])} ${unit}`}`;
  });
  labels.push(...model.groupLabels.filter((_, at) => groups[at].length));
  const shares = explain(effects, [...alone.map((at) => [at]), ...groups.filter((group) => group.length)], days);
  const largest = Math.max(...shares.map(Math.abs), 0.005);
  find("#bars").replaceChildren();
  addRow(model.precision ? "With nothing known" : "A typical patient", percent(riskOf(background, days)));
  for (const at of places(shares.length).sort((a, b) => Math.abs(shares[b]) - Math.abs(shares[a]))) {
    const points = Math.round(1000 * shares[at]) / 10;
    addRow(labels[at], `${points < 0 ? "−" : "+"}${Math.abs(points).toFixed(1)}`, shares[at] / largest);
  }
  addRow("This patient", percent(riskOf(effects, days)));
}

function showCurves(effects) {
  const [days, average] = model.cohort;
  const own = days.map((day) => riskOf(effects, day));
  const top = Math.min(Math.ceil(20 * Math.max(...own, ...average)) / 20, 1);
  const line = (risks) => days.map((day, at) => `${42 + (290 * day) / days[days.length - 1]},${160 - (150 * risks[at]) / top}`);
  find("#patient-curve").setAttribute("points", line(own).join(" "));
  find("#cohort-curve").setAttribute("points", line(average).join(" "));
  find("#top").textContent = `${Math.round(100 * top)}%`;
}

function update() {
  const entries = new Map(model.fields.map((field, at) => [field.name, entry(field, boxes[at])]));
  model.fields.forEach(({ name, prefilled }, at) => {
    const own = entries.get(name);
    if (prefilled?.length && prefilled.every(([other, value]) => entries.get(other)?.typed === value)) {
      Object.assign(own, { value: NaN, note: "These values were filled in by default, so they count as unknown." });
    }
    boxes[at].querySelector("small").textContent = own.error ?? own.note ?? "";
  });
  const wrong = model.fields.find(({ name }) => entries.get(name).error);
  const empty = [...entries.values()].filter((one) => one.empty).length;
  const problem = wrong ? `Check ${wrong.label}.` : empty && !model.precision ? "This model needs every field." : "";
  const known = `${entries.size - empty} of ${entries.size} fields are known.`;
  find("#status").textContent = problem || (empty < entries.size ? known : "Nothing is known yet, so this is an average.");
  find("#reasons").hidden = Boolean(problem);
  find("output").textContent = "–";
  if (problem) return;
  const values = variablesOf(entries);
  const effects = effectsOf(values);
  const days = Number(find("#days")?.value);
  find("output").textContent = percent(riskOf(effects, days));
  showReasons(values, effects, days);
  if (model.hazard) showCurves(effects);
}

addEventListener("input", update);
addEventListener("change", update);
addEventListener("reset", () => setTimeout(update));
addEventListener("submit", (event) => event.preventDefault());
update();
