// People with no list, and the items predicted for them.
// Parameters: none. Columns: key, name, predicted, probabilities, unfamiliar, in_all
MATCH (p:`<labels>`)
WHERE p.`<value>` IS NOT NULL AND p.`<new>` IS NULL
WITH collect(p) AS found
UNWIND found AS p
RETURN p.`<key>` AS key, p.`<name>` + coalesce(' ' + p[head(`<surname>`)], '') AS name,
  p.`<value>` AS predicted,
  [chance IN p.`<probabilities>` | round(chance, 2)] AS probabilities, p.`<unfamiliar>` AS unfamiliar,
  size(found) AS in_all
ORDER BY key LIMIT 100
