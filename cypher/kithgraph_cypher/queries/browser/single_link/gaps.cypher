// People who lack their one tie, and the other end predicted for them.
// Parameters: none. Columns: key, name, predicted, confidence, candidates, unfamiliar, in_all
MATCH (p:`<labels>`)
WHERE p.`<value>` IS NOT NULL
WITH collect(p) AS found
UNWIND found AS p
RETURN p.`<key>` AS key, p.`<name>` + coalesce(' ' + p[head(`<surname>`)], '') AS name,
  p.`<value>` AS predicted,
  round(p.`<confidence>`, 3) AS confidence, p.`<set>` AS candidates, p.`<unfamiliar>` AS unfamiliar,
  size(found) AS in_all
ORDER BY key LIMIT 100
