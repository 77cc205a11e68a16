// People whose own node is not in their set, the most confidently contradicted first.
// `codes` are the names that training read as unknown.
// Parameters: none. Columns: key, name, actual, predicted, confidence, candidates, in_all
MATCH (p:`<labels>`)-[:`<target>`]-(node:`<context>`)
WITH p, node.`<naming>` AS actual, toLower(trim(toStringOrNull(node.`<naming>`))) AS known
WHERE NOT known IN `<codes>` AND none(each IN p.`<set>` WHERE toLower(trim(toString(each))) = known)
WITH collect(DISTINCT [p, actual]) AS found
UNWIND found AS row
WITH found, row[0] AS p, row[1] AS actual
RETURN p.`<key>` AS key, p.`<name>` + coalesce(' ' + p[head(`<surname>`)], '') AS name,
  actual, p.`<value>` AS predicted,
  round(p.`<confidence>`, 3) AS confidence, p.`<set>` AS candidates,
  size(found) AS in_all
ORDER BY confidence DESC, key LIMIT 100
