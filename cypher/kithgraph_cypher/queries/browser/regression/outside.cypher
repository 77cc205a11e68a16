// People whose known value lies outside their interval, by how many of its widths.
// `codes` are the values that training read as unknown.
// Parameters: none. Columns: key, name, actual, predicted, low, high, widths_outside, in_all
MATCH (p:`<labels>`)
WITH p, toFloatOrNull(p.`<target>`) AS actual, p.`<low>` AS low, p.`<high>` AS high
WHERE (actual < low OR actual > high) AND NOT toLower(trim(toStringOrNull(p.`<target>`)))
    IN ['', 'nan', 'infinity', '-infinity'] + `<codes>`
WITH collect([p, actual, low, high]) AS found
UNWIND found AS row
WITH found, row[0] AS p, row[1] AS actual, row[2] AS low, row[3] AS high
RETURN p.`<key>` AS key, p.`<name>` + coalesce(' ' + p[head(`<surname>`)], '') AS name,
  p.`<target>` AS actual, p.`<value>` AS predicted, low, high,
  round(CASE WHEN actual < low THEN low - actual ELSE actual - high END / (high - low), 2) AS widths_outside,
  size(found) AS in_all
ORDER BY widths_outside DESC, key LIMIT 100
