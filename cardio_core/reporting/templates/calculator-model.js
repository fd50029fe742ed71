// From a patient's values to their risk and its explanation, by the tables in `model`. An unknown value is NaN.
const sum = (values) => values.reduce((total, value) => total + value, 0);
const places = (count) => [...Array(count).keys()];
const draws = model.draws.flatMap((row) => [row, row.map((value) => -value)]);

function interpolate(x, [xs, ys]) {
  const at = xs.findIndex((known) => known > x);
  if (at <= 0) return ys[at ? ys.length - 1 : 0];
  return ys[at - 1] + ((ys[at] - ys[at - 1]) * (x - xs[at - 1])) / (xs[at] - xs[at - 1]);
}

function normalBelow(x) {
  let total = x;
  for (let n = 3, term = x; n < 200; n += 2) total += term *= (x * x) / n;
  return Math.abs(x) > 7 ? +(x > 0) : 0.5 + (total * Math.exp((-x * x) / 2)) / Math.sqrt(2 * Math.PI);
}

function inverse(matrix) {
  const rows = matrix.map((row, i) => [...row, ...row.map((_, j) => +(i === j))]);
  for (const i of places(rows.length)) {
    const pivot = (rows[i] = rows[i].map((value, _, row) => value / row[i]));
    rows.forEach((row, j) => (rows[j] = j === i ? row : row.map((value, k) => value - row[i] * pivot[k])));
  }
  return rows.map((row) => row.slice(rows.length));
}

function cholesky(matrix) {
  const root = matrix.map(() => []);
  matrix.forEach((row, i) => {
    for (const j of places(i + 1)) {
      const left = row[j] - sum(places(j).map((k) => root[i][k] * root[j][k]));
      root[i][j] = i === j ? Math.sqrt(left) : left / root[j][j];
    }
  });
  return root;
}

function drawn({ shares, values, width, thresholds, decimals }, mean, spread, normal) {
  if (shares?.length === 2) return values[+(normalBelow(normal) > shares[0] - mean * Math.sqrt(shares[0] * shares[1]))];
  const latent = mean / width + normal * Math.sqrt(Math.max(1 - (1 - spread ** 2) / width ** 2, spread ** 2 / 4));
  if (shares) return values[thresholds.filter((limit) => limit < latent).length];
  return +interpolate(latent, [model.grid, values]).toFixed(decimals);
}

// The patient once for each draw of their unknown values, given the known ones.
function completions(values) {
  const blank = places(values.length).filter((at) => isNaN(values[at]));
  if (!model.precision || !blank.length) return [values];
  const scores = values.map((value, at) => (isNaN(value) ? 0 : interpolate(value, model.variables[at].scores)));
  const pulls = blank.map((i) => sum(model.precision[i].map((weight, j) => weight * scores[j])));
  const covariance = inverse(blank.map((i) => blank.map((j) => model.precision[i][j])));
  const means = covariance.map((row) => -sum(row.map((weight, j) => weight * pulls[j])));
  const root = cholesky(covariance);
  return draws.slice(0, model.drawCounts[blank.length]).map((normals) => {
    const filled = [...values];
    blank.forEach((at, i) => {
      const spread = Math.sqrt(covariance[i][i]);
      const normal = sum(root[i].map((weight, j) => weight * normals[blank[j]])) / spread;
      filled[at] = drawn(model.variables[at], means[i], spread, normal);
    });
    return filled;
  });
}

function effect(variable, value) {
  const { levels, limits, shift, slope, bends, power } = variable;
  if (isNaN(value)) return variable.blank + effect(variable, variable.typical);
  if (levels) return levels[value];
  const capped = Math.min(Math.max(value, limits[0]), limits[1]);
  const x = shift === null ? capped : Math.log(Math.max(capped, 0) + shift);
  return slope * x + sum(bends.map(([knot, weight]) => (x < knot ? 0 : weight * (x - knot) ** power)));
}

const effectsOf = (values) => completions(values).map((row) => row.map((x, at) => effect(model.variables[at], x)));
const background = effectsOf(model.variables.map((variable) => (model.precision ? NaN : variable.typical)));

function riskAt(score, days) {
  return model.hazard ? -Math.expm1(-interpolate(days, model.hazard) * Math.exp(score)) : 1 / (1 + Math.exp(-score));
}

function updated(risk) {
  return model.update ? 1 / (1 + (1 / risk - 1) ** model.update[0] * Math.exp(-model.update[1])) : risk;
}

function riskOf(effects, days) {
  return updated(sum(effects.map((row) => riskAt(model.intercept + sum(row), days))) / effects.length);
}

// SHAP values: chains from a made-up patient to this one, a player at a time. A player is a list of variables.
function explain(effects, players, days) {
  const shares = players.map(() => 0);
  const firsts = players.map((player) => Math.min(...player));
  const chains = 2 * model.orders.length;
  for (const chain of places(chains)) {
    const [from, to, ranks] = [background, effects, model.orders].map((rows) => rows[chain % rows.length]);
    const order = places(players.length).sort((a, b) => ranks[firsts[a]] - ranks[firsts[b]]);
    let score = model.intercept + sum(from);
    for (const player of chain < model.orders.length ? order : order.reverse()) {
      const before = updated(riskAt(score, days));
      score += sum(players[player].map((at) => to[at] - from[at]));
      shares[player] += (updated(riskAt(score, days)) - before) / chains;
    }
  }
  const left = riskOf(effects, days) - riskOf(background, days) - sum(shares);
  return shares.map((share) => share + (left * Math.abs(share)) / (sum(shares.map(Math.abs)) || 1));
}

const formulas = {
  bmi: ([weight, height]) => weight / (height > 3 ? height / 100 : height) ** 2,
  egfr: ([creatinine, age], number, [female]) => {
    const scaled = creatinine / number / (0.9 - 0.2 * female);
    return 142 * scaled ** (scaled < 1 ? 0.061 * female - 0.302 : -1.2) * 0.9938 ** age * 1.012 ** female;
  },
  log: ([value], number) => Math.log(value + number),
  ratio: ([above, below]) => above / below,
  "cut-off": ([value], number, _, typed, code) => (isNaN(value) ? NaN : +(value >= number && typed !== (code ?? NaN))),
  "any-of": (_, __, met) => (met.includes(1) ? 1 : sum(met)),
  "not-applicable": ([value], number, _, typed) => (isNaN(value) ? NaN : +(typed === number)),
};

// The model's variables, from the fields' entries by name.
function variablesOf(entries) {
  const known = new Map(entries);
  for (const { name, formula, measurements, number, conditions, factors, not_applicable } of model.derivations) {
    const met = conditions.map(([of, levels]) => (isNaN(known.get(of).value) ? NaN : +levels.includes(known.get(of).value)));
    const sources = measurements.map((of) => known.get(of));
    const amounts = sources.map((one, at) => (one.amount ?? one.value) * (factors?.[at] ?? 1));
    const value = formulas[formula](amounts, number, met, sources[0]?.typed ?? amounts[0], not_applicable);
    known.set(name, { value: isFinite(value) ? value : NaN });
  }
  return model.variables.map(({ name }) => known.get(name).value);
}
