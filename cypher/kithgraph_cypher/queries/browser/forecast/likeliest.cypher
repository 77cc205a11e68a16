// The people at risk, from the highest probability down.
// Parameters: none. Columns: key, name, probability, until, unfamiliar
MATCH (p:`<labels>`)
WHERE p.`<probability>` IS NOT NULL
RETURN p.`<key>` AS key, p.name AS name, round(p.`<probability>`, 3) AS probability, p.`<until>` AS until,
  p.`<unfamiliar>` AS unfamiliar
ORDER BY p.`<probability>` DESC LIMIT 100
