// The stored states of a page of people, with a list for each of some properties, as in extract/people.
// `marked` has the states that say more than their first day: [position, again, empty, unlisted, source].
// Parameters: page (node ids), names, links (types of tie). Columns: people, ids, since, marked, linked, columns
MATCH (p) WHERE id(p) IN $page
MATCH (p)-[r:HAD_STATE]->(s)
WITH collect(id(p)) AS people, collect(r) AS marks, collect(s) AS states
RETURN people, [s IN states | id(s)] AS ids, [r IN marks | toString(r.since)] AS since,
  [i IN range(0, size(marks) - 1) WHERE any(name IN keys(marks[i]) WHERE NOT name IN ['since', 'linked']) |
    [i, [day IN marks[i].again | toString(day)], marks[i].empty, marks[i].unlisted, marks[i].source]
  ] AS marked,
  [kind IN $links | [r IN marks | coalesce(kind IN r.linked, false)]] AS linked,
  [column IN [name IN $names | [s IN states | s[name]]] |
    CASE WHEN all(value IN column WHERE value IS :: DATE)
      THEN {dates: [value IN column | toString(value)]}
      ELSE column
    END
  ] AS columns
