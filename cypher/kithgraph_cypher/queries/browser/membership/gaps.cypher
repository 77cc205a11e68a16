// People with no such tie, and the node predicted for them.
// `codes` are the names that training read as unknown.
// Parameters: none. Columns: key, name, predicted, confidence, candidates, unfamiliar, in_all
MATCH (p:`<labels>`)
WHERE p.`<value>` IS NOT NULL AND NOT EXISTS {
  MATCH (p)-[:`<target>`]-(node:`<context>`)
  WHERE NOT toLower(trim(toStringOrNull(node.`<naming>`))) IN `<codes>`
}
WITH collect(p) AS found
UNWIND found AS p
RETURN p.`<key>` AS key, p.`<name>` + coalesce(' ' + p[head(`<surname>`)], '') AS name,
  p.`<value>` AS predicted,
  round(p.`<confidence>`, 3) AS confidence, p.`<set>` AS candidates, p.`<unfamiliar>` AS unfamiliar,
  size(found) AS in_all
ORDER BY key LIMIT 100
