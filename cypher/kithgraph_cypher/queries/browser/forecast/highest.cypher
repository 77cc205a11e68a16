// The people with a forecast of an amount, from the highest down.
// Parameters: none. Columns: key, name, predicted, low, high, until, in_all
MATCH (p:`<labels>`)
WHERE p.`<value>` IS NOT NULL
WITH collect(p) AS found
UNWIND found AS p
RETURN p.`<key>` AS key, p.`<name>` + coalesce(' ' + p[head(`<surname>`)], '') AS name,
  p.`<value>` AS predicted, p.`<low>` AS low, p.`<high>` AS high,
  p.`<until>` AS until, size(found) AS in_all
ORDER BY predicted DESC LIMIT 100
