// People whose known value lies outside their interval, by how many of its widths.
// Parameters: none. Columns: key, name, actual, predicted, low, high, widths_outside
MATCH (p:`<labels>`)
WITH p, toFloatOrNull(p.`<target>`) AS actual, p.`<low>` AS low, p.`<high>` AS high
WHERE (actual < low OR actual > high) AND NOT toLower(trim(toString(p.`<target>`))) IN `<gaps>`
RETURN p.`<key>` AS key, p.name AS name, p.`<target>` AS actual, p.`<value>` AS predicted, low, high,
  round(CASE WHEN actual < low THEN low - actual ELSE actual - high END / (high - low), 2) AS widths_outside
ORDER BY widths_outside DESC, key LIMIT 100
