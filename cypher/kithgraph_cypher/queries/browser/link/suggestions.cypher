// Each person's likeliest missing ties.
// Parameters: none. Columns: key, name, suggested, probabilities, unfamiliar
MATCH (p:`<labels>`)
WHERE p.`<value>` IS NOT NULL
RETURN p.`<key>` AS key, p.name AS name, p.`<value>` AS suggested,
  [chance IN p.`<probabilities>` | round(chance, 2)] AS probabilities, p.`<unfamiliar>` AS unfamiliar
ORDER BY key LIMIT 100
