// The people at risk, from the highest probability down.
// Parameters: none. Columns: key, name, probability, until, unfamiliar, in_all
MATCH (p:`<labels>`)
WHERE p.`<probability>` IS NOT NULL
WITH collect(p) AS found
UNWIND found AS p
RETURN p.`<key>` AS key, p.`<name>` + coalesce(' ' + p[head(`<surname>`)], '') AS name,
  round(p.`<probability>`, 3) AS probability, p.`<until>` AS until,
  p.`<unfamiliar>` AS unfamiliar,
  size(found) AS in_all
ORDER BY p.`<probability>` DESC LIMIT 100
