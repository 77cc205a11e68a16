// People whose own node is not in their set, the most confidently contradicted first.
// `codes` are the names that training read as unknown.
// Parameters: none. Columns: key, name, actual, predicted, confidence, candidates
MATCH (p:`<labels>`)-[:`<target>`]-(node:`<context>`)
WITH p, node.`<naming>` AS actual, toLower(trim(toStringOrNull(node.`<naming>`))) AS known
WHERE NOT known IN `<codes>` AND none(each IN p.`<set>` WHERE toLower(trim(toString(each))) = known)
RETURN DISTINCT p.`<key>` AS key, p.name AS name, actual, p.`<value>` AS predicted,
  round(p.`<confidence>`, 3) AS confidence, p.`<set>` AS candidates
ORDER BY confidence DESC, key LIMIT 100
