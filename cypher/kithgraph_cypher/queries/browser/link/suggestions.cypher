// Each person's likeliest missing ties.
// Parameters: none. Columns: key, name, suggested, probabilities, unfamiliar, in_all
MATCH (p:`<labels>`)
WHERE p.`<value>` IS NOT NULL
WITH collect(p) AS found
UNWIND found AS p
RETURN p.`<key>` AS key, p.`<name>` + coalesce(' ' + p[head(`<surname>`)], '') AS name,
  p.`<value>` AS suggested,
  [chance IN p.`<probabilities>` | round(chance, 2)] AS probabilities, p.`<unfamiliar>` AS unfamiliar,
  size(found) AS in_all
ORDER BY key LIMIT 100
