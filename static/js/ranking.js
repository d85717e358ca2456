// A ranking in the making: a list of places, best first, each a list of the responses that share it.

export const placed = (places, response) => places.some((place) => place.includes(response));

export const unplaced = (places, count) => [...Array(count).keys()].filter((response) => !placed(places, response));

export const without = (places, response) =>
  places.map((place) => place.filter((other) => other !== response)).filter((place) => place.length);

export const append = (places, response) => [...without(places, response), [response]];

export function tieWithLast(places, response) {
  const rest = without(places, response);
  return [...rest.slice(0, -1), [...(rest.at(-1) ?? []), response]];
}

// Puts a response "before" or "after" another, or in a "tie" with it. The other is placed first, if it was not.
export function move(places, response, where, other) {
  const rest = without(placed(places, other) ? places : append(places, other), response);
  const index = rest.findIndex((place) => place.includes(other));
  if (where === "tie") return rest.with(index, [...rest[index], response]);
  return rest.toSpliced(where === "before" ? index : index + 1, 0, [response]);
}

// Once only one response is left, it can only come last.
export function completed(places, count) {
  const left = unplaced(places, count);
  return places.length && left.length === 1 ? [...places, left] : places;
}

// The rank of each response, or null while the ranking is unfinished.
export function toRanks(places, count) {
  const whole = completed(places, count);
  const ranks = [...Array(count).keys()].map((response) => whole.findIndex((place) => place.includes(response)) + 1);
  return ranks.includes(0) ? null : ranks;
}

export function fromRanks(ranks) {
  const places = [];
  ranks.forEach((rank, response) => (places[rank - 1] ??= []).push(response));
  return places;
}
