// The present and the former ties of one type that leave a page of people.
// Parameters: page (node ids), key (of the other end). Columns: ties, each [person, id, key, since, until, is former,
// the tie's other properties or null]
MATCH (p) WHERE id(p) IN $page
MATCH (p)-[r:`<type>`|`<former>`]->(other:`<label>`)
RETURN collect([
  id(p), id(r), other[$key], toStringOrNull(r.since), toStringOrNull(r.until), r:`<former>`,
  CASE WHEN any(name IN keys(r) WHERE NOT name IN ['since', 'until']) THEN r {.*, since: null, until: null} END
]) AS ties
